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

	"github.com/sluice-data/sluice/internal/fault"
)

func TestFind(t *testing.T) {
	dir := folder{"b.csv": "", "a1.csv": "", "a[1].csv": "", "._b.csv": "", "d/e/c.csv": "", "f.csv/x": "", ".sluice/t.csv": ""}.write(t)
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
		"none.csv": "does not exist", "*.json": "no file matches", "none/*.csv": "no file matches", "d": "is a folder", "a[": "valid glob",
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
		if got, err := Hash(t.Context(), path, limit); err != nil || got != fmt.Sprintf("%x", sha256.Sum256([]byte(content))) {
			t.Errorf("Hash with limit %d = %s, %v", limit, got, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Hash(ctx, path, -1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancellation", err)
	}
}
