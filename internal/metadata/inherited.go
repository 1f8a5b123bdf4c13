package metadata

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/provenance"
)

// InheritedTag is a tag that has followed lineage to a table or a column.
type InheritedTag struct {
	Tag  string `json:"tag"`
	From string `json:"from" doc:"The nearest table or column that was given the tag"`
}

// tagStop keeps a tag from following lineage into a table or a column, and so into what is made of that.
type tagStop struct {
	// Node is the table or the column, as provenance names it.
	Node string `json:"node"`
	Tag  string `json:"tag"`
	// Recipe says how the table was made when a steward took the tag away. The stop holds only for rows that are made
	// the same way, or else anybody could shed the tag by writing other values there.
	Recipe string    `json:"recipe"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
}

type tagStops struct {
	All []tagStop `json:"all"`
}

func stopsKey(dataset string) catalog.Key { return catalog.Key{Kind: "tag_stops", ID: dataset} }

// revisionKey names a node whose revision rises with each change to a dataset's Abouts or stops.
func revisionKey(dataset string) catalog.Key { return catalog.Key{Kind: "about_revision", ID: dataset} }

// Snapshot reads what is said of datasets, each of them once, and works out which tags they inherit.
type Snapshot struct {
	store catalog.Store
	// following has the tags that follow lineage.
	following []string
	datasets  map[string]annotations
}

// annotations is what a snapshot has read of one dataset.
type annotations struct {
	revision int64
	abouts   Abouts
	stops    []tagStop
}

// NewSnapshot returns a snapshot that has read nothing yet. Following has the tags that follow lineage.
func NewSnapshot(store catalog.Store, following []string) *Snapshot {
	return &Snapshot{store: store, following: following, datasets: map[string]annotations{}}
}

func (s *Snapshot) read(ctx context.Context, dataset string) (annotations, error) {
	if known, isRead := s.datasets[dataset]; isRead {
		return known, nil
	}
	// The revision is read first, so that a change in between fails the conditions.
	nodes, err := s.store.Get(ctx, revisionKey(dataset), stopsKey(dataset))
	if err != nil {
		return annotations{}, err
	}
	stops, err := catalog.Decode[tagStops](nodes[1])
	if err != nil {
		return annotations{}, err
	}
	abouts, err := ReadAbouts(ctx, s.store, dataset)
	if err != nil {
		return annotations{}, err
	}
	s.datasets[dataset] = annotations{revision: nodes[0].Revision, abouts: abouts, stops: stops.All}
	return s.datasets[dataset], nil
}

// Conditions returns the revisions under which all that the snapshot has read is still true.
func (s *Snapshot) Conditions() map[catalog.Key]int64 {
	conditions := map[catalog.Key]int64{}
	for dataset, read := range s.datasets {
		conditions[revisionKey(dataset)] = read.revision
	}
	return conditions
}

// About returns what is said of a column or, for "", of a dataset, with the tags that it inherits among its own.
// A tag that follows lineage is spelled as it is declared, so that no other spelling gets past a rule.
func (s *Snapshot) About(ctx context.Context, graph provenance.Graph, dataset, column string) (About, error) {
	read, err := s.read(ctx, dataset)
	if err != nil {
		return About{}, err
	}
	about := read.abouts.Of(dataset, column)
	about.Tags = slices.Clone(about.Tags)
	for _, tag := range s.following {
		if i := IndexOfTag(about.Tags, tag); i >= 0 {
			about.Tags[i] = tag
		}
	}
	inherited, err := s.Inherited(ctx, graph, dataset, column)
	for _, found := range inherited {
		if !slices.Contains(about.Tags, found.Tag) {
			about.Tags = append(about.Tags, found.Tag)
		}
	}
	return about, err
}

// Inherited returns the tags that reach a column or, for "", a table from what it was made of.
func (s *Snapshot) Inherited(
	ctx context.Context, graph provenance.Graph, table, column string,
) (inherited []InheritedTag, err error) {
	if len(s.following) == 0 {
		return nil, nil
	}
	start := provenance.Node(table, column)
	given := map[string][]string{}
	for _, node := range graph.Upstream(start, nil) {
		dataset, name := provenance.Split(node)
		read, err := s.read(ctx, dataset)
		if err != nil {
			return nil, err
		}
		given[node] = read.abouts.Of(dataset, name).Tags
	}
	for _, tag := range s.following {
		stops := func(node string) bool { return s.isStopped(graph, node, tag) }
		hasTag := func(node string) bool { return IndexOfTag(given[node], tag) >= 0 }
		upstream := graph.Upstream(start, stops)[1:]
		if i := slices.IndexFunc(upstream, hasTag); i >= 0 {
			inherited = append(inherited, InheritedTag{Tag: tag, From: upstream[i]})
		}
	}
	return inherited, nil
}

func (s *Snapshot) isStopped(graph provenance.Graph, node, tag string) bool {
	table, _ := provenance.Split(node)
	return slices.ContainsFunc(s.datasets[table].stops, func(stop tagStop) bool {
		return stop.Node == node && strings.EqualFold(stop.Tag, tag) && stop.Recipe == graph.Recipe(table)
	})
}

// StopTag has a change keep a tag from reaching a column or, for "", a table, while that is made as the graph says.
// It reports whether the tag has been reaching it, and otherwise changes nothing.
func (s *Snapshot) StopTag(
	ctx context.Context, change *catalog.Change, graph provenance.Graph, target Target, tag, author string,
) (wasInherited bool, err error) {
	inherited, err := s.Inherited(ctx, graph, target.Dataset, target.Column)
	isTag := func(found InheritedTag) bool { return strings.EqualFold(found.Tag, tag) }
	if err != nil || !slices.ContainsFunc(inherited, isTag) {
		return false, err
	}
	read := s.datasets[target.Dataset]
	stop := tagStop{
		Node:   provenance.Node(target.Dataset, target.Column),
		Tag:    tag,
		Recipe: graph.Recipe(target.Dataset),
		Author: author,
		Time:   time.Now().UTC(),
	}
	change.Expect(revisionKey(target.Dataset), read.revision)
	change.PutJSON(revisionKey(target.Dataset), struct{}{})
	change.PutJSON(stopsKey(target.Dataset), tagStops{All: append(read.stops, stop)})
	return true, nil
}

// IndexOfTag is like slices.Index, without regard to case.
func IndexOfTag(tags []string, tag string) int {
	return slices.IndexFunc(tags, func(other string) bool { return strings.EqualFold(other, tag) })
}
