package lineage_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

func TestTPC(t *testing.T) {
	for _, suite := range []struct {
		name, generator string
		queries         int
	}{{"tpch", "dbgen", 22}, {"tpcds", "dsdgen", 99}} {
		t.Run(suite.name, func(t *testing.T) {
			l := newLake(t)
			l.exec(t, "CALL "+suite.generator+"(sf = 0)")
			for _, row := range l.rows(t, "SHOW TABLES") {
				name := "main." + row[0]
				l.tables[name] = catalog.Relation{Name: name, Columns: l.describe(t, name)}
			}
			queries := l.rows(t, "SELECT query_nr, query FROM "+suite.name+"_queries()")
			same(t, "queries", len(queries), suite.queries)
			for _, query := range queries {
				t.Run(query[0], func(t *testing.T) { checkAgainstText(t, l, query[1]) })
			}
		})
	}
}

var identifier = regexp.MustCompile(`\w+`)

// checkAgainstText leans on the TPC schemas giving each column a name of its own.
func checkAgainstText(t *testing.T, l *lake, query string) {
	analysis, err := l.trace(t, query)
	must(t, err)
	columns := l.describe(t, query)
	if len(analysis.Outputs) != len(columns) {
		t.Fatalf("traced %d columns of %d", len(analysis.Outputs), len(columns))
	}
	written := identifier.FindAllString(strings.ToLower(query), -1)
	if len(analysis.Inputs) == 0 {
		t.Error("the query has no inputs")
	}
	for _, name := range analysis.Inputs {
		if !slices.Contains(written, strings.TrimPrefix(name, "main.")) {
			t.Errorf("%s is an input, and not in the query", name)
		}
	}
	for i, column := range columns {
		sources := named(analysis, i)
		for id := range sources {
			if !slices.Contains(written, id[strings.LastIndex(id, ".")+1:]) {
				t.Errorf("%s is behind %s, and not in the query", id, column.Name)
			}
		}
		for _, name := range analysis.Inputs {
			own, ok := l.tables[name].Column(column.Name)
			if ok &&
				!direct(analysis, i)[catalog.ColumnID(name, own.Name)] {
				t.Errorf("%s does not come from the column of that name in %s", column.Name, name)
			}
		}
	}
}
