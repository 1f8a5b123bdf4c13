package lineage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// Edges returns an analysis as edges of the catalog's graph, into a table with the named columns.
func Edges(a Analysis, table string, columns []string) []catalog.Edge {
	target := catalog.DatasetKey(table)
	edges := map[catalog.Edge]bool{}
	for _, input := range a.Inputs {
		edges[catalog.Edge{Kind: catalog.EdgeFeeds, From: catalog.DatasetKey(input), To: target}] = true
	}
	for i, out := range a.Outputs {
		for _, ref := range slices.Concat(out.Direct, out.Counted) {
			edges[catalog.Edge{Kind: catalog.EdgeDirect, From: catalog.ColumnKey(ref.Table, ref.Column), To: catalog.ColumnKey(table, columns[i])}] = true
		}
	}
	for _, use := range a.Uses {
		if use.Aspect == "" {
			edges[catalog.Edge{Kind: catalog.EdgeIndirect, From: catalog.ColumnKey(use.Table, use.Column), To: target, Note: use.Kind}] = true
		}
	}
	return slices.Collect(maps.Keys(edges))
}

// Options say how far to explore.
type Options struct {
	// Direction is upstream, downstream or both, which is the default.
	Direction string
	// Depth is the most steps to follow; 0 is no limit.
	Depth int
	// Columns follows columns rather than tables. Starting from a column implies it.
	Columns bool
}

// Graph is a part of the lineage.
type Graph struct {
	// Start is the id of the node that it was explored from.
	Start string `json:"start"`
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// Node is a table, a source or a column.
type Node struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Namespace is empty for what belongs to the lake.
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Column    string          `json:"column"`
	Zone      string          `json:"zone,omitempty"`
	Area      catalog.Area    `json:"area,omitempty"`
	Classes   []catalog.Class `json:"classes,omitempty"`
}

// Edge is a flow between two nodes: feeds, direct or indirect.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	Kind string `json:"kind"`
	// Uses says how the column of an indirect edge shapes the table.
	Uses []string `json:"uses,omitempty"`
}

// Explore returns the lineage around a dataset, or around one of its columns.
func Explore(ctx context.Context, store catalog.Store, d catalog.Dataset, column string, o Options) (Graph, error) {
	directions, ok := map[string][]bool{"upstream": {true}, "downstream": {false}, "both": {true, false}}[cmp.Or(o.Direction, "both")]
	if !ok {
		return Graph{}, fault.Invalidf("there is no direction %q; use upstream, downstream or both", o.Direction)
	}
	if o.Depth < 0 {
		return Graph{}, fault.Invalidf("the depth is %d; use a positive number, or 0 for no limit", o.Depth)
	}
	start := catalog.DatasetKey(d.Name)
	if column != "" {
		start = catalog.ColumnKey(d.Name, column)
	}
	var edges []catalog.Edge
	for _, backward := range directions {
		w := catalog.Walk{Start: []catalog.Key{start}, Kinds: []string{catalog.EdgeFeeds}, Backward: backward, Depth: o.Depth}
		var found []catalog.Edge
		var err error
		if o.Columns || column != "" {
			found, err = walkColumns(ctx, store, w)
		} else {
			found, err = store.Walk(ctx, w)
		}
		if err != nil {
			return Graph{}, err
		}
		edges = append(edges, found...)
	}
	return assemble(ctx, store, start, edges)
}

// walkColumns follows direct and indirect edges. What shapes a table's rows shapes each of its
// columns, so between two steps it crosses from columns to their tables, or from tables to their columns.
func walkColumns(ctx context.Context, store catalog.Store, w catalog.Walk) ([]catalog.Edge, error) {
	far := func(e catalog.Edge, backward bool) catalog.Key {
		if backward {
			return e.From
		}
		return e.To
	}
	seen := map[catalog.Key]bool{w.Start[0]: true}
	hop := func(from []catalog.Key, backward bool, kinds ...string) (edges []catalog.Edge, fresh []catalog.Key, err error) {
		edges, err = store.Walk(ctx, catalog.Walk{Start: from, Kinds: kinds, Backward: backward, Depth: 1, AsOf: w.AsOf})
		for _, e := range edges {
			if key := far(e, backward); !seen[key] {
				seen[key], fresh = true, append(fresh, key)
			}
		}
		return edges, fresh, err
	}
	_, columns, err := hop(w.Start, false, catalog.EdgeHasColumn)
	if err != nil {
		return nil, err
	}
	var all []catalog.Edge
	for depth, frontier := 0, append(columns, w.Start...); len(frontier) > 0 && (w.Depth == 0 || depth < w.Depth); depth++ {
		_, related, err := hop(frontier, w.Backward, catalog.EdgeHasColumn)
		if err != nil {
			return nil, err
		}
		var edges []catalog.Edge
		if edges, frontier, err = hop(append(frontier, related...), w.Backward, catalog.EdgeDirect, catalog.EdgeIndirect); err != nil {
			return nil, err
		}
		all = append(all, edges...)
	}
	return all, nil
}

func assemble(ctx context.Context, store catalog.Store, start catalog.Key, edges []catalog.Edge) (Graph, error) {
	g := Graph{Start: start.ID, Edges: []Edge{}}
	keys := map[catalog.Key]bool{start: true}
	slices.SortFunc(edges, func(a, b catalog.Edge) int {
		return cmp.Or(strings.Compare(a.To.ID, b.To.ID), strings.Compare(a.Kind, b.Kind), strings.Compare(a.From.ID, b.From.ID), strings.Compare(a.Note, b.Note))
	})
	for _, e := range edges {
		keys[e.From], keys[e.To] = true, true
		if n := len(g.Edges); n == 0 || g.Edges[n-1].From != e.From.ID || g.Edges[n-1].To != e.To.ID || g.Edges[n-1].Kind != e.Kind {
			g.Edges = append(g.Edges, Edge{From: e.From.ID, To: e.To.ID, Kind: e.Kind})
		}
		if last := &g.Edges[len(g.Edges)-1]; e.Note != "" && !slices.Contains(last.Uses, e.Note) {
			last.Uses = append(last.Uses, e.Note)
		}
	}
	nodes, err := store.Get(ctx, slices.SortedFunc(maps.Keys(keys), func(a, b catalog.Key) int { return strings.Compare(a.ID, b.ID) })...)
	if err != nil {
		return Graph{}, err
	}
	for _, n := range nodes {
		described, err := describe(n)
		if err != nil {
			return Graph{}, err
		}
		g.Nodes = append(g.Nodes, described)
	}
	return g, nil
}

func describe(n catalog.Node) (Node, error) {
	if n.Kind == catalog.KindColumn {
		c, err := catalog.Decode[catalog.ColumnNode](n)
		return Node{ID: n.ID, Kind: catalog.KindColumn, Name: c.Dataset, Column: c.Name, Classes: c.Classes}, err
	}
	d, err := catalog.Decode[catalog.Dataset](n)
	return Node{ID: n.ID, Kind: d.Kind, Name: d.Name, Zone: d.Zone, Area: d.Area}, err
}
