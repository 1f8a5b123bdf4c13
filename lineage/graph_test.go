package lineage_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/lineage"
)

// recorded is a catalog with the lineage of some steps.
type recorded struct {
	*lake
	store catalog.Store
}

// record has the chain parts -> a -> b -> c, with places feeding b too, and then further steps.
func record(t *testing.T, more ...[2]string) recorded {
	t.Helper()
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "catalog.db"))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	r := recorded{newShop(t), store}
	var change catalog.Change
	for _, step := range append([][2]string{
		{"raw.a", "select name as x, id as y from raw.parts where weight > 1 order by weight"},
		{"raw.b", "select x, city from raw.a, raw.places where y > 1"},
		{"raw.c", "select x from raw.b"},
	}, more...) {
		analysis, result := r.step(t, step[0], step[1])
		change.Link = append(change.Link,
			catalog.EdgeSet{Owner: step[0], Edges: lineage.Edges(analysis, step[0], result.ColumnNames())})
	}
	change.PutJSON(catalog.Key{Kind: catalog.KindZone, ID: "raw"}, catalog.Zone{Name: "raw"})
	for name := range r.tables {
		change.PutDataset(r.dataset(name))
	}
	must(t, store.Commit(t.Context(), change))
	return r
}

func (r recorded) dataset(name string) catalog.Dataset {
	return catalog.Dataset{Relation: r.tables[name], Kind: catalog.Table, Zone: "raw", Area: catalog.Open}
}

func (r recorded) explore(t *testing.T, table, column string, o lineage.Options) lineage.Graph {
	t.Helper()
	start := catalog.DatasetKey(table)
	if column != "" {
		start = catalog.ColumnKey(table, column)
	}
	g, err := lineage.Explore(t.Context(), r.store, start, o)
	must(t, err)
	return g
}

// arrows writes an indirect edge with ~, and any other with >.
func arrows(g lineage.Graph) string {
	var all []string
	for _, e := range g.Edges {
		arrow := ">"
		if e.Kind == catalog.EdgeIndirect {
			arrow = "~"
		}
		all = append(all, strings.ReplaceAll(e.From+arrow+e.To, "raw.", ""))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

var feedback = [2]string{"raw.a", "select x, 1 as y from raw.c"}

func TestExplore(t *testing.T) {
	chain, cycle := record(t), record(t, feedback)
	for _, c := range []struct {
		in            recorded
		table, column string
		options       lineage.Options
		want          string
	}{
		{chain, "raw.b", "", lineage.Options{}, "a>b b>c parts>a places>b"},
		{chain, "raw.c", "", lineage.Options{Direction: "upstream", Depth: 2}, "a>b b>c places>b"},
		{chain, "raw.a", "", lineage.Options{}, "a>b b>c parts>a"},
		{chain, "raw.people", "", lineage.Options{}, ""},
		{
			chain, "raw.b", "",
			lineage.Options{Direction: "upstream", Depth: 1, Columns: true},
			"a.x>b.x a.y~b places.city>b.city",
		},
		{
			chain, "raw.c", "x",
			lineage.Options{Direction: "upstream"},
			"a.x>b.x a.y~b b.x>c.x parts.id>a.y parts.name>a.x parts.weight~a",
		},
		{chain, "raw.parts", "id", lineage.Options{Direction: "downstream"}, "a.y~b b.x>c.x parts.id>a.y"},
		{chain, "raw.parts", "id", lineage.Options{Direction: "downstream", Depth: 2}, "a.y~b parts.id>a.y"},
		{chain, "raw.places", "city", lineage.Options{}, "places.city>b.city"},
		{cycle, "raw.b", "", lineage.Options{}, "a>b b>c c>a parts>a places>b"},
		{cycle, "raw.b", "x", lineage.Options{Direction: "downstream"}, "a.x>b.x b.x>c.x c.x>a.x"},
	} {
		same(t, c.table+" "+c.column, arrows(c.in.explore(t, c.table, c.column, c.options)), c.want)
	}
}

func TestExploreDescribesNodesAndUses(t *testing.T) {
	public := []catalog.Class{catalog.Public}
	same(t, "graph", record(t).explore(t, "raw.parts", "weight", lineage.Options{Depth: 1}), lineage.Graph{
		Start: "raw.parts.weight",
		Nodes: []lineage.Node{
			{ID: "raw.a", Dataset: "raw.a", Kind: "table", Name: "raw.a", Zone: "raw", Area: catalog.Open},
			{
				ID:      "raw.parts.weight",
				Dataset: "raw.parts",
				Kind:    "column",
				Name:    "raw.parts",
				Column:  "weight",
				Classes: public,
			},
		},
		Edges: []lineage.Edge{
			{From: "raw.parts.weight", To: "raw.a", Kind: "indirect", Uses: []string{"filter", "sort"}},
		},
	})
}

func TestUpstreamMirrorsDownstream(t *testing.T) {
	r := record(t, feedback)
	type place struct{ table, column string }
	var tables, columns []place
	for _, name := range []string{"raw.parts", "raw.places", "raw.a", "raw.b", "raw.c"} {
		tables = append(tables, place{name, ""})
		for _, column := range r.tables[name].ColumnNames() {
			columns = append(columns, place{name, column})
		}
	}
	id := func(p place) string { return strings.TrimSuffix(p.table+"."+p.column, ".") }
	for _, places := range [][]place{tables, columns} {
		for depth := range 4 {
			upstream := map[place]lineage.Graph{}
			for _, p := range places {
				upstream[p] = r.explore(t, p.table, p.column, lineage.Options{Direction: "upstream", Depth: depth})
			}
			for _, from := range places {
				downstream := r.explore(t, from.table, from.column,
					lineage.Options{Direction: "downstream", Depth: depth})
				for _, to := range places {
					// An edge into a table reaches each of its columns.
					down := slices.ContainsFunc(downstream.Edges,
						func(e lineage.Edge) bool { return e.To == id(to) || e.To == to.table })
					up := slices.ContainsFunc(upstream[to].Edges,
						func(e lineage.Edge) bool { return e.From == id(from) })
					if up != down {
						t.Errorf("%s to %s at depth %d: upstream says %t, downstream %t",
							id(from), id(to), depth, up, down)
					}
				}
			}
		}
	}
}

func TestExploreRefusesBadOptions(t *testing.T) {
	r := record(t)
	for want, options := range map[string]lineage.Options{
		`no direction "up"`: {Direction: "up"},
		"depth is -1":       {Depth: -1},
	} {
		_, err := lineage.Explore(t.Context(), r.store, catalog.DatasetKey("raw.a"), options)
		wantRefusal(t, err, want)
	}
}
