package lineage_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/lineage"
)

func TestPathsLeadBackToTheDeclaration(t *testing.T) {
	shop := newShop(t)
	shop.step(t, "raw.one", "select zip as z, email as e from raw.people where illness = 'flu'")
	_, two := shop.step(t, "raw.two", "select z || e as v, z from raw.one")
	same(t, "paths", two.Columns[0].Paths, map[catalog.Class][]string{
		catalog.Quasi:      {"raw.people.zip", "raw.one.z", "raw.two.v"},
		catalog.Identifier: {"raw.people.email", "raw.one.e", "raw.two.v"},
	})
	same(t, "origins", []string{two.Columns[0].Origin, two.Columns[1].Origin}, []string{"raw.two.v", "raw.people.zip"})
	same(t, "influences", two.Influences, []catalog.Influence{{
		Column: "raw.people.illness", Origin: "raw.people.illness", Class: catalog.Sensitive, Kind: "filter",
		Path: []string{"raw.people.illness", "raw.one", "raw.two"},
	}})
}

// copied labels a copy of a relation.
func copied(from catalog.Relation, name string) catalog.Relation {
	return lineage.Copy(from).Label(name, from.Columns, map[string]catalog.Relation{from.Name: from})
}

func TestLongPathKeepsItsEnds(t *testing.T) {
	table := newShop(t).tables["raw.people"]
	for i := range 40 {
		table = copied(table, fmt.Sprint("raw.t", i))
	}
	path := table.Columns[0].Paths[catalog.Identifier]
	if len(path) > 16 || path[0] != "raw.people.id" || path[len(path)-1] != "raw.t39.id" ||
		!slices.Contains(path, "...") {
		t.Errorf("got the path %v", path)
	}
	same(t, "subject", table.Columns[0].Subject, "customer")
}

func TestFeedbackDoesNotGrowAPath(t *testing.T) {
	first := copied(newShop(t).tables["raw.people"], "raw.a")
	same(t, "after a round", copied(copied(first, "raw.b"), "raw.a"), first)
}

func TestMergeKeepsTheLabelsOfBoth(t *testing.T) {
	shop := newShop(t)
	_, old := shop.step(t, "raw.all",
		"select id, id as k, nullif(zip, '') as V, tier as gone from raw.people where age > 1")
	_, next := shop.step(t, "raw.all",
		"select buyer as id, part as k, 'x' as v, amount as added from raw.orders where note = ''")
	for _, pair := range [][2]catalog.Relation{{old, next}, {next, old}} {
		merged := lineage.Merge(pair[0], pair[1])
		same(t, "columns", merged.ColumnNames(), pair[1].ColumnNames())
		id, k, v := merged.Columns[0], merged.Columns[1], merged.Columns[2]
		same(t, "subjects", []string{id.Subject, k.Subject}, []string{"customer", ""})
		same(t, "origin", id.Origin, "raw.all.id")
		same(t, "classes", []string{words(k.Classes), words(v.Classes), words(merged.Columns[3].Classes)},
			[]string{"identifier", "quasi", "public"})
		same(t, "source", v.Paths[catalog.Quasi][0], "raw.people.zip")
		same(t, "telling nulls", v.TellingNulls, true)
		same(t, "influences", merged.Influences, slices.Concat(next.Influences, old.Influences))
		same(t, "merged again", lineage.Merge(merged, pair[1]), merged)
	}
}

func TestOnlyAJoinOnPseudonymsIsAnInfluence(t *testing.T) {
	l := newLake(t)
	l.declare(t, catalog.Relation{Name: "raw.p", Columns: []catalog.Column{
		{Name: "who", Type: "VARCHAR", Classes: []catalog.Class{catalog.Pseudonym}, Origin: "raw.p.who"},
	}})
	for query, want := range map[string]map[string]string{
		"select who from raw.p where who > '' group by who order by who": {},
		"select a.who from raw.p a join raw.p b using (who)":             {"join": "p.who:pseudonym"},
	} {
		same(t, query, observe(l.step(t, "raw.result", query)).Influences, want)
	}
}
