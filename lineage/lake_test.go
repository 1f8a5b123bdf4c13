package lineage_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"go.yaml.in/yaml/v3"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

// lake is a DuckDB set up as the executor's planner is, and the labels of its tables.
type lake struct {
	db     *sql.DB
	tables map[string]catalog.Relation
}

func newLake(t *testing.T) *lake {
	t.Helper()
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.SetMaxOpenConns(1)
	l := &lake{db, map[string]catalog.Relation{}}
	l.exec(
		t,
		"SET threads = 1; SET delim_join_as_cte = false; SET temp_directory = ''; "+
			"SET enable_external_access = false; CREATE SCHEMA raw",
	)
	return l
}

// newShop has the tables of testdata/tables.yaml.
func newShop(t *testing.T) *lake {
	t.Helper()
	l := newLake(t)
	for _, table := range readYAML[[]catalog.Relation](t, "testdata/tables.yaml") {
		for i, c := range table.Columns {
			table.Columns[i].Origin = catalog.ColumnID(table.Name, c.Name)
		}
		l.declare(t, table)
	}
	return l
}

func (l *lake) exec(t *testing.T, statement string) {
	t.Helper()
	_, err := l.db.ExecContext(t.Context(), statement)
	must(t, err)
}

// rows returns a result as text.
func (l *lake) rows(t *testing.T, query string) [][]string {
	t.Helper()
	rows, err := l.db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatalf("%s\n%v", query, err)
	}
	defer func() { must(t, rows.Close()) }()
	names, err := rows.Columns()
	must(t, err)
	var all [][]string
	for rows.Next() {
		values, row := make([]any, len(names)), make([]string, len(names))
		for i := range values {
			values[i] = &values[i]
		}
		must(t, rows.Scan(values...))
		for i, v := range values {
			row[i] = fmt.Sprint(v)
		}
		all = append(all, row)
	}
	must(t, rows.Err())
	return all
}

func (l *lake) declare(t *testing.T, table catalog.Relation) {
	t.Helper()
	var columns []string
	for _, c := range table.Columns {
		columns = append(columns, sqltext.Name(c.Name)+" "+c.Type)
	}
	l.exec(t, fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s)", table.Name, strings.Join(columns, ", ")))
	l.tables[table.Name] = table
}

func (l *lake) describe(t *testing.T, query string) (columns []catalog.Column) {
	t.Helper()
	for _, row := range l.rows(t, "DESCRIBE "+query) {
		columns = append(columns, catalog.Column{Name: row[0], Type: row[1]})
	}
	return columns
}

func (l *lake) trace(t *testing.T, query string) (lineage.Analysis, error) {
	t.Helper()
	plan := l.rows(t, "SELECT json_serialize_plan("+sqltext.String(query)+", optimize := false)::VARCHAR")[0][0]
	if !strings.HasPrefix(plan, `{"error":false`) {
		t.Fatalf("%s\ncannot be planned: %s", query, plan)
	}
	return lineage.Trace([]byte(plan), l.tables)
}

// step makes a labelled table of a query.
func (l *lake) step(t *testing.T, name, query string) (lineage.Analysis, catalog.Relation) {
	t.Helper()
	analysis, err := l.trace(t, query)
	must(t, err)
	columns := l.describe(t, query)
	if len(analysis.Outputs) != len(columns) {
		t.Fatalf("traced %d columns of %d", len(analysis.Outputs), len(columns))
	}
	result := analysis.Label(name, columns, l.tables)
	l.declare(t, result)
	return analysis, result
}

func readYAML[T any](t *testing.T, path string) (value T) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	decoder := yaml.NewDecoder(strings.NewReader(string(text)))
	decoder.KnownFields(true)
	must(t, decoder.Decode(&value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	gotText, err := json.Marshal(got)
	must(t, err)
	wantText, err := json.Marshal(want)
	must(t, err)
	if string(gotText) != string(wantText) {
		t.Errorf("%s:\n got %s\nwant %s", what, gotText, wantText)
	}
}

// words is a set, written as its members in order with spaces between them.
func words[T ~string](items []T) string {
	set := map[string]bool{}
	for _, item := range items {
		set[strings.TrimPrefix(string(item), "raw.")] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(set)), " ")
}
