package storage

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T, dir string) Store {
	t.Helper()
	store, err := Local(filepath.Join(t.TempDir(), dir))
	must(t, err)
	return store
}

func TestFilesAreWrittenOnceListedAndRemoved(t *testing.T) {
	ctx, store := t.Context(), newStore(t, "lake")
	if entries, err := store.List(ctx, store.Root()); err != nil || len(entries) > 0 {
		t.Fatalf("a new store lists %v, %v", entries, err)
	}
	location, content := store.Root()+"/raw/t/data/a", bytes.Repeat([]byte("x"), earlySyncBytes+1)
	must(t, WriteFile(ctx, store, location, content))
	must(t, WriteFile(ctx, store, store.Root()+"/raw/t2/b", nil))
	if err := WriteFile(ctx, store, location, nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("writing a file twice: %v", err)
	}
	if got, err := ReadFile(ctx, store, location); err != nil || !bytes.Equal(got, content) {
		t.Errorf("read %d bytes, %v", len(got), err)
	}
	entries, err := store.List(ctx, store.Root()+"/raw/t")
	if err != nil || len(entries) != 1 || entries[0].Location != location || entries[0].Size != int64(len(content)) ||
		entries[0].Modified.IsZero() {
		t.Errorf("listed %v, %v", entries, err)
	}
	must(t, store.Remove(ctx, location))
	must(t, store.Remove(ctx, location))
	if _, err := store.Open(ctx, location); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a removed file: %v", err)
	}
}

func TestACopiedLakeLeavesTheOriginalAlone(t *testing.T) {
	for _, path := range []string{"/raw/t/data/a", "/raw/lake/data/a", "/lake/lake/data/a"} {
		ctx, original, copied := t.Context(), newStore(t, "lake/shop/.sluice/lake"), newStore(t, "copy/.sluice/lake")
		location := original.Root() + path
		must(t, WriteFile(ctx, original, location, []byte("x")))
		must(t, os.CopyFS(copied.Root(), os.DirFS(original.Root())))
		if got := copied.Locate(location); got != copied.Root()+path {
			t.Errorf("%s is located at %s", path, got)
		}
		must(t, copied.Remove(ctx, location))
		if _, err := copied.Open(ctx, location); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the copy still opens %s: %v", path, err)
		}
		if _, err := os.Stat(location); err != nil {
			t.Errorf("the original lost %s", path)
		}
	}
}

func TestNoLocationLeadsOutOfTheLake(t *testing.T) {
	store := newStore(t, "lake")
	for _, location := range []string{
		"/elsewhere/a", "../a", store.Root() + "/../a", store.Root() + "2/a", "/old/lake/../../a",
	} {
		if got := store.Locate(location); !strings.HasPrefix(got, store.Root()+"/") {
			t.Errorf("%s is located at %s", location, got)
		}
	}
}

func TestASyncGroupReportsAFolderThatItCannotSync(t *testing.T) {
	root := filepath.Join(t.TempDir(), "lake")
	store, err := Local(root)
	must(t, err)
	group := NewSyncGroup()
	for _, name := range []string{"t/data/a", "t/metadata/b"} {
		must(t, WriteFile(t.Context(), group.Over(store), root+"/"+name, []byte(name)))
	}
	want := []string{filepath.Dir(root), root, root + "/t", root + "/t/data", root + "/t/metadata"}
	if got := slices.Sorted(maps.Keys(group.folders)); !slices.Equal(got, want) {
		t.Errorf("the group is to sync %v, want %v", got, want)
	}
	must(t, os.RemoveAll(root+"/t/data"))
	if err := group.Wait(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want the error of the missing folder", err)
	}
}
