package audit

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// memoryFiles keeps archives by their names. It calls onWrite, if set, after it has taken one.
type memoryFiles struct {
	files   map[string][]byte
	onWrite func() error
}

func (m *memoryFiles) Write(_ context.Context, name string, content []byte) error {
	m.files[name] = content
	if then := m.onWrite; then != nil {
		m.onWrite = nil
		return then()
	}
	return nil
}

func (m *memoryFiles) Read(_ context.Context, name string) ([]byte, error) {
	if content, exists := m.files[name]; exists {
		return content, nil
	}
	return nil, fs.ErrNotExist
}

func (m *memoryFiles) Remove(_ context.Context, name string) error {
	delete(m.files, name)
	return nil
}

func (m *memoryFiles) Names(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(m.files)), nil
}

func (*memoryFiles) Locate(name string) string { return name }

var firstDay = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// dailyTrail returns a trail with one entry for each of some days from firstDay on.
func dailyTrail(t *testing.T, dir string, days int) (*Trail, *memoryFiles) {
	t.Helper()
	trail := openTrail(t, dir)
	files := &memoryFiles{files: map[string][]byte{}}
	trail.Files = files
	entries := make([]catalog.AuditEntry, days)
	for i := range entries {
		entries[i] = decision("raw.t")
		entries[i].Time = firstDay.AddDate(0, 0, i)
	}
	must(t, trail.Commit(t.Context(), catalog.Change{}, entries...))
	return trail, files
}

func archiveDays(t *testing.T, trail *Trail, days int) []Archive {
	t.Helper()
	made, err := trail.ArchiveBefore(t.Context(), firstDay.AddDate(0, 0, days), decision("the audit trail"))
	must(t, err)
	return made
}

// wantWhole checks that a trail verifies, and lists each of its entries once, whatever the size of the pages.
func wantWhole(t *testing.T, trail *Trail, entries int64, limits ...int) {
	t.Helper()
	last, err := trail.Verify(t.Context())
	if err != nil || last.Sequence != entries {
		t.Fatalf("verified %d of %d entries: %v", last.Sequence, entries, err)
	}
	for _, limit := range limits {
		next := entries
		for before := int64(0); next > 0; before = next + 1 {
			page, err := trail.List(t.Context(), before, limit)
			must(t, err)
			if len(page) == 0 || limit > 0 && int64(len(page)) != min(int64(limit), next) {
				t.Fatalf("a page of %d before %d has %d entries", limit, before, len(page))
			}
			for _, e := range page {
				if e.Sequence != next {
					t.Fatalf("entry %d is listed in the place of %d", e.Sequence, next)
				}
				next--
			}
		}
	}
}

func TestArchivedEntriesStayReadableAndVerifiable(t *testing.T) {
	trail, _ := dailyTrail(t, t.TempDir(), 20)
	before, err := trail.List(t.Context(), 4, 1)
	must(t, err)
	first, second := archiveDays(t, trail, 5), archiveDays(t, trail, 12)
	if first[0].Last != 5 || second[0].First != 6 || second[0].Last != 12 || len(archiveDays(t, trail, 12)) > 0 {
		t.Errorf("the archives are %+v and %+v", first, second)
	}
	wantWhole(t, trail, 22, 0, 1, 3, 10, 100)
	_, err = trail.Verify(t.Context(), before[0].Hash)
	must(t, err)
	size, err := trail.Size(t.Context())
	if err != nil || size.Entries != 10 || size.ArchivedEntries != 12 || size.Archives != 2 {
		t.Errorf("the size is %+v: %v", size, err)
	}
}

func TestVerifyFindsDamageToArchives(t *testing.T) {
	forget := func(trail *Trail, keys ...catalog.Key) {
		must(t, trail.store.Commit(t.Context(), catalog.Change{Delete: keys}))
	}
	for want, damage := range map[string]func(trail *Trail, files map[string][]byte, a, b Archive){
		"is missing": func(_ *Trail, files map[string][]byte, a, _ Archive) { delete(files, a.File) },
		"1 to 5": func(_ *Trail, files map[string][]byte, a, b Archive) {
			files[a.File], files[b.File] = files[b.File], files[a.File]
		},
		"is not the file":      func(_ *Trail, files map[string][]byte, _, b Archive) { files[b.File] = files[b.File][:40] },
		"broken after entry 5": func(trail *Trail, _ map[string][]byte, _, b Archive) { forget(trail, archiveKey(b.First)) },
		"cut short":            func(trail *Trail, _ map[string][]byte, _, _ Archive) { forget(trail, key(11), key(12), key(13)) },
		// Whoever can write to the catalog too can make its description fit the edited file.
		"entry 1 was edited": func(trail *Trail, _ map[string][]byte, a, _ Archive) {
			nodes, err := trail.read(t.Context(), a)
			must(t, err)
			for i, n := range nodes {
				nodes[i].Body = bytes.Replace(bytes.TrimSpace(n.Body), []byte("ana"), []byte("kim"), 1)
			}
			must(t, trail.write(t.Context(), &a, nodes))
			var change catalog.Change
			change.PutJSON(archiveKey(a.First), a)
			must(t, trail.store.Commit(t.Context(), change))
		},
	} {
		trail, files := dailyTrail(t, t.TempDir(), 11)
		damage(trail, files.files, archiveDays(t, trail, 5)[0], archiveDays(t, trail, 10)[0])
		// Verifying is itself recorded first, which must not mend the trail.
		_, before := trail.Verify(t.Context())
		must(t, trail.Commit(t.Context(), catalog.Change{}, decision("")))
		_, after := trail.Verify(t.Context())
		if before == nil || after == nil || !strings.Contains(before.Error(), want) {
			t.Errorf("want %q, got %v, and then %v", want, before, after)
		}
	}
}

func TestABrokenTrailIsNotArchived(t *testing.T) {
	trail, files := dailyTrail(t, t.TempDir(), 5)
	must(t, trail.store.Commit(t.Context(), catalog.Change{Delete: []catalog.Key{key(2)}}))
	_, err := trail.ArchiveBefore(t.Context(), time.Now(), decision(""))
	if _, isBroken := errors.AsType[BrokenError](err); !isBroken || len(files.files) > 0 {
		t.Errorf("%v, with %d files", err, len(files.files))
	}
}

func TestAnInterruptedOrOvertakenArchivingLosesAndDoublesNothing(t *testing.T) {
	dir := t.TempDir()
	trail, files := dailyTrail(t, dir, 10)
	files.onWrite = func() error { return errors.New("killed") }
	if _, err := trail.ArchiveBefore(t.Context(), firstDay.AddDate(0, 0, 3), decision("")); err == nil {
		t.Error("the failure was not reported")
	}
	wantWhole(t, trail, 10, 0)

	other := openTrail(t, dir)
	other.Files = files
	files.onWrite = func() error {
		archiveDays(t, other, 4)
		return nil
	}
	if made := archiveDays(t, trail, 8); len(made) != 1 || made[0].First != 5 || len(files.files) != 2 {
		t.Errorf("the archives are %+v, in %d files", made, len(files.files))
	}
	wantWhole(t, trail, 12, 0)
}

// slowStore calls a function before its first commit, when the writer has read the trail's end.
type slowStore struct {
	catalog.Store
	meanwhile func()
}

func (s *slowStore) Commit(ctx context.Context, change catalog.Change) error {
	if meanwhile := s.meanwhile; meanwhile != nil {
		s.meanwhile = nil
		meanwhile()
	}
	return s.Store.Commit(ctx, change)
}

func TestASlowWriterDoesNotTakeTheNumberOfAnArchivedEntry(t *testing.T) {
	for _, days := range []int{0, 3} {
		trail, _ := dailyTrail(t, t.TempDir(), days)
		slow := New(&slowStore{trail.store, func() {
			must(t, trail.Commit(t.Context(), catalog.Change{}, decision("a"), decision("b")))
			archiveDays(t, trail, 10)
		}})
		must(t, slow.Commit(t.Context(), catalog.Change{}, decision("late")))
		wantWhole(t, trail, int64(days)+4, 0)
	}
}

func TestArchivingKeepsTheCatalogsFileFromGrowing(t *testing.T) {
	dir := t.TempDir()
	var sizes []int64
	files := &memoryFiles{files: map[string][]byte{}}
	for round := range 3 {
		t.Run("a quarter", func(t *testing.T) {
			trail, _ := dailyTrail(t, dir, maxArchived+100)
			trail.Files = files
			made, err := trail.ArchiveBefore(t.Context(), time.Now().AddDate(100, 0, 0), decision(""))
			if err != nil || len(made) != 2 {
				t.Fatalf("round %d made %d archives: %v", round, len(made), err)
			}
		})
		closed, err := os.Stat(filepath.Join(dir, "catalog.db"))
		must(t, err)
		sizes = append(sizes, closed.Size())
	}
	if sizes[2] > sizes[0]*105/100 {
		t.Errorf("the file has had the sizes %v", sizes)
	}
}
