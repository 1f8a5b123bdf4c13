package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/internal/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *store {
	t.Helper()
	opened, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, opened.Close()) })
	return opened.(*store)
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) catalog.Store { return open(t, filepath.Join(t.TempDir(), "catalog.db")) })
}

func TestOddPathAndDurableSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?mode=ro#%41 ä'", "catalog.db")
	var journal string
	var synchronous int
	must(
		t,
		open(
			t,
			path,
		).writer.QueryRow(
			"SELECT * FROM pragma_journal_mode, pragma_synchronous",
		).Scan(
			&journal,
			&synchronous,
		),
	)
	if journal != "wal" || synchronous != 2 {
		t.Errorf("journal_mode %s and synchronous %d, want wal and 2 (FULL)", journal, synchronous)
	}
	_, err := os.Stat(path)
	must(t, err)
}

func TestProcessesShareANewFile(t *testing.T) {
	const variable, processes, rounds = "SLUICE_TEST_CATALOG", 6, 5
	counter := catalog.Key{Kind: "counter", ID: "c"}
	if path := os.Getenv(variable); path != "" {
		shared := open(t, path)
		for range rounds {
			must(t, storetest.Increment(t.Context(), shared, counter))
		}
		return
	}
	path := filepath.Join(t.TempDir(), "catalog.db")
	var group sync.WaitGroup
	for range processes {
		group.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), variable+"="+path)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	group.Wait()
	found, err := open(t, path).Get(t.Context(), counter)
	must(t, err)
	if want := fmt.Sprintf(`{"n":%d}`, processes*rounds); string(found[0].Body) != want {
		t.Errorf("the counter is %s, want %s", found[0].Body, want)
	}
}

func TestALockedFileCanBeReadAndTheWaitCanceled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catalog.db")
	lock, err := open(t, path).writer.Begin()
	must(t, err)
	defer func() { must(t, lock.Rollback()) }()
	second := open(t, path)
	_, err = second.Get(t.Context(), catalog.Key{Kind: "table", ID: "a"})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*busyTimeout)
	defer cancel()
	if err := second.Commit(ctx, catalog.Change{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestRefusesOtherFilesUntouched(t *testing.T) {
	execute := func(path, statement string) {
		db, err := sql.Open("sqlite3", path)
		must(t, err)
		_, err = db.Exec(statement)
		must(t, errors.Join(err, db.Close()))
	}
	for name, c := range map[string]struct {
		prepare func(path string)
		want    string
	}{
		"newer": {func(path string) {
			must(t, open(t, path).Close())
			execute(path, "PRAGMA user_version = 3")
		}, "needs a newer Sluice"},
		"foreign": {func(path string) { execute(path, "CREATE TABLE notes (text)") }, "not a Sluice catalog"},
		"text": {
			func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("text "), 500), 0o600)) },
			"damaged",
		},
		"truncated": {func(path string) {
			must(t, open(t, path).Close())
			must(t, os.Truncate(path, 5000))
		}, "damaged"},
	} {
		path := filepath.Join(t.TempDir(), "catalog.db")
		c.prepare(path)
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), path)
		if err == nil || !strings.Contains(err.Error(), c.want) ||
			!strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want the path and %q", name, err, c.want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}

func TestEdgesAreFoundByIndex(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "catalog.db"))
	for query, want := range map[string]string{
		edgesFrom:    "edges_forward (source=? AND kind=? AND until>?)",
		edgesTo:      "edges_backward (target=? AND kind=? AND until>?)",
		currentEdges: "edges_current (owner=?)",
	} {
		args := []any{1, catalog.EdgeDirect, 1}[:min(strings.Count(query, "?"), 3)]
		var ignored int
		var plan string
		must(t, s.reader.QueryRow("EXPLAIN QUERY PLAN "+query, args...).Scan(&ignored, &ignored, &ignored, &plan))
		if !strings.Contains(plan, want) {
			t.Errorf("the plan is %q, want it to use %s", plan, want)
		}
	}
}
