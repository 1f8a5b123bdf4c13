package transfer

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/internal/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func blank(t *testing.T) catalog.Store {
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "catalog.db"))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

// sample has odd bodies, a past edge, and more nodes than one batch takes.
func sample(t *testing.T) catalog.Store {
	a, b := catalog.Key{Kind: "thing", ID: "a\x00\n😀"}, catalog.Key{Kind: "thing", ID: "b"}
	change := catalog.Change{
		At: time.Date(2024, 1, 2, 3, 4, 5, 678901000, time.UTC),
		Put: []catalog.Node{
			{Key: a, Body: []byte("{ \"z\": 1.10,\n\"a\": \"<\u2028\"}"), Words: []string{"größe"}},
			{Key: b},
		},
		Link: []catalog.EdgeSet{{Owner: "o", Edges: []catalog.Edge{{Kind: "feeds", From: a, To: b, Note: "first"}}}},
	}
	for i := range batchItems + 50 {
		change.PutJSON(catalog.Key{Kind: "filler", ID: fmt.Sprint(i)}, struct{ N int }{i})
	}
	store := blank(t)
	must(t, store.Commit(t.Context(), change))
	must(t, store.Commit(t.Context(), catalog.Change{
		Put:  []catalog.Node{{Key: b, Body: []byte("{\"a\":\"\xff\"}")}},
		Link: []catalog.EdgeSet{{Owner: "o", Replace: true, Edges: []catalog.Edge{{Kind: "feeds", From: b, To: a}}}},
	}))
	return store
}

func exported(t *testing.T, store catalog.Store) string {
	var file strings.Builder
	nodes, edges, err := Export(t.Context(), store, &file)
	must(t, err)
	if want := len(contents(t, store)); nodes+edges != want {
		t.Fatalf("exported %d nodes and %d edges, want %d in all", nodes, edges, want)
	}
	return file.String()
}

func contents(t *testing.T, store catalog.Store) (all []string) {
	must(t, store.Dump(t.Context(),
		func(n catalog.Node) error {
			all = append(all, fmt.Sprintf("%q %d %q %q", n.Key, n.Revision, n.Words, n.Body))
			return nil
		},
		func(e catalog.Edge) error { all = append(all, fmt.Sprint(e)); return nil }))
	slices.Sort(all)
	return all
}

func wantCopy(t *testing.T, from, to catalog.Store) {
	t.Helper()
	nodes, edges, err := Import(t.Context(), to, strings.NewReader(exported(t, from)))
	must(t, err)
	must(t, Unfinished(t.Context(), to))
	if nodes != batchItems+52 || edges != 2 || !slices.Equal(contents(t, to), contents(t, from)) {
		t.Fatalf("the copy, of %d nodes and %d edges, differs", nodes, edges)
	}
}

func interrupt(t *testing.T, store catalog.Store, file string) {
	t.Helper()
	broken := io.MultiReader(strings.NewReader(file[:len(file)-500]), iotest.ErrReader(errors.New("the disk is gone")))
	_, _, err := Import(t.Context(), store, broken)
	wantError(t, err, "the disk is gone")
	wantError(t, Unfinished(t.Context(), store), "sluice catalog import")
	if got := len(contents(t, store)); got != batchItems+1 {
		t.Fatalf("the import left %d items, want one batch and the marker", got)
	}
}

func TestImportNeedsAnEmptyStore(t *testing.T) {
	from, to := sample(t), blank(t)
	wantCopy(t, from, to)
	_, _, err := Import(t.Context(), to, strings.NewReader(exported(t, blank(t))))
	wantError(t, err, "not empty")
	if !slices.Equal(contents(t, to), contents(t, from)) {
		t.Fatal("the refused import changed the store")
	}
}

func TestInterruptedImportStartsOver(t *testing.T) {
	from, to := sample(t), blank(t)
	interrupt(t, to, exported(t, from))
	_, _, err := Export(t.Context(), to, io.Discard)
	wantError(t, err, "interrupted")
	wantCopy(t, from, to)
}

func TestOvertakenImportChangesNothing(t *testing.T) {
	from, to := sample(t), blank(t)
	first, err := begin(t.Context(), to)
	must(t, err)
	wantCopy(t, from, to)
	wantError(t, first.abandon(t.Context()), "another import")
	if !slices.Equal(contents(t, to), contents(t, from)) {
		t.Fatal("the first import cleared what the second wrote")
	}
}

func TestBadFilesLeaveTheStoreEmpty(t *testing.T) {
	file := exported(t, sample(t))
	edit := func(old, with string) string { return strings.Replace(file, old, with, 1) }
	for name, c := range map[string]struct{ file, want string }{
		"empty":         {"", "not an export"},
		"foreign":       {"a,b\n1,2\n", "not an export"},
		"newer":         {edit(`"version":1`, `"version":3`), "needs a newer Sluice"},
		"cut in a line": {file[:len(file)-200], "cut short"},
		"no end line":   {file[:strings.LastIndex(file, `{"end"`)], "cut short"},
		"edited body":   {edit("1.10", "1.11"), "checksum"},
		"repeated id":   {edit(`"id":"7"`, `"id":"8"`), "checksum"},
		"edited count":  {edit(`"edges":2`, `"edges":3`), "counts"},
		"broken line":   {edit(`{"node"`, `{node`), "line 2 "},
		"two exports":   {file + file, "after its end line"},
	} {
		t.Run(name, func(t *testing.T) {
			store := blank(t)
			_, _, err := Import(t.Context(), store, strings.NewReader(c.file))
			wantError(t, err, c.want)
			if left := contents(t, store); fault.KindOf(err) != fault.Invalid || len(left) > 0 {
				t.Fatalf("the error has kind %d, and %d items are left", fault.KindOf(err), len(left))
			}
		})
	}
}
