package provenance

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Kind is the kind of the catalog nodes that hold each table's History.
const Kind = "provenance"

// InUseKey marks a catalog in which each table has a History. Earlier releases kept none.
var InUseKey = catalog.Key{Kind: "setting", ID: Kind}

// Key names the node that holds a table's History.
func Key(table string) catalog.Key { return catalog.Key{Kind: Kind, ID: table} }

// History is the provenance of a table's kept versions.
type History struct {
	// Spans are in the order of their versions. A version that is made like the one before starts no span.
	Spans []Span `json:"spans"`
	// View is set for a view, whose rows are those that its tables have now.
	View bool `json:"view,omitempty"`

	isStored bool
}

// Span is the provenance of the versions from First up to the next span.
type Span struct {
	First int64 `json:"first"`
	Graph Graph `json:"graph"`
}

// Read returns a table's history. If the catalog has none, it is traced from today's lineage.
func Read(ctx context.Context, store catalog.Store, table string) (History, error) {
	history, revision, err := catalog.Read[History](ctx, store, Key(table))
	history.isStored = revision > 0
	if err != nil || history.isStored {
		return history, err
	}
	current, revision, err := catalog.Read[catalog.Dataset](ctx, store, catalog.DatasetKey(table))
	if err != nil || revision == 0 {
		return history, err
	}
	graph, err := Trace(ctx, store, current.Relation, time.Time{})
	return History{Spans: []Span{{Graph: graph}}, View: current.View != ""}, err
}

// At returns the provenance of a version.
func (h History) At(version int64) Graph {
	for i, span := range slices.Backward(h.Spans) {
		if span.First <= version || i == 0 {
			return span.Graph
		}
	}
	return nil
}

// Latest returns the provenance of the current version.
func (h History) Latest() Graph {
	if len(h.Spans) == 0 {
		return nil
	}
	return h.Spans[len(h.Spans)-1].Graph
}

// Record has a change store the provenance of a table's next version, unless the history says the same already.
// It forgets the versions before the oldest one that is kept.
func (h History) Record(change *catalog.Change, next catalog.Dataset, graph Graph, oldest int64) {
	if h.isStored && maps.EqualFunc(h.Latest(), graph, slices.Equal) {
		return
	}
	spans := append(slices.Clone(h.Spans), Span{First: next.Version, Graph: graph})
	for len(spans) > 1 && spans[1].First <= oldest {
		spans = spans[1:]
	}
	change.PutJSON(Key(next.Name), History{Spans: spans, View: next.View != ""})
}

// OfVersion returns the provenance of the rows that a reader of a table's version gets.
func OfVersion(ctx context.Context, store catalog.Store, table string, version int64) (Graph, error) {
	history, err := Read(ctx, store, table)
	if err != nil || !history.View {
		return history.At(version), err
	}
	// The tables beneath a view may have been written anew since its step ran.
	merged := Graph{}
	merged.Merge(history.Latest())
	beneath := slices.DeleteFunc(slices.Clone(merged[table]), isStatement)
	for i := 0; i < len(beneath); i++ {
		name := beneath[i]
		if history, err = Read(ctx, store, name); err != nil {
			return nil, err
		}
		merged.Merge(history.Latest())
		for _, deeper := range history.Latest()[name] {
			if history.View && !isStatement(deeper) && !slices.Contains(beneath, deeper) {
				beneath = append(beneath, deeper)
			}
		}
	}
	return merged, nil
}

// Trace reads a table's provenance from the catalog's lineage, as that was at some time or, for the zero time, as it
// is. It leaves out what outside jobs have reported, since no decision may depend on that.
func Trace(ctx context.Context, store catalog.Store, table catalog.Relation, asOf time.Time) (Graph, error) {
	walk := catalog.Walk{
		Start:    []catalog.Key{catalog.DatasetKey(table.Name)},
		Kinds:    []string{catalog.EdgeFeeds, catalog.EdgeDirect},
		Backward: true,
		AsOf:     asOf,
	}
	graph := Graph{}
	for _, c := range table.Columns {
		walk.Start = append(walk.Start, catalog.ColumnKey(table.Name, c.Name))
	}
	edges, err := store.Walk(ctx, walk)
	if err != nil {
		return nil, err
	}
	for _, e := range edges {
		if !strings.HasPrefix(e.Owner, catalog.ReportedBy) {
			graph.Add(strings.ToLower(e.To.ID), strings.ToLower(e.From.ID))
		}
	}
	// A copy remembers its origin, even if a table between them has been overwritten since.
	for _, c := range table.Columns {
		node, origin := Node(table.Name, c.Name), strings.ToLower(c.Origin)
		if origin != "" && !slices.Contains(graph.Upstream(node, nil), origin) {
			originTable, _ := Split(origin)
			graph.Add(node, origin)
			graph.Add(table.Name, originTable)
		}
	}
	return graph.Of(table), nil
}
