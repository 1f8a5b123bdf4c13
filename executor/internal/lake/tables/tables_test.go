package tables

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// history plays the catalog for one table.
type history struct {
	*testing.T
	store   storage.Store
	current Version
}

func newHistory(t *testing.T) *history {
	store, err := storage.Local(filepath.Join(t.TempDir(), "lake"))
	must(t, err)
	return &history{T: t, store: store}
}

func columns(definitions ...string) (columns []catalog.Column) {
	for _, definition := range definitions {
		name, duckType, _ := strings.Cut(definition, " ")
		columns = append(columns, catalog.Column{Name: name, Type: duckType})
	}
	return columns
}

func (h *history) begin(o Options) (*Draft, error) {
	o.Dir, o.Base = "raw/t", h.current.MetadataLocation
	if o.Columns == nil {
		o.Columns = columns("id INTEGER")
	}
	return Begin(h.Context(), h.store, o)
}

// write makes one file for each row count. Nothing here reads their content.
func (h *history) write(draft *Draft, rowCounts ...int64) (files []DataFile) {
	h.Helper()
	for _, rows := range rowCounts {
		file := DataFile{
			Location:    draft.newLocation("data/%s.parquet"),
			Rows:        rows,
			Size:        1,
			LowerBounds: map[int][]byte{1: {1, 0, 0, 0}},
		}
		must(h.T, storage.WriteFile(h.Context(), h.store, file.Location, []byte("x")))
		files = append(files, file)
	}
	return files
}

func (h *history) finish(o Options, rowCounts ...int64) (*Draft, Version) {
	h.Helper()
	draft, err := h.begin(o)
	must(h.T, err)
	version, err := draft.Finish(h.Context(), h.write(draft, rowCounts...))
	must(h.T, err)
	return draft, version
}

func (h *history) commit(o Options, rowCounts ...int64) *Draft {
	h.Helper()
	draft, version := h.finish(o, rowCounts...)
	for _, location := range version.Obsolete {
		must(h.T, os.Remove(location))
	}
	h.current = version
	h.wantNoStrayFiles()
	return draft
}

func (h *history) wantNoStrayFiles() {
	h.Helper()
	referenced, err := AllFiles(h.Context(), h.store, h.current.MetadataLocation)
	must(h.T, err)
	entries, err := h.store.List(h.Context(), h.store.Root())
	must(h.T, err)
	if !slices.EqualFunc(
		entries,
		referenced,
		func(e storage.Entry, location string) bool { return e.Location == location },
	) {
		h.Fatalf("stored %v\nreferenced %v", entries, referenced)
	}
}

func (h *history) wantFiles(rowCounts ...int64) []DataFile {
	h.Helper()
	files, err := Files(h.Context(), h.store, h.current.MetadataLocation)
	must(h.T, err)
	var total int64
	for _, rows := range rowCounts {
		total += rows
	}
	if h.current.Rows != total ||
		!slices.EqualFunc(files, rowCounts, func(f DataFile, rows int64) bool { return f.Rows == rows }) {
		h.Errorf("%d rows in %v, want %v", h.current.Rows, files, rowCounts)
	}
	return files
}

func TestAppendsKeepTheirOrderThroughMergesAndExpiry(t *testing.T) {
	h := newHistory(t)
	var want []int64
	for rows := range int64(maxManifests + 5) {
		h.commit(Options{Append: true, Keep: 3}, rows+1, 1)
		want = append(want, rows+1, 1)
	}
	h.commit(Options{Append: true, Keep: 3})
	h.wantFiles(want...)
	metadata, err := readMetadata(t.Context(), h.store, h.current.MetadataLocation)
	must(t, err)
	manifests, err := readManifestList(t.Context(), h.store, *metadata.CurrentSnapshot())
	if err != nil || len(manifests) > maxManifests || len(metadata.Snapshots()) != 3 {
		t.Errorf("%d manifests, %d snapshots, %v", len(manifests), len(metadata.Snapshots()), err)
	}
}

func TestMergingManifestsLeavesALargeOneAlone(t *testing.T) {
	h := newHistory(t)
	manifests := func() []iceberg.ManifestFile {
		metadata, err := readMetadata(t.Context(), h.store, h.current.MetadataLocation)
		must(t, err)
		listed, err := readManifestList(t.Context(), h.store, *metadata.CurrentSnapshot())
		must(t, err)
		return listed
	}
	want := slices.Repeat([]int64{100}, maxManifests)
	h.commit(Options{}, want...)
	large := manifests()[0].FilePath()
	for rows := range int64(maxManifests) {
		h.commit(Options{Append: true, Keep: 2}, rows+1)
		want = append(want, rows+1)
	}
	h.wantFiles(want...)
	if merged := manifests(); len(merged) != 2 || merged[0].FilePath() != large {
		t.Errorf("the manifests are %v", merged)
	}
}

func TestOverwriteKeepsHistoryAndTheIdsOfUnchangedColumns(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{Columns: columns("a INTEGER", "b DATE[]", "c DATE")}, 1)
	first := h.current
	draft := h.commit(Options{Columns: columns("B DATE[]", "a BIGINT", "d DATE")}, 2)
	h.wantFiles(2)
	var ids []int
	for _, field := range draft.Schema().Fields() {
		ids = append(ids, field.ID)
	}
	if !slices.Equal(ids, []int{2, 5, 6}) {
		t.Errorf("field ids %v", ids)
	}
	h.commit(Options{})
	h.wantFiles()
	h.current = first
	h.wantFiles(1)
}

func TestKeepingOneVersionLeavesNoTraceOfEarlierOnes(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{Columns: columns("former DATE")}, 1)
	h.commit(Options{Columns: columns("former DATE"), Append: true}, 2)
	h.commit(Options{Keep: 1}, 3)
	files, err := AllFiles(t.Context(), h.store, h.current.MetadataLocation)
	must(t, err)
	metadata, err := os.ReadFile(h.current.MetadataLocation)
	must(t, err)
	if len(files) != 4 || bytes.Contains(metadata, []byte("former")) ||
		bytes.Count(metadata, []byte(`"timestamp-ms"`)) != 2 {
		t.Errorf("files %v, metadata %s", files, metadata)
	}
}

// replace commits a version of some files of the last one, and a new one for each row count.
func (h *history) replace(o Options, kept []DataFile, rowCounts ...int64) {
	h.Helper()
	draft, err := h.begin(o)
	must(h.T, err)
	h.current, err = draft.Finish(h.Context(), append(kept, h.write(draft, rowCounts...)...))
	must(h.T, err)
	for _, location := range h.current.Obsolete {
		must(h.T, os.Remove(location))
	}
	h.wantNoStrayFiles()
}

// wantChanges reads each snapshot as another engine does. A change is its operation, and the rows of each file that it
// adds or deletes.
func (h *history) wantChanges(want ...string) {
	h.Helper()
	metadata, err := readMetadata(h.Context(), h.store, h.current.MetadataLocation)
	must(h.T, err)
	var got []string
	for _, snapshot := range metadata.Snapshots() {
		manifests, err := readManifestList(h.Context(), h.store, snapshot)
		must(h.T, err)
		change := string(snapshot.Summary.Operation)
		var added, deleted int64
		for _, manifest := range manifests {
			entries, err := readManifest(h.Context(), h.store, manifest)
			must(h.T, err)
			for _, entry := range entries {
				own, rows := entry.SnapshotID() == snapshot.SnapshotID, entry.DataFile().Count()
				switch {
				case entry.Status() == iceberg.EntryStatusDELETED:
					change += fmt.Sprint(" -", rows)
					deleted += rows
					if !own || len(entry.DataFile().LowerBoundValues()) > 0 {
						h.Errorf("%s: the deleted file is another snapshot's, or has bounds", change)
					}
				case entry.Status() == iceberg.EntryStatusADDED && own:
					change += fmt.Sprint(" +", rows)
					added += rows
				}
				isNew := own && entry.Status() == iceberg.EntryStatusADDED
				if isNew != (entry.SequenceNum() == snapshot.SequenceNumber) {
					h.Errorf("%s: a file has the sequence number %d", change, entry.SequenceNum())
				}
			}
		}
		summary := snapshot.Summary.Properties
		if summary.GetInt64("added-records", 0) != added || summary.GetInt64("deleted-records", 0) != deleted {
			h.Errorf("%s has the summary %v", change, summary)
		}
		got = append(got, change)
	}
	if !slices.Equal(got, want) {
		h.Errorf("the changes are %q, want %q", got, want)
	}
}

func TestEachSnapshotTellsWhatItChanged(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{Statistics: true}, 1, 2)
	h.replace(Options{Statistics: true}, h.wantFiles(1, 2)[:1], 4)
	h.commit(Options{Append: true}, 5)
	h.replace(Options{}, h.wantFiles(1, 4, 5), 6)
	h.replace(Options{Compaction: true}, h.wantFiles(1, 4, 5, 6)[2:], 5)
	h.commit(Options{}, 7)
	h.commit(Options{})
	h.wantChanges(
		"append +1 +2",
		"overwrite +4 -2",
		"append +5",
		"append +6",
		"replace +5 -1 -4",
		"overwrite +7 -5 -6 -5",
		"delete -7",
	)

	// A DELETED entry keeps no file, and a table of one version has none.
	h.commit(Options{}, 8)
	h.commit(Options{Keep: 2}, 9)
	h.commit(Options{Keep: 2}, 10)
	h.wantChanges("overwrite +9 -8", "overwrite +10 -9")
	h.commit(Options{Keep: 1}, 11)
	h.wantChanges("overwrite +11")
}

func TestARewrittenHistoryTellsItsChangesAndNothingOfWhatWent(t *testing.T) {
	h := newHistory(t)
	var versions []Version
	for _, o := range []Options{{}, {}, {Append: true}, {}} {
		o.Statistics = true
		h.commit(o, int64(10*len(versions)+10), 1)
		versions = append(versions, h.current)
	}
	first, err := Files(t.Context(), h.store, versions[0].MetadataLocation)
	must(t, err)
	third, err := Files(t.Context(), h.store, versions[2].MetadataLocation)
	must(t, err)
	draft, err := h.begin(Options{Append: true, Statistics: true})
	must(t, err)
	replaced := map[string][]DataFile{
		third[0].Location: h.write(draft, 19),
		third[2].Location: h.write(draft, 29),
		third[3].Location: nil,
	}
	rewritten, err := draft.Rewrite(t.Context(), versions[1:], replaced)
	must(t, err)
	h.current = rewritten[2]
	h.wantChanges("overwrite +19 +1", "append +29", "overwrite +40 +1 -19 -1 -29")
	needed, err := AllFiles(t.Context(), h.store, h.current.MetadataLocation)
	must(t, err)
	for _, gone := range append(first, third[0], third[2], third[3]) {
		if slices.Contains(needed, gone.Location) {
			t.Errorf("%s is still needed", gone.Location)
		}
	}
}

func TestBoundsAreRecordedOnlyWithStatistics(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{Statistics: true}, 1)
	h.commit(Options{Append: true}, 2)
	if files := h.wantFiles(1, 2); len(files[0].LowerBounds) != 1 || len(files[1].LowerBounds) != 0 {
		t.Errorf("files %v", files)
	}
}

func TestARememberedListingIsTheOneThatWasWritten(t *testing.T) {
	h := newHistory(t)
	ctx := MemoizeRecent(t.Context())
	for _, o := range []Options{{Statistics: true}, {Append: true}, {}, {Columns: columns("id INTEGER", "v DATE")}} {
		draft, err := h.begin(o)
		must(t, err)
		h.current, err = draft.Finish(ctx, h.write(draft, 2, 1))
		must(t, err)
		stored, err := readListing(t.Context(), h.store, h.current.MetadataLocation)
		must(t, err)
		if !o.Append {
			must(t, os.Rename(h.current.MetadataLocation, h.current.MetadataLocation+".away"))
		}
		remembered, err := readListing(ctx, h.store, h.current.MetadataLocation)
		must(t, err)
		if fmt.Sprint(remembered.files) != fmt.Sprint(stored.files) || !remembered.schema.Equals(stored.schema) {
			t.Errorf("with %+v, the memo has %v, and the files have %v", o, remembered, stored)
		}
		if !o.Append {
			must(t, os.Rename(h.current.MetadataLocation+".away", h.current.MetadataLocation))
		}
	}
}

func TestDiscardingOneOfTwoDraftsSparesTheOther(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{}, 1)
	loser, _ := h.finish(Options{Keep: 1}, 2)
	_, h.current = h.finish(Options{Append: true}, 3)
	must(t, loser.Discard(t.Context()))
	h.wantNoStrayFiles()
	h.wantFiles(1, 3)
}

func TestACopiedTableStandsAlone(t *testing.T) {
	original, copied := newHistory(t), newHistory(t)
	original.commit(Options{}, 1)
	must(t, os.CopyFS(copied.store.Root(), os.DirFS(original.store.Root())))
	copied.current = original.current
	copied.commit(Options{Append: true, Keep: 1}, 2)
	copied.wantFiles(1, 2)
	original.wantNoStrayFiles()

	// Another reader follows the recorded locations as they are.
	metadata, err := readMetadata(t.Context(), copied.store, copied.current.MetadataLocation)
	must(t, err)
	manifests, err := readManifestList(t.Context(), copied.store, *metadata.CurrentSnapshot())
	must(t, err)
	entries, err := readManifests(t.Context(), copied.store, manifests...)
	must(t, err)
	for _, entry := range entries {
		if path := entry.DataFile().FilePath(); !strings.HasPrefix(path, copied.store.Root()) {
			t.Errorf("the copy refers to %s", path)
		}
	}
}

func TestBeginRefusesColumnsThatDoNotFit(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{Columns: columns("a INTEGER", "b DATE")})
	for _, o := range []Options{
		{Columns: columns("a INTEGER", "A DATE")},
		{Columns: columns("b DATE", "a INTEGER"), Append: true},
		{Columns: columns("a BIGINT", "b DATE"), Append: true},
		{Columns: columns("a INTEGER"), Append: true},
	} {
		if _, err := h.begin(o); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%v: %v", o.Columns, err)
		}
	}
}

func TestMetadataThatIsCutShortIsNeverASmallerTable(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{}, 1)
	entries, err := h.store.List(t.Context(), h.store.Root()+"/raw/t/metadata")
	must(t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(entry.Location)
		must(t, err)
		// An Avro file repeats its last 16 bytes after its header, where a cut leaves a valid, empty file.
		for _, size := range []int{0, min(bytes.Index(content, content[len(content)-16:])+16, len(content)-1)} {
			must(t, os.WriteFile(entry.Location, content[:size], 0o600))
			if _, err := Files(t.Context(), h.store, h.current.MetadataLocation); err == nil ||
				!strings.Contains(err.Error(), entry.Location+" is missing or damaged") {
				t.Errorf("%s cut to %d bytes: %v", entry.Location, size, err)
			}
		}
		must(t, os.WriteFile(entry.Location, content, 0o600))
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	h := newHistory(t)
	h.commit(Options{}, 1)
	content, err := os.ReadFile(h.current.MetadataLocation)
	must(t, err)
	must(
		t,
		os.WriteFile(
			h.current.MetadataLocation,
			bytes.Replace(content, []byte(`"format-version":2`), []byte(`"format-version":9`), 1),
			0o600,
		),
	)
	if _, err := h.begin(Options{}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
