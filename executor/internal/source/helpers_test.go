package source

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/source/dialect"
	"github.com/sluice-data/sluice/internal/sqltext"
)

type folder map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write uses a folder whose name could be taken for a glob, a string's end or a Hive partition.
func (f folder) write(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "it's [a]*", "year=2024")
	must(t, os.MkdirAll(dir, 0o700))
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func (f folder) find(t *testing.T) []File {
	t.Helper()
	files, err := Find(f.write(t), "**")
	must(t, err)
	return files
}

func engine(t *testing.T) *sql.DB {
	t.Helper()
	db, err := sql.Open("duckdb", engineOptions)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func inspect(t *testing.T, files []File, o Options) (Reading, error) {
	t.Helper()
	inspector, err := NewInspector(t.Context())
	must(t, err)
	defer func() { must(t, inspector.Close()) }()
	return inspector.Inspect(t.Context(), files, o)
}

// read runs a reading as the executor does, confined to its files, and gives each row as a JSON array.
func read(t *testing.T, files []File, r Reading) ([]string, error) {
	t.Helper()
	var paths []string
	for _, f := range files {
		paths = append(paths, sqltext.String(f.Path))
	}
	db := engine(t)
	conn, err := db.Conn(t.Context())
	must(t, err)
	scans, err := r.Attach(t.Context(), conn)
	must(t, errors.Join(err, conn.Close()))
	defer func() { must(t, scans.Close()) }()
	_, err = db.Exec("SET GLOBAL TimeZone = 'UTC'; SET allowed_paths = [" + strings.Join(paths, ", ") + "]; SET enable_external_access = false")
	must(t, err)
	var all []string
	err = (&inspection{ctx: t.Context(), db: db}).each("SELECT json_array(*COLUMNS(*))::VARCHAR FROM ("+r.SQL+")", func(rows *sql.Rows) error {
		var row string
		err := rows.Scan(&row)
		all = append(all, row)
		return err
	})
	return all, err
}

func schemaOf(r Reading) string {
	var columns []string
	for _, c := range r.Columns {
		columns = append(columns, c.Name+" "+c.Type)
	}
	return strings.Join(columns, ", ")
}

func wantTable(t *testing.T, files []File, o Options, schema, rows string) Reading {
	t.Helper()
	reading, err := inspect(t, files, o)
	must(t, err)
	got, err := read(t, files, reading)
	must(t, err)
	if schemaOf(reading) != schema || strings.Join(got, " ") != rows {
		t.Errorf("got  %s: %.500s\nwant %s: %.500s", schemaOf(reading), strings.Join(got, " "), schema, rows)
	}
	return reading
}

func remembered(dataType string) Options {
	return Options{Types: map[string]string{"a": dataType, "absent": "DATE"}}
}

func told(d dialect.Dialect) Options { return Options{Dialect: d} }

func declared(dataType string) Options {
	o := remembered(dataType)
	o.Declared = map[string]bool{"a": true}
	return o
}

// parquet returns the bytes of a file with the query's result.
func parquet(t *testing.T, query string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.parquet")
	_, err := engine(t).Exec("COPY (" + query + ") TO " + sqltext.String(path))
	must(t, err)
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
