package lineage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// Options say how far to explore.
type Options struct {
	// Direction is upstream, downstream or both, which is the default.
	Direction string
	// Depth is the most steps to follow; 0 is no limit.
	Depth int
	// Columns follows columns rather than tables. Starting from a column implies it.
	Columns bool
	// AsOf selects the lineage of a past time.
	AsOf time.Time
}

// Explore returns the lineage around a dataset or a column.
func Explore(ctx context.Context, store catalog.Store, start catalog.Key, o Options) (Graph, error) {
	backwardByDirection := map[string][]bool{"upstream": {true}, "downstream": {false}, "both": {true, false}}
	directions, ok := backwardByDirection[cmp.Or(o.Direction, "both")]
	if !ok {
		return Graph{}, fault.Invalidf("there is no direction %q; use upstream, downstream or both", o.Direction)
	}
	var edges []catalog.Edge
	for _, backward := range directions {
		found, err := walk(ctx, store, start, backward, o)
		if err != nil {
			return Graph{}, err
		}
		edges = append(edges, found...)
	}
	return assemble(ctx, store, []catalog.Key{start}, edges, o.AsOf)
}

// Between returns every edge on any path from one node to another. If there is no path, the graph's Path is empty.
func Between(ctx context.Context, store catalog.Store, from, to catalog.Key, o Options) (Graph, error) {
	o.Columns = o.Columns || from.Kind == catalog.KindColumn || to.Kind == catalog.KindColumn
	down, err := walk(ctx, store, from, false, o)
	if err != nil {
		return Graph{}, err
	}
	up, err := walk(ctx, store, to, true, o)
	if err != nil {
		return Graph{}, err
	}
	leads := map[[2]catalog.Key]bool{}
	for _, e := range up {
		leads[[2]catalog.Key{e.From, e.To}] = true
	}
	down = slices.DeleteFunc(down, func(e catalog.Edge) bool { return !leads[[2]catalog.Key{e.From, e.To}] })
	g, err := assemble(ctx, store, []catalog.Key{from, to}, down, o.AsOf)
	g.Path = g.shortestPath(from.ID, to)
	return g, err
}

// shortestPath searches breadth first. A dataset leads to its columns, and any column of the target counts as the
// target.
func (g Graph) shortestPath(from string, to catalog.Key) []string {
	next := map[string][]string{}
	arrived := map[string]bool{to.ID: true}
	for _, e := range g.Edges {
		next[e.From] = append(next[e.From], e.To)
	}
	for _, n := range g.Nodes {
		if n.Kind == catalog.KindColumn {
			next[n.Dataset] = append(next[n.Dataset], n.ID)
			arrived[n.ID] = arrived[n.ID] || n.Dataset == to.ID
		}
	}
	before := map[string]string{from: ""}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		if arrived[queue[0]] {
			var path []string
			for id := queue[0]; id != ""; id = before[id] {
				path = append(path, id)
			}
			slices.Reverse(path)
			return path
		}
		for _, id := range next[queue[0]] {
			if _, seen := before[id]; !seen {
				before[id] = queue[0]
				queue = append(queue, id)
			}
		}
	}
	return nil
}

func walk(
	ctx context.Context,
	store catalog.Store,
	start catalog.Key,
	backward bool,
	o Options,
) ([]catalog.Edge, error) {
	if o.Depth < 0 {
		return nil, fault.Invalidf("the depth is %d; use a positive number, or 0 for no limit", o.Depth)
	}
	w := catalog.Walk{
		Start:    []catalog.Key{start},
		Kinds:    []string{catalog.EdgeFeeds},
		Backward: backward,
		Depth:    o.Depth,
		AsOf:     o.AsOf,
	}
	if o.Columns || start.Kind == catalog.KindColumn {
		return walkColumns(ctx, store, w)
	}
	return store.Walk(ctx, w)
}

// walkColumns follows direct and indirect edges. Whatever shapes a table's rows affects each of its columns. So between
// two steps, the walk also goes from tables to their columns (downstream) or from columns to their tables (upstream).
func walkColumns(ctx context.Context, store catalog.Store, w catalog.Walk) ([]catalog.Edge, error) {
	far := func(e catalog.Edge, backward bool) catalog.Key {
		if backward {
			return e.From
		}
		return e.To
	}
	seen := map[catalog.Key]bool{w.Start[0]: true}
	// hop crosses one edge from each node, and also returns the nodes that it reaches for the first time.
	hop := func(from []catalog.Key, backward bool, kinds ...string) ([]catalog.Edge, []catalog.Key, error) {
		edges, err := store.Walk(ctx,
			catalog.Walk{Start: from, Kinds: kinds, Backward: backward, Depth: 1, AsOf: w.AsOf})
		var fresh []catalog.Key
		for _, e := range edges {
			if key := far(e, backward); !seen[key] {
				seen[key] = true
				fresh = append(fresh, key)
			}
		}
		return edges, fresh, err
	}
	_, columns, err := hop(w.Start, false, catalog.EdgeHasColumn)
	if err != nil {
		return nil, err
	}
	var all []catalog.Edge
	frontier := append(columns, w.Start...)
	for depth := 0; len(frontier) > 0 && (w.Depth == 0 || depth < w.Depth); depth++ {
		_, related, err := hop(frontier, w.Backward, catalog.EdgeHasColumn)
		if err != nil {
			return nil, err
		}
		var edges []catalog.Edge
		edges, frontier, err = hop(append(frontier, related...), w.Backward, catalog.EdgeDirect, catalog.EdgeIndirect)
		if err != nil {
			return nil, err
		}
		all = append(all, edges...)
	}
	return all, nil
}
