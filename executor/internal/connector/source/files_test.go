package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

func TestFind(t *testing.T) {
	dir := folder{
		"b.csv":         "",
		"a1.csv":        "",
		"a[1].csv":      "",
		"._b.csv":       "",
		"d/e/c.csv":     "",
		"f.csv/x":       "",
		".sluice/t.csv": "",
	}.write(t)
	must(t, os.Symlink(".sluice/t.csv", filepath.Join(dir, "link.csv")))
	for pattern, want := range map[string]string{
		"./b.csv":                   "b.csv",
		filepath.Join(dir, "b.csv"): "b.csv",
		"a[1].csv":                  "a[1].csv",
		"a[0-9].csv":                "a1.csv",
		"**/*.csv":                  "a1.csv a[1].csv b.csv d/e/c.csv",
		"d/../{b,b}.csv":            "b.csv",
	} {
		files, err := Find(dir, pattern)
		must(t, err)
		var names []string
		for _, f := range files {
			names = append(names, f.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("Find(%q) = %s, want %s", pattern, got, want)
		}
	}
	for pattern, want := range map[string]string{
		"none.csv":      "does not exist",
		"*.json":        "no file matches",
		"none/*.csv":    "no file matches",
		"d":             "is a folder",
		"a[":            "valid glob",
		".sluice/t.csv": "inside .sluice", "link.csv": "inside .sluice", ".sluice/*": "no file matches",
	} {
		if _, err := Find(dir, pattern); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("Find(%q) gave %v, want %q", pattern, err, want)
		}
	}
}

func TestStampNoticesAReplacementOfTheSameSizeAndTime(t *testing.T) {
	dir := folder{"a.csv": "1", "b.csv": "2"}.write(t)
	stamp := func() string {
		files, err := Find(dir, "a.csv")
		must(t, err)
		return files[0].Stamp
	}
	before := stamp()
	if stamp() != before {
		t.Error("the stamp of an untouched file changed")
	}
	a, b := filepath.Join(dir, "a.csv"), filepath.Join(dir, "b.csv")
	info, err := os.Stat(a)
	must(t, err)
	must(t, errors.Join(os.Chtimes(b, info.ModTime(), info.ModTime()), os.Rename(b, a)))
	if stamp() == before {
		t.Error("the stamp of a replaced file stayed")
	}
}

func TestHash(t *testing.T) {
	path := folder{"a": "abcdef"}.find(t)[0].Path
	for limit, content := range map[int64]string{-1: "abcdef", 0: "", 3: "abc", 99: "abcdef"} {
		if got, err := Hash(t.Context(), path, limit); err != nil ||
			got != fmt.Sprintf("%x", sha256.Sum256([]byte(content))) {
			t.Errorf("Hash with limit %d = %s, %v", limit, got, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Hash(ctx, path, -1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancellation", err)
	}
}

func TestAGlobLeavesOutAJobsOwnFiles(t *testing.T) {
	dir := folder{
		"job/d=1/part-0.csv":              "",
		"job/_d=2/part-0.csv":             "",
		"job/_SUCCESS":                    "",
		"job/_temporary/0/d=1/part-0.csv": "",
		"job/_scratch/part-1.csv":         "",
		"job/.spark-staging-1/part-2.csv": "",
		"job/d=1/part-3.csv._COPYING_":    "",
		"mine/_2024.csv":                  "",
		"mine/_old/a.csv":                 "",
		"mine/~$b.xlsx":                   "",
		"mine/c.csv.tmp":                  "",
		"mine/_tmp/d.csv":                 "",
		"_temporary/e.csv":                "",
	}.write(t)
	for pattern, want := range map[string]string{
		"job/**":                  "job/_d=2/part-0.csv job/d=1/part-0.csv",
		"job/_temporary/**/*.csv": "job/_temporary/0/d=1/part-0.csv",
		"job/_s*/*.csv":           "job/_scratch/part-1.csv",
		"mine/**":                 "mine/_2024.csv mine/_old/a.csv",
		"mine/*.tmp":              "mine/c.csv.tmp",
		"_temporary/e.csv":        "_temporary/e.csv",
		"*/e.csv":                 "",
	} {
		files, err := Find(dir, pattern)
		must(t, err)
		kept, notes, err := WithoutJobFiles(pattern, files)
		var names []string
		for _, f := range kept {
			names = append(names, f.Name)
		}
		if got := strings.Join(names, " "); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %s (%v), want %s", pattern, got, err, want)
		}
		if withDialect := len(notes) > 0; err == nil && withDialect != (len(kept) < len(files)) {
			t.Errorf("%s has the notes %q", pattern, notes)
		}
	}
}

func TestFoldersGiveColumns(t *testing.T) {
	on := withDialect(dialect.Dialect{HivePartitioning: new(true)})
	const schema, rows = "a BIGINT, dt DATE, at VARCHAR", `[1,"2024-01-31","x:y"] [1,"2024-02-01",null] [1,null,"007"]`
	for extension, content := range map[string]string{
		"csv":     "a\n1",
		"tsv":     "Monthly report\n\na\n1\n",
		"json":    `{"a":1}`,
		"jsonl":   encoded(t, "utf-16le", "\ufeff"+`{"a":1}`),
		"parquet": parquet(t, "SELECT 1::BIGINT a"),
	} {
		t.Run(extension, func(t *testing.T) {
			files := folder{
				"dt=2024-01-31/at=x%3Ay/t." + extension: content, "dt=2024-02-01/t." + extension: content,
				"dt=__HIVE_DEFAULT_PARTITION__/at=007/t." + extension: content,
			}.find(t)
			wantLoad(t, files, on, outcome{schema: schema, rows: rows})
			wantLoad(
				t,
				files,
				Options{},
				outcome{
					schema: "a BIGINT",
					rows:   "[1] [1] [1]",
					note:   `"dt", which is left out; set ` + "`hive_partitioning`",
				},
			)
		})
	}
	for name, content := range map[string]string{
		"t.csv": "file_index\n7", "t.tsv": "Monthly report\n\nfile_index\n7", "t.json": `{"file_index":7}`,
		"t.jsonl":   encoded(t, "utf-16le", "\ufeff"+`{"file_index":7}`),
		"t.parquet": parquet(t, "SELECT 7::BIGINT file_index"),
	} {
		files := folder{"n=1/" + name: content, "n=2/a" + name: content, "n=2/b" + name: content}.find(t)
		wantLoad(t, files, on, outcome{schema: "file_index BIGINT, n BIGINT", rows: "[7,1] [7,2] [7,2]"})
	}
	files := folder{"a=2/b=3/t.csv": "a\n1"}.find(t)
	wantLoad(t, files, on, outcome{schema: "a BIGINT, b BIGINT", rows: "[1,3]", note: `has the column "a" already`})
	wantLoad(
		t,
		files,
		withDialect(dialect.Dialect{HivePartitioning: new(false)}),
		outcome{schema: "a BIGINT", rows: "[1]", note: noNote},
	)
}
