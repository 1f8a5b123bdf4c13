package engine

import (
	"bytes"
	"encoding/hex"
	"os"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

func TestWriteBoundsFilesAndKeepsOrder(t *testing.T) {
	const sql = "SELECT i, [i % 3] AS l, 'v' || i % 5 AS v FROM range(400000) t(i) ORDER BY i DESC"
	eachWayToRead(t, func(t *testing.T, store storage.Store) {
		input, _ := writeTable(t, store, sql, tables.Options{FileBytes: 700_000})
		if len(input.Files) != 2 {
			t.Fatalf("files %v, want two of two row groups", input.Files)
		}
		s := newSession(t, Options{Inputs: []Input{input}})
		wantRows(
			t,
			s,
			"SELECT count(*), count_if(i + n <> 400000 OR l <> [i % 3] OR v <> 'v' || i % 5) FROM (SELECT *, "+
				"row_number() OVER () n FROM raw.t)",
			"[[400000,0]]",
		)
	})
}

func TestWriteCompressesTheColumnsThatGainFromIt(t *testing.T) {
	const sql = "SELECT i, sha256(i::VARCHAR) AS random, repeat('parcel ', 9) || i AS note FROM range(50000) t(i)"
	eachWayToRead(t, func(t *testing.T, store storage.Store) {
		input, _ := writeTable(t, store, sql, tables.Options{})
		const randomBytes, noteBytes = 50000 * (4 + 64), 50000 * 70
		if size := input.Files[0].Size; size < randomBytes || size > randomBytes+noteBytes/4 {
			t.Errorf("the file has %d bytes, want the random texts as they are and the notes compressed", size)
		}
		s := newSession(t, Options{Inputs: []Input{input}})
		wantRows(t, s, "SELECT count(*) FROM (FROM raw.t INTERSECT "+sql+")", "[[50000]]")
	})
}

func TestWriteOfFewRows(t *testing.T) {
	store := openStore(t)
	for _, count := range []string{"0", "1", "2", "9", "2049", "122880", "122881"} {
		input, _ := writeTable(t, store, "FROM range("+count+")", tables.Options{FileBytes: 1})
		wantRows(
			t,
			newSession(t, Options{Inputs: []Input{input}}),
			"SELECT count(DISTINCT range) FROM raw.t",
			"[["+count+"]]",
		)
	}
}

func TestASealedTableHasNothingInClear(t *testing.T) {
	store := sealedStore(t)
	writeTable(t, store, "SELECT 'ann@example.org' AS email", tables.Options{})
	entries, err := store.List(t.Context(), store.Root())
	must(t, err)
	if len(entries) != 4 {
		t.Errorf("files %v, want data, manifest, manifest list and metadata", entries)
	}
	for _, entry := range entries {
		content, err := os.ReadFile(entry.Location)
		must(t, err)
		if !bytes.HasPrefix(content, []byte("age-encryption.org/v1\n")) ||
			bytes.Contains(content, []byte("ann@example")) {
			t.Errorf("%s is not sealed", entry.Location)
		}
	}
}

func TestAFailedWriteLeavesNothingOnceDiscarded(t *testing.T) {
	const sql = "SELECT if(i < 900000, i, error('late')) AS i FROM range(1000000) t(i)"
	store, s := openStore(t), newSession(t, Options{})
	draft, _ := beginFor(t, s, store, sql, tables.Options{FileBytes: 1})
	_, err := s.Write(t.Context(), sql, draft)
	wantError(t, err, fault.Data, "late")
	_, err = s.Write(t.Context(), "SELECT 1, 2", draft)
	wantError(t, err, fault.Failed, "2 columns")
	must(t, draft.Discard(t.Context()))
	if entries, err := store.List(t.Context(), store.Root()); err != nil || len(entries) > 0 {
		t.Errorf("left %v, %v", entries, err)
	}
}

func TestWriteReportsAStoreThatFails(t *testing.T) {
	const sql = "FROM range(1000000000000)"
	store, s := openStore(t), newSession(t, Options{})
	must(t, storage.WriteFile(t.Context(), store, store.Root()+"/raw", nil))
	draft, _ := beginFor(t, s, store, sql, tables.Options{})
	_, err := s.Write(t.Context(), sql, draft)
	wantError(t, err, fault.Failed, "writing a data file", "not a directory")
}

func TestBoundsSpanRowGroups(t *testing.T) {
	input, _ := writeTable(
		t,
		openStore(t),
		`SELECT (i - 129)::INT a, ((i - 129) / 100)::DECIMAL(9,2) b, (i - 128)::HUGEINT c,
		if(i > 130000, 'k' || i % 7, NULL) d, i::DOUBLE e, repeat('x', 300) f, NULL::INT g FROM range(200000) t(i)`,
		tables.Options{Statistics: true},
	)
	file := input.Files[0]
	for id, want := range map[int]string{
		1: "7fffffff be0c0300",
		2: "ff7f 030cbe",
		3: "80 030cbf",
		4: "6b30 6b36",
		5: "0000000000000080 00000000f8690841",
		6: " ",
		7: " ",
	} {
		got := hex.EncodeToString(file.LowerBounds[id]) + " " + hex.EncodeToString(file.UpperBounds[id])
		if got != want {
			t.Errorf("bounds of field %d are %q, want %q", id, got, want)
		}
	}
	if nulls := file.NullCounts; nulls[1] != 0 || nulls[4] != 130001 || nulls[7] != 200000 {
		t.Errorf("null counts %v", nulls)
	}
}

func TestADamagedInputIsAClearError(t *testing.T) {
	damages := map[string]func(string) error{
		"missing":   os.Remove,
		"cut short": func(path string) error { return os.Truncate(path, 100) },
		"overwritten": func(path string) error {
			info, err := os.Stat(path)
			if err != nil {
				return err
			}
			return os.WriteFile(path, make([]byte, info.Size()), 0o600)
		},
	}
	eachWayToRead(t, func(t *testing.T, store storage.Store) {
		for name, damage := range damages {
			input, _ := writeTable(t, store, "FROM range(130000)", tables.Options{FileBytes: 1})
			last := input.Files[len(input.Files)-1].Location
			must(t, damage(last))
			t.Run(name, func(t *testing.T) {
				s, err := Open(t.Context(), Options{Inputs: []Input{input}})
				if err == nil {
					_, err = s.Ints(t.Context(), "SELECT sum(range) FROM raw.t")
					must(t, s.Close())
				}
				wantError(t, err, fault.Failed, last, "raw.t", "missing or damaged", "backup")
			})
		}
	})
}
