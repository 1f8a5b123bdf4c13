//go:build integration

package engine

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// scanWithPyIceberg returns a session in which the view scanned holds what PyIceberg read, and how many files it
// opened.
func scanWithPyIceberg(t *testing.T, location string, snapshot int, filter string, inputs ...Input) (*Session, int) {
	t.Helper()
	python := os.Getenv("SLUICE_TEST_PYTHON")
	if python == "" {
		t.Fatal("SLUICE_TEST_PYTHON is not set; run `make test-integration`")
	}
	output := filepath.Join(t.TempDir(), "scanned.parquet")
	var stderr bytes.Buffer
	command := exec.CommandContext(
		t.Context(),
		python,
		"testdata/scan.py",
		location,
		strconv.Itoa(snapshot),
		filter,
		output,
	)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	files, err := strconv.Atoi(strings.TrimSpace(string(stdout)))
	must(t, err)
	s := newSession(t, Options{Files: []string{output}, Inputs: inputs})
	must(t, s.Exec(t.Context(), "CREATE VIEW scanned AS FROM read_parquet("+sqltext.String(output)+")"))
	return s, files
}

func TestPyIcebergReadsEveryStoredType(t *testing.T) {
	input, location := writeTable(t, openStore(t), extremes, tables.Options{Statistics: true})
	s, _ := scanWithPyIceberg(t, location, -1, "true", input)
	for _, column := range input.Columns {
		name := sqltext.Name(column.Name)
		want := name
		if strings.HasPrefix(column.Type, "STRUCT(") && strings.HasSuffix(column.Type, ")[]") {
			want = "coalesce(" + name + ", [])" // PyIceberg drops the nulls when it rebuilds a list of structs
		}
		wantRows(t, s, "SELECT "+name+" FROM scanned", queryJSON(t, s, "SELECT "+want+" FROM raw.t"))
	}
}

func TestPyIcebergReadsEveryVersion(t *testing.T) {
	store := openStore(t)
	_, location := writeTable(t, store, "SELECT 1 a, 'x' b", tables.Options{})
	_, location = writeTable(t, store, "SELECT 2 a, 'y' b", tables.Options{Base: location, Append: true})
	_, location = writeTable(t, store, "SELECT 'z' b, [3] a, true c", tables.Options{Base: location})
	_, location = writeTable(t, store, "SELECT 1 a WHERE false", tables.Options{Base: location})
	for snapshot, want := range []string{`[[1,"x"]]`, `[[1,"x"],[2,"y"]]`, `[["z",[3],true]]`, `[]`} {
		s, _ := scanWithPyIceberg(t, location, snapshot, "true")
		wantRows(t, s, "FROM scanned ORDER BY ALL", want)
	}
	_, location = writeTable(t, store, "SELECT 4 a", tables.Options{Base: location, Append: true, Keep: 1})
	s, _ := scanWithPyIceberg(t, location, 0, "true")
	wantRows(t, s, "FROM scanned", "[[4]]")
}

func TestPyIcebergReadsARewrittenHistory(t *testing.T) {
	store := openStore(t)
	_, first := writeTable(t, store, "SELECT 1 a", tables.Options{})
	both, second := writeTable(t, store, "SELECT 2 a", tables.Options{Base: first, Append: true})
	last, third := writeTable(t, store, "SELECT 'z' b", tables.Options{Base: second})
	draft, err := tables.Begin(t.Context(), store, tables.Options{Dir: "raw/t", Base: third, Columns: last.Columns})
	must(t, err)
	kept := []tables.Version{{MetadataLocation: first}, {MetadataLocation: second}, {MetadataLocation: third}}
	versions, err := draft.Rewrite(t.Context(), kept, map[string][]tables.DataFile{both.Files[0].Location: nil})
	must(t, err)
	s, _ := scanWithPyIceberg(t, versions[2].MetadataLocation, 1, "true")
	wantRows(t, s, "FROM scanned", "[[2]]")
	s, _ = scanWithPyIceberg(t, versions[1].MetadataLocation, -1, "true")
	wantRows(t, s, "FROM scanned", "[[2]]")
}

func TestPyIcebergSkipsFilesByTheirBounds(t *testing.T) {
	input, location := writeTable(
		t,
		openStore(t),
		`SELECT i, (i / 100)::DECIMAL(9,2) small, (i / 100)::DECIMAL(30,2) wide,
		DATE '2000-01-01' + i::INT AS day, TIMESTAMP '2000-01-01' + to_seconds(i) AS moment,
		'é' || (i + 2000000) AS name,
		i < -100000 AS early, if(i > 140000, NULL, 1) AS gap FROM range(-150000, 150000) t(i)`,
		tables.Options{Statistics: true, FileBytes: 1},
	)
	if len(input.Files) != 3 {
		t.Fatalf("%d files", len(input.Files))
	}
	for _, filter := range []string{
		"i >= 149999", "small < -1499.00", "wide < -1499.00", "wide > 1499.00", "day = '2000-01-02'",
		"moment = '2000-01-01T00:00:01'", "name > 'é2149990'", "early = true", "gap IS NULL",
	} {
		s, files := scanWithPyIceberg(t, location, -1, filter, input)
		if files != 1 {
			t.Errorf("%s opens %d files", filter, files)
		}
		const summary = "SELECT count(*), sum(i) FROM %s"
		wantRows(t, s, fmt.Sprintf(summary, "scanned"), queryJSON(t, s, fmt.Sprintf(summary, "raw.t WHERE "+filter)))
	}
}
