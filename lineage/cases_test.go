package lineage_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

// testCase is a query over testdata/tables.yaml. Sets are words, and names lack the zone.
// A key that is left out is not checked; one that is there must be complete.
type testCase struct {
	Name string
	// Steps run first, and write raw.step1, raw.step2 and so on.
	Steps []string
	SQL   string

	Direct     map[string]string // by result column
	Indirect   map[string]string // by kind of use
	Equalities *string
	Classes    map[string]string // by result column
	Subjects   map[string]string // by result column
	// Own lists the quasi and sensitive columns that are the values of the first column's person.
	Own        *string
	Influences map[string]string // by kind, as ORIGIN:CLASS
	Refused    string            // part of the error
}

func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/cases/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	shop := newShop(t)
	for _, file := range files {
		for _, c := range readYAML[[]testCase](t, file) {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml")+"/"+c.Name, func(t *testing.T) { c.run(t, shop) })
		}
	}
}

func (c testCase) run(t *testing.T, shop *lake) {
	if c.Refused != "" {
		_, err := shop.trace(t, c.SQL)
		wantRefusal(t, err, c.Refused)
		return
	}
	for i, query := range c.Steps {
		shop.step(t, "raw.step"+string(rune('1'+i)), query)
	}
	analysis, result := shop.step(t, "raw.result", c.SQL)
	got := observe(analysis, result)
	checked := c.Equalities != nil || c.Own != nil
	if c.Own != nil {
		same(t, "own", ownColumns(result), c.Own)
	}
	if c.Equalities != nil {
		same(t, "equalities", got.Equalities, c.Equalities)
	}
	for what, pair := range map[string][2]map[string]string{
		"direct": {got.Direct, c.Direct}, "indirect": {got.Indirect, c.Indirect}, "classes": {got.Classes, c.Classes},
		"subjects": {got.Subjects, c.Subjects}, "influences": {got.Influences, c.Influences},
	} {
		if pair[1] != nil {
			checked = true
			same(t, what, pair[0], sets(pair[1]))
		}
	}
	if !checked {
		t.Error("the case expects nothing")
	}
}

// observe writes down what was found, in the form of a case.
func observe(analysis lineage.Analysis, result catalog.Relation) testCase {
	direct, indirect, classes := map[string]string{}, map[string]string{}, map[string]string{}
	subjects, influences := map[string]string{}, map[string]string{}
	for _, column := range result.Columns {
		direct[column.Name], classes[column.Name] = "", words(column.Classes)
		if column.Subject != "" {
			subjects[column.Name] = column.Subject
		}
	}
	for _, e := range lineage.Edges(analysis, result.Name, result.ColumnNames()) {
		switch e.Kind {
		case catalog.EdgeDirect:
			direct[strings.TrimPrefix(e.To.ID, result.Name+".")] += " " + e.From.ID
		case catalog.EdgeIndirect:
			indirect[e.Note] += " " + e.From.ID
		}
	}
	for _, i := range result.Influences {
		influences[i.Kind] += " " + i.Origin + ":" + string(i.Class)
	}
	var pairs []string
	for _, pair := range analysis.Equalities {
		ids := []string{
			catalog.ColumnID(pair[0].Table, pair[0].Column),
			catalog.ColumnID(pair[1].Table, pair[1].Column),
		}
		pairs = append(pairs, strings.ReplaceAll(words(ids), " ", "="))
	}
	return testCase{
		Direct: sets(direct), Indirect: sets(indirect), Equalities: new(words(pairs)),
		Classes: classes, Subjects: subjects, Influences: sets(influences),
	}
}

func sets(texts map[string]string) map[string]string {
	for key, text := range texts {
		texts[key] = words(strings.Fields(text))
	}
	return texts
}

func wantRefusal(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v; want invalid input that says %q", err, part)
	}
}

func ownColumns(result catalog.Relation) string {
	var own []string
	for _, c := range result.Columns {
		if c.Has(catalog.Quasi, catalog.Sensitive) && c.Person > 0 && c.Person == result.Columns[0].Person {
			own = append(own, c.Name)
		}
	}
	return words(own)
}
