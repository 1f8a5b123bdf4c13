package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
)

// The nodes that scans keep. Every scan and every label ends with a new report, so its revision guards them all.
const (
	kindRecord = "scanned"
	kindMark   = "outside_mark"
)

var (
	reportKey     = catalog.Key{Kind: "setting", ID: "scan report"}
	namespacesKey = catalog.Key{Kind: "setting", ID: "scanned namespaces"}
)

type namespaceList struct {
	Namespaces []string `json:"namespaces"`
}

// record has all sightings of one dataset, under the dataset's id.
type record struct {
	Sightings map[origin]*sighting `json:"sightings"`
	// Edges has a digest of the edges that each owner has stored for them.
	Edges map[string]string `json:"edges,omitempty"`

	// stored is the record's body in the catalog.
	stored []byte
}

// origins lists the record's origins. Databases come first, since they know best what is there.
func (r *record) origins() []origin {
	rank := func(o origin) string {
		if o.isDatabase() {
			return "0" + string(o)
		}
		return "1" + string(o)
	}
	return slices.SortedFunc(maps.Keys(r.Sightings), func(a, b origin) int { return cmp.Compare(rank(a), rank(b)) })
}

// inOrder returns the sightings in the order of their origins.
func (r *record) inOrder() (all []*sighting) {
	for _, o := range r.origins() {
		all = append(all, r.Sightings[o])
	}
	return all
}

// state is what the catalog has on the world outside the lake.
type state struct {
	records map[string]*record
	// datasets has every outside dataset, scanned or only reported, and revisions their nodes' revisions.
	datasets  map[string]catalog.Dataset
	revisions map[string]int64
	// marks has the stewards' labels, by the id of their column.
	marks          map[string]contract.Mark
	report         contract.ScanReport
	reportRevision int64
	// changes has what takeIn has found to be new or gone, by system.
	changes map[string]*changes
	// endpoints has the endpoints of the readings that have been taken in.
	endpoints map[string][]string
}

// changes are the datasets that a system has gained and lost.
type changes struct{ added, gone map[string]bool }

func loadState(ctx context.Context, store catalog.Store) (s *state, err error) {
	s = &state{
		records:   map[string]*record{},
		datasets:  map[string]catalog.Dataset{},
		revisions: map[string]int64{},
		marks:     map[string]contract.Mark{},
		changes:   map[string]*changes{},
		endpoints: map[string][]string{},
	}
	// The report is read first, so that a writer who gets in between makes this state's commits conflict.
	if s.report, s.reportRevision, err = catalog.Read[contract.ScanReport](ctx, store, reportKey); err != nil {
		return nil, err
	}
	err = each(ctx, store, catalog.Range{Kind: kindRecord}, func(n catalog.Node, r record) {
		r.stored = n.Body
		s.records[n.ID] = &r
	})
	if err != nil {
		return nil, err
	}
	err = each(ctx, store, catalog.Range{Kind: kindMark}, func(n catalog.Node, m contract.Mark) { s.marks[n.ID] = m })
	if err != nil {
		return nil, err
	}
	outside := catalog.Range{Kind: catalog.KindDataset, Prefix: "["}
	return s, each(ctx, store, outside, func(n catalog.Node, d catalog.Dataset) {
		s.datasets[n.ID] = d
		s.revisions[n.ID] = n.Revision
	})
}

func each[T any](ctx context.Context, store catalog.Store, r catalog.Range, visit func(catalog.Node, T)) error {
	nodes, err := store.List(ctx, r)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		body, err := catalog.Decode[T](n)
		if err != nil {
			return err
		}
		visit(n, body)
	}
	return nil
}

// sighting returns what an origin has last said about a dataset, or nil.
func (s *state) sighting(id string, o origin) *sighting {
	if r := s.records[id]; r != nil {
		return r.Sightings[o]
	}
	return nil
}

// takeIn replaces the sightings of the origins that have been read, and drops those that the definition no longer has.
func (s *state) takeIn(readings []*reading, declared *definition.Project) {
	current := map[origin]bool{}
	for _, system := range declared.Systems {
		current[databaseOrigin(system.Name)] = system.Variable != ""
		current[dbtOrigin(system.Name)] = system.DBT != ""
	}
	for _, r := range s.records {
		maps.DeleteFunc(r.Sightings, func(o origin, _ *sighting) bool { return !current[o] })
	}
	for _, r := range readings {
		before := s.datasetsOf(r.system.Name)
		for o, sightings := range r.sightings {
			s.replace(o, sightings)
		}
		maps.Copy(s.endpoints, r.endpoints)
		after := s.datasetsOf(r.system.Name)
		s.changes[r.system.Name] = &changes{added: without(after, before), gone: without(before, after)}
	}
}

func (s *state) replace(o origin, sightings map[string]*sighting) {
	for _, r := range s.records {
		delete(r.Sightings, o)
	}
	for id, sighted := range sightings {
		if s.records[id] == nil {
			s.records[id] = &record{Sightings: map[origin]*sighting{}}
		}
		s.records[id].Sightings[o] = sighted
	}
}

// datasetsOf returns the ids of the outside datasets that a system has sighted.
func (s *state) datasetsOf(system string) map[string]bool {
	ids := map[string]bool{}
	for id, r := range s.records {
		isSighted := r.Sightings[databaseOrigin(system)] != nil || r.Sightings[dbtOrigin(system)] != nil
		if isSighted && catalog.IsExternalID(id) {
			ids[id] = true
		}
	}
	return ids
}

func without(set, others map[string]bool) map[string]bool {
	rest := maps.Clone(set)
	maps.DeleteFunc(rest, func(id string, _ bool) bool { return others[id] })
	return rest
}
