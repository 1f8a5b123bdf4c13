package source

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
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
	_, err = db.Exec(
		"SET GLOBAL TimeZone = 'UTC'; SET allowed_paths = [" + strings.Join(
			paths,
			", ",
		) + "]; SET enable_external_access = false",
	)
	must(t, err)
	var all []string
	err = (&inspection{ctx: t.Context(), db: db}).each(
		"SELECT json_array(*COLUMNS(*))::VARCHAR FROM ("+r.SQL+")",
		func(rows *sql.Rows) error {
			var row string
			err := rows.Scan(&row)
			all = append(all, row)
			return err
		},
	)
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

// outcome is what a load is to give. An error is expected instead if refusal is set. Without a note, none is looked
// for.
type outcome struct{ schema, rows, note, refusal string }

// wantLoad goes as a load does: a reading that fails is followed by a thorough one. Of many rows, it compares the last.
func wantLoad(t *testing.T, files []File, o Options, want outcome) Reading {
	t.Helper()
	var reading Reading
	var rows []string
	var err error
	for _, o.Thorough = range []bool{false, true} {
		if reading, err = inspect(t, files, o); err != nil {
			break
		}
		if rows, err = read(t, files, reading); err == nil {
			break
		}
	}
	if want.refusal != "" {
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want.refusal) ||
			strings.Contains(err.Error(), canary) {
			t.Errorf("got %v and %s, want a refusal with %q", err, schemaOf(reading), want.refusal)
		}
		return reading
	}
	must(t, err)
	if len(rows) > 100 {
		rows = rows[len(rows)-1:]
	}
	if got := strings.Join(rows, " "); schemaOf(reading) != want.schema || got != want.rows {
		t.Errorf("got  %s: %s\nwant %s: %s", schemaOf(reading), got, want.schema, want.rows)
	}
	notes := strings.Join(reading.Notes, "\n")
	if want.note == noNote && notes != "" || want.note != noNote && !strings.Contains(notes, want.note) ||
		strings.Contains(notes, canary) {
		t.Errorf("the notes are %q, want %q", notes, want.note)
	}
	return reading
}

const (
	// noNote demands that there is none.
	noNote = "no note"
	// canary is a protected value, which no name and no message may have.
	canary = "Canary"
)

var protected = Options{Protected: true, NamesNeedProof: true}

// after gives the options of a load that adds to an earlier one.
func after(earlier Reading, o Options) Options {
	o.Earlier, o.Before, o.Traits, o.Types = earlier.Learnt, earlier.Columns, earlier.Traits, map[string]string{}
	for _, c := range earlier.Columns {
		if name := strings.ToLower(c.Name); !earlier.Traits[name].IsEmpty() {
			o.Types[name] = c.Type
		}
	}
	return o
}

func remembered(dataType string) Options {
	return Options{Types: map[string]string{"a": dataType, "absent": "DATE"}}
}

func withDialect(d dialect.Dialect) Options { return Options{Dialect: d} }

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
