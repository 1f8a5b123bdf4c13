package executor_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// elsewhere returns a folder with the workload's definition and source files, and no lake yet.
func (w *workload) elsewhere(settings string) *workload {
	p := &project{t: w.t, dir: w.t.TempDir(), keyFile: w.keyFile}
	p.write("sluice.yaml", "version: 1\n"+settings+workloadSteps)
	must(w.t, os.CopyFS(filepath.Join(p.dir, "in"), os.DirFS(filepath.Join(w.dir, "in"))))
	return &workload{p, w.batches, append([]int{}, w.acknowledged...), map[string]int{}}
}

// restore opens the project if it succeeds. The injector may be nil.
func (p *project) restore(backup string, faults *injector) error {
	opened, err := executor.Open(p.t.Context(), executor.Options{Dir: p.dir, Importing: true})
	must(p.t, err)
	if faults != nil {
		opened = faults.into(opened)
	}
	_, err = opened.RestoreBackup(p.t.Context(), owner, backup)
	if must(p.t, opened.Close()); err == nil {
		p.reopen()
	}
	return err
}

func (p *project) backUp() (path string, content []byte) {
	p.t.Helper()
	path = filepath.Join(p.t.TempDir(), "lake.zip")
	_, err := p.Backup(p.t.Context(), owner, path)
	must(p.t, err)
	content, err = os.ReadFile(path)
	must(p.t, err)
	return path, content
}

// overtaken has something happen between a backup's look at the catalog and its first look at a file.
type overtaken struct {
	storage.Store
	meanwhile func()
}

func (o overtaken) Open(ctx context.Context, location string) (storage.File, error) {
	o.meanwhile()
	return o.Store.Open(ctx, location)
}

func (w *workload) backUpWhile(meanwhile func()) string {
	slow := w.Intercept(
		func(s storage.Store) storage.Store { return overtaken{s, sync.OnceFunc(meanwhile)} },
		func(s catalog.Store) catalog.Store { return s },
	)
	path, _ := (&project{Project: slow, t: w.t}).backUp()
	return path
}

func TestABackupOfALiveLakeHasOneState(t *testing.T) {
	w := newWorkload(t, "")
	w.addBatch(w.Project)
	copied := w.elsewhere("")
	backup := w.backUpWhile(func() {
		w.run("ok ok ok ok unchanged ok")
		w.maintain()
	})
	if m := w.maintain(); m.Orphans > 0 {
		t.Errorf("the backup has left %d obsolete files", m.Orphans)
	}
	w.wantVerified()
	must(t, os.RemoveAll(filepath.Join(w.dir, ".sluice", "lake")))
	must(t, copied.restore(backup, nil))
	copied.wantRows("select (from raw.people select count(*)), (from delivery.people select count(*))", "20 20")
	copied.wantVerified()
	if copied.wantRecovery(); !fullSize() {
		return
	}

	// An erasure waits for no backup, which starts over.
	backup = copied.backUpWhile(func() { copied.erase("person", "10") })
	later := copied.elsewhere("")
	must(t, later.restore(backup, nil))
	later.wantRows("select min(id) from raw.people", "11")
}

func TestOnlyAWholeBackupIsRestoredAndOnlyIntoAnEmptyLake(t *testing.T) {
	w := newWorkload(t, "encryption: storage\n")
	backup, content := w.backUp()
	key, err := os.ReadFile(w.keyFile)
	must(t, err)
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	must(t, err)
	var newer bytes.Buffer
	rewritten := zip.NewWriter(&newer)
	for _, f := range archive.File {
		in, err := f.Open()
		must(t, err)
		text, err := io.ReadAll(in)
		must(t, err)
		if bytes.Contains(text, []byte(secretName)) || bytes.Contains(text, bytes.TrimSpace(key)[len(key)-40:]) ||
			strings.HasPrefix(f.Name, "lake/protected/") != bytes.HasPrefix(text, []byte("age-encryption")) {
			t.Errorf("%s has the master key, or is not sealed as it should be", f.Name)
		}
		out, err := rewritten.Create(f.Name)
		must(t, err)
		_, err = out.Write(
			bytes.Replace(text, []byte(`"sluice-backup","version":1`), []byte(`"sluice-backup","version":2`), 1),
		)
		must(t, err)
	}
	must(t, rewritten.Close())

	copied := w.elsewhere("encryption: storage\n")
	flipped := bytes.Clone(content)
	flipped[bytes.Index(content, []byte("PAR1"))+9] ^= 1
	for want, bad := range map[string][]byte{"cut off": content[:len(content)-30], "checksum": flipped, "upgrade Sluice": newer.Bytes(), "no backup": nil} {
		copied.write("bad.zip", string(bad))
		wantIn(t, fmt.Sprint(copied.restore(filepath.Join(copied.dir, "bad.zip"), nil)), want)
	}
	if files := copied.files("lake"); len(files) > 0 {
		t.Errorf("a refused backup has left %d files", len(files))
	}
	wantIn(t, fmt.Sprint(w.restore(backup, nil)), "not empty")
	wantIn(t, fmt.Sprint(w.elsewhere("").restore(backup, nil)), "encryption: storage")

	wantIn(t, fmt.Sprint(copied.restore(backup, &injector{strike: func(number int, _ string) error {
		if number < 30 {
			return nil
		}
		return syscall.ENOSPC
	}})), "no space left")
	_, err = executor.Open(t.Context(), executor.Options{Dir: copied.dir})
	wantIn(t, fmt.Sprint(err), "interrupted")
	must(t, copied.restore(backup, nil))
	copied.wantVerified()
	copied.wantRows("select count(*), min(name) from raw.people", "20 "+secretName)
}
