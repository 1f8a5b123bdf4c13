package measure

import (
	"reflect"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/policy"
)

var (
	zip     = Column{Name: "zip", Staged: "g", Written: "g"}
	illness = Column{Name: "illness", Staged: "v", Written: "v"}
)

// measureOver measures a release over tables that are given as rows of VALUES, by name and columns.
func measureOver(t *testing.T, r Release, tables map[string]string) *policy.Measured {
	t.Helper()
	session, err := engine.Open(t.Context(), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	for table, rows := range tables {
		if err := session.Exec(t.Context(), "CREATE TEMP TABLE "+table+" AS FROM (VALUES "+rows+")"); err != nil {
			t.Fatal(err)
		}
	}
	r.Subject = "who"
	measured, err := Of(t.Context(), session, r)
	if err != nil {
		t.Fatal(err)
	}
	return measured
}

func TestSmallestGroup(t *testing.T) {
	for name, c := range map[string]struct {
		rows             string
		by               []Column
		groups, smallest int64
	}{
		"a person alone":          {"(1,'a',0), (2,'a',0), (3,'b',0)", []Column{zip}, 2, 1},
		"subjects, not rows":      {"(1,'a',0), (1,'a',1), (1,'a',2), (2,'a',0)", []Column{zip}, 1, 2},
		"NULL is a group":         {"(1,'a',0), (2,'a',0), (3,NULL,0)", []Column{zip}, 2, 1},
		"NULL is no subject":      {"(1,'a',0), (NULL,'b',0), (NULL,'b',0)", []Column{zip}, 2, 0},
		"all columns together":    {"(1,'a',0), (2,'a',1), (3,'b',0), (4,'b',1)", []Column{zip, illness}, 4, 1},
		"no columns is one group": {"(1,'a',0), (2,'b',0), (3,'c',0)", nil, 1, 3},
	} {
		got := measureOver(t, Release{Input: "t", Staged: "t", Groups: c.by}, map[string]string{"t(who, g, v)": c.rows})
		if got.Groups != c.groups || got.SmallestGroup != c.smallest || len(got.GroupColumns) != len(c.by) {
			t.Errorf("%s: %+v, want %d groups and %d in the smallest", name, *got.Anonymity, c.groups, c.smallest)
		}
	}
}

func TestDiversity(t *testing.T) {
	for name, c := range map[string]struct {
		rows string
		want int64
	}{
		"all alike":                      {"(1,'a','flu'), (2,'a','flu'), (3,'a','flu')", 1},
		"all different":                  {"(1,'a','flu'), (2,'a','gout'), (3,'a','mumps')", 3},
		"the worst group":                {"(1,'a','flu'), (2,'a','gout'), (3,NULL,'flu'), (4,NULL,'flu')", 1},
		"NULL is no value":               {"(1,'a','flu'), (2,'a',NULL)", 1},
		"a group with no values":         {"(1,'a','flu'), (2,'b',NULL)", 0},
		"all values from one subject":    {"(1,'a','flu'), (1,'a','gout'), (1,'a','mumps'), (2,'a',NULL)", 1},
		"a value of nobody":              {"(1,'a','flu'), (2,'a','flu'), (NULL,'a','gout')", 1},
		"two subjects with three values": {"(1,'a','flu'), (1,'a','gout'), (2,'a','flu'), (2,'a','mumps')", 2},
	} {
		r := Release{Input: "t", Staged: "t", Groups: []Column{zip}, Sensitive: []Column{illness}}
		if got := measureOver(t, r, map[string]string{"t(who, g, v)": c.rows}).Diversity; !reflect.DeepEqual(
			got,
			map[string]int64{"illness": c.want},
		) {
			t.Errorf("%s: %v, want %d", name, got, c.want)
		}
	}
}

func TestWithheldRows(t *testing.T) {
	for staged, want := range map[string][3]int64{
		"(FROM t WHERE g = 'a')": {3, 1, 1}, "(FROM t WHERE false)": {0, 0, 4},
	} {
		got := measureOver(t, Release{Input: "t", Staged: staged, Groups: []Column{zip}},
			map[string]string{"t(who, g)": "(1,'a'), (1,'a'), (2,'a'), (3,'b')"})
		if got.InputRows != 4 || [3]int64{got.Rows, got.Groups, got.WithheldRows} != want {
			t.Errorf(
				"%s: %d rows and %+v, want rows, groups and withheld rows of %v",
				staged,
				got.Rows,
				*got.Anonymity,
				want,
			)
		}
	}
}

func TestCombinationsOfAPseudonym(t *testing.T) {
	for name, c := range map[string]struct {
		rows, earlier string
		want          int64
	}{
		"one each":               {"(1,'a'), (1,'a'), (2,'b'), (NULL,'a'), (NULL,'b')", "", 1},
		"in two groups":          {"(1,'a'), (1,NULL), (2,'b')", "", 2},
		"the same as earlier":    {"(1,'a')", "('p1','a'), ('p2','b')", 1},
		"different from earlier": {"(1,'a')", "('p1','b')", 2},
	} {
		r := Release{
			Input:      "t",
			Staged:     "t",
			Groups:     []Column{zip},
			Pseudonyms: []Column{{Name: "id", Staged: "who", Written: "'p' || who"}},
		}
		tables := map[string]string{"t(who, g)": c.rows}
		if c.earlier != "" {
			r.Earlier, tables["earlier(id, zip)"] = "earlier", c.earlier
		}
		if got := measureOver(t, r, tables).Combinations["id"]; got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}

func TestAggregateCellsAreMeasuredOnTheRowsBehindThem(t *testing.T) {
	const input = "(1,'a',5), (2,'a',5), (3,NULL,5), (3,NULL,5), (4,NULL,NULL), (5,'c',5)"
	for name, c := range map[string]struct {
		cells                    string
		smallest, thin, withheld int64
	}{
		"sound":                      {"('a',10), (NULL,NULL)", 2, 0, 1},
		"a value of one contributor": {"('a',10), (NULL,10)", 2, 1, 1},
		"a group of one":             {"('a',10), ('c',NULL)", 1, 0, 3},
		"a cell with no rows":        {"('a',10), ('z',7)", 0, 1, 4},
	} {
		r := Release{
			Input:     "t",
			Staged:    "cells",
			Groups:    []Column{zip},
			Aggregate: true,
			K:         2,
			Measures:  []Measure{{Name: "pay", Staged: "m", Of: "v", Contribution: "v"}},
		}
		got := measureOver(t, r, map[string]string{"t(who, g, v)": input, "cells(g, m)": c.cells})
		if got.Rows != 2 || got.SmallestGroup != c.smallest || got.ThinCells["pay"] != c.thin ||
			got.WithheldRows != c.withheld {
			t.Errorf("%s: %d rows and %+v, want %+v", name, got.Rows, *got.Anonymity, c)
		}
	}
}

func TestTheRemainderIsWhatNoOtherCellCovers(t *testing.T) {
	const input = "(1,'a',5), (2,'a',5), (3,NULL,5), (4,NULL,5), (5,'b',5), (5,'c',5), (6,'d',NULL)"
	for name, c := range map[string]struct {
		cells                  string
		smallest, thin, folded int64
	}{
		"sound":              {"('a',10,false), (NULL,10,false), (NULL,NULL,true)", 2, 0, 3},
		"with NULL in it":    {"('a',10,false), (NULL,20,true)", 2, 0, 5},
		"of one contributor": {"('a',10,false), (NULL,10,false), (NULL,10,true)", 2, 1, 3},
		"with a label":       {"('a',10,false), (NULL,10,false), ('b',NULL,true)", 0, 0, 0},
	} {
		r := Release{
			Input:     "t",
			Staged:    "cells",
			Groups:    []Column{zip},
			Aggregate: true,
			K:         2,
			Remainder: "rest",
			Measures:  []Measure{{Name: "pay", Staged: "m", Of: "v", Contribution: "v"}},
		}
		got := measureOver(t, r, map[string]string{"t(who, g, v)": input, "cells(g, m, rest)": c.cells})
		if got.SmallestGroup != c.smallest || got.ThinCells["pay"] != c.thin || got.FoldedRows != c.folded {
			t.Errorf("%s: %+v, want %+v", name, *got.Anonymity, c)
		}
	}
	r := Release{Input: "t", Staged: "cells", Groups: []Column{zip}, Aggregate: true, Remainder: "rest"}
	got := measureOver(
		t,
		r,
		map[string]string{
			"t(who, g)":      "(1,'a'), (2,'a'), (3,'b'), (3,'c')",
			"cells(g, rest)": "('a',false), (NULL,true)",
		},
	)
	if got.SmallestGroup != 1 {
		t.Errorf("a remainder of one person is measured as %+v", *got.Anonymity)
	}
}

func TestRisk(t *testing.T) {
	r := Release{Input: "t", Staged: "t", Groups: []Column{zip}, Public: []Column{{Name: "shop", Staged: "p"}}}
	got := measureOver(
		t,
		r,
		map[string]string{
			"t(who, g, p)": "(1,'a','x'), (1,'a','x'), (2,'a',NULL), (2,'a','y'), (3,'b',NULL), (4,'b',NULL), " +
				"(5,'b','x'), (6,'b','x')",
		},
	)
	want := []catalog.Risk{
		{Columns: []string{"zip"}, Highest: 0.5, Average: 0.375},
		{Columns: []string{"zip", "shop"}, Highest: 1, Average: 0.75, Unique: 0.5},
	}
	if found := []catalog.Risk{got.Risk, *got.PublicRisk}; !reflect.DeepEqual(found, want) {
		t.Errorf("got %+v, want %+v", found, want)
	}
}
