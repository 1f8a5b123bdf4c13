package lineage

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// Reach returns what a change to a dataset or a column may affect. An outside job that reports no column lineage may
// use any column, so its outputs count as a whole, along with everything that they feed.
func Reach(ctx context.Context, store catalog.Store, start catalog.Key, o Options) (Graph, error) {
	o.Direction = "downstream"
	o.Columns = false
	g, err := Explore(ctx, store, start, o)
	if err != nil || start.Kind != catalog.KindColumn {
		return g, err
	}
	datasets := datasetsOf(g)
	table := catalog.DatasetKey(datasets[start.ID])
	tables, err := Explore(ctx, store, table, o)
	if err != nil || !slices.ContainsFunc(tables.Edges, Edge.mayLackColumns) {
		return g, err
	}
	o.Columns = true
	columns, err := Explore(ctx, store, table, o)
	if err != nil {
		return g, err
	}
	reached := map[string]bool{}
	for _, dataset := range datasets {
		reached[dataset] = true
	}
	owners := datasetsOf(columns)
	detailed := map[[2]string]bool{} // the pairs of datasets that have column lineage between them
	for _, e := range columns.Edges {
		detailed[[2]string{owners[e.From], owners[e.To]}] = true
	}
	var whole []Edge // the edges along which a whole dataset is affected
	onward := map[string][]Edge{}
	for _, e := range tables.Edges {
		if e.mayLackColumns() && reached[e.From] && !detailed[[2]string{e.From, e.To}] {
			whole = append(whole, e)
		} else {
			onward[e.From] = append(onward[e.From], e)
		}
	}
	for i := 0; i < len(whole); i++ {
		whole = append(whole, onward[whole[i].To]...)
		delete(onward, whole[i].To)
	}
	g.Edges = append(g.Edges, whole...)
	g.Nodes = append(g.Nodes, slices.DeleteFunc(tables.Nodes, func(n Node) bool { return datasets[n.ID] != "" })...)
	return g, nil
}

// mayLackColumns reports whether nobody may have said which columns flow along an edge between datasets.
func (e Edge) mayLackColumns() bool { return e.Reported && !e.exact }

// datasetsOf maps the id of each node to that of its dataset.
func datasetsOf(g Graph) map[string]string {
	datasets := map[string]string{}
	for _, n := range g.Nodes {
		datasets[n.ID] = n.Dataset
	}
	return datasets
}
