package engine

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, kind fault.Kind, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	if fault.KindOf(err) != kind {
		t.Errorf("error of kind %d, want %d: %v", fault.KindOf(err), kind, err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
}

func newPlanner(t testing.TB) *Planner {
	t.Helper()
	p, err := NewPlanner(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return p
}

func newSession(t testing.TB, o Options) *Session {
	t.Helper()
	s, err := Open(t.Context(), o)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// openStore lies in a folder whose name invites globbing and partition guessing.
func openStore(t testing.TB) storage.Store {
	t.Helper()
	store, err := storage.Local(filepath.Join(t.TempDir(), "it's [a]*", "i=7", "lake"))
	must(t, err)
	return store
}

func sealedStore(t testing.TB) storage.Store {
	t.Helper()
	keyring, _, err := seal.NewKeyring(filepath.Join(t.TempDir(), "master.key"))
	must(t, err)
	return keyring.Seal(openStore(t))
}

// eachWayToRead runs a test for open files, and for sealed ones with and without memory files.
func eachWayToRead(t *testing.T, test func(*testing.T, storage.Store)) {
	t.Run("open", func(t *testing.T) { test(t, openStore(t)) })
	t.Run("sealed", func(t *testing.T) { test(t, sealedStore(t)) })
	t.Run("sealed without memory files", func(t *testing.T) {
		original := newMemoryFile
		newMemoryFile = nil
		defer func() { newMemoryFile = original }()
		test(t, sealedStore(t))
	})
}

func beginFor(
	t testing.TB,
	s *Session,
	store storage.Store,
	sql string,
	o tables.Options,
) (*tables.Draft, []catalog.Column) {
	t.Helper()
	columns, err := s.describe(t.Context(), sql)
	must(t, err)
	for i := range columns {
		columns[i].Type, err = coltype.Stored(columns[i].Type)
		must(t, err)
	}
	o.Dir, o.Columns = "raw/t", columns
	draft, err := tables.Begin(t.Context(), store, o)
	must(t, err)
	return draft, columns
}

// writeTable stores a SELECT as a version of raw.t, and returns it as an input with its metadata location.
func writeTable(t testing.TB, store storage.Store, sql string, o tables.Options) (Input, string) {
	t.Helper()
	s := newSession(t, Options{})
	draft, columns := beginFor(t, s, store, sql, o)
	files, err := s.Write(t.Context(), sql, draft)
	must(t, err)
	version, err := draft.Finish(t.Context(), files)
	must(t, err)
	files, err = tables.Files(t.Context(), store, version.MetadataLocation)
	must(t, err)
	return Input{Table: "raw.t", Columns: columns, Store: store, Files: files}, version.MetadataLocation
}

func queryJSON(t *testing.T, s *Session, sql string) string {
	t.Helper()
	rows := [][]any{}
	must(t, s.Query(t.Context(), sql, ignoreHeader, func(row []any) error { rows = append(rows, row); return nil }))
	encoded, err := json.Marshal(rows)
	must(t, err)
	return string(encoded)
}

func ignoreHeader([]catalog.Column) error { return nil }

func wantRows(t *testing.T, s *Session, sql, want string) {
	t.Helper()
	if got := queryJSON(t, s, sql); got != want {
		t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}
