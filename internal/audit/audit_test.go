package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/sqlite"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTrail(t *testing.T, dir string) *Trail {
	t.Helper()
	store, err := sqlite.Open(t.Context(), filepath.Join(dir, "catalog.db"))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return New(store)
}

func decision(object string) catalog.AuditEntry {
	return catalog.AuditEntry{
		Principal: "ana",
		Action:    "query",
		Object:    object,
		Input:     json.RawMessage(`{"sql": "a < ? & ä"}`),
	}
}

func trailOf(t *testing.T, n int) *Trail {
	t.Helper()
	trail := openTrail(t, t.TempDir())
	entries := make([]catalog.AuditEntry, n)
	for i := range entries {
		entries[i] = decision(fmt.Sprint("raw.t", i+1))
	}
	must(t, trail.Commit(t.Context(), catalog.Change{}, entries...))
	return trail
}

func TestEachEntryHoldsTheHashOfTheOneBefore(t *testing.T) {
	trail := trailOf(t, 2)
	must(t, trail.Commit(t.Context(), catalog.Change{}, decision("raw.t3")))
	entries, err := trail.List(t.Context(), 0, 0)
	must(t, err)
	if len(entries) != 3 {
		t.Fatalf("%d entries, want 3", len(entries))
	}
	previous := ""
	for _, entry := range slices.Backward(entries) {
		stored := entry.Hash
		entry.Hash = ""
		encoded, err := json.Marshal(entry)
		must(t, err)
		if entry.Object != fmt.Sprint("raw.t", entry.Sequence) || entry.Previous != previous ||
			stored != hash(encoded) {
			t.Errorf("%s with the hash %s does not follow %q", encoded, stored, previous)
		}
		previous = stored
	}
}

func TestListPagesFromTheNewest(t *testing.T) {
	trail := trailOf(t, 11)
	for before, want := range map[int64][]int64{0: {11, 10, 9}, 10: {9, 8, 7}, 3: {2, 1}, 1: nil} {
		entries, err := trail.List(t.Context(), before, 3)
		must(t, err)
		var got []int64
		for _, entry := range entries {
			got = append(got, entry.Sequence)
		}
		if !slices.Equal(got, want) {
			t.Errorf("before %d: %v, want %v", before, got, want)
		}
	}
}

func TestAChangeAndItsEntriesCommitTogether(t *testing.T) {
	trail := trailOf(t, 1)
	table := catalog.DatasetKey("raw.t")
	var create catalog.Change
	create.Expect(table, 0)
	create.PutJSON(table, struct{}{})
	must(t, trail.Commit(t.Context(), create, decision("first")))
	if err := trail.Commit(t.Context(), create, decision("second")); !errors.Is(err, catalog.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
	last, err := trail.Verify(t.Context())
	must(t, err)
	nodes, err := trail.store.Get(t.Context(), table)
	must(t, err)
	if last.Object != "first" || nodes[0].Revision != 1 {
		t.Errorf("the trail ends in %q and the table has revision %d; want first and 1", last.Object, nodes[0].Revision)
	}
}

func TestConcurrentWritersMakeOneChain(t *testing.T) {
	const stores, writersEach, entriesEach = 3, 2, 10
	dir := t.TempDir()
	var trails []*Trail
	for range stores {
		trails = append(trails, openTrail(t, dir))
	}
	var writers sync.WaitGroup
	for writer := range stores * writersEach {
		writers.Go(func() {
			for i := range entriesEach {
				err := trails[writer%stores].Commit(t.Context(), catalog.Change{}, decision(fmt.Sprint(writer, "/", i)))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	last, err := trails[0].Verify(t.Context())
	must(t, err)
	entries, err := trails[0].List(t.Context(), 0, 0)
	must(t, err)
	distinct := map[string]bool{}
	for _, entry := range entries {
		distinct[entry.Object] = true
	}
	if want := stores * writersEach * entriesEach; int(last.Sequence) != want || len(distinct) != want {
		t.Errorf("%d entries, %d of them distinct; want %d", last.Sequence, len(distinct), want)
	}
}
