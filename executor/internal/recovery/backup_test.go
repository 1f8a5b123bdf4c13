package recovery_test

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
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/executor/internal/recovery"
	"github.com/sluice-data/sluice/executor/internal/runner"
)

// pausingStore calls a function before it opens a file. For a backup, that is after it has read the catalog.
type pausingStore struct {
	storage.Store
	meanwhile func()
}

func (o pausingStore) Open(ctx context.Context, location string) (storage.File, error) {
	o.meanwhile()
	return o.Store.Open(ctx, location)
}

// recoveryOver returns a project's Recovery, with the lake's files and catalog replaced by other stores.
func recoveryOver(project *runner.Runner, files storage.Store, store catalog.Store) *recovery.Recovery {
	l := project.Lake.WithStores(files, store)
	guard := authz.NewGuard(project.Definition, project.Guard.Policy, l.Catalog, l.Trail)
	return &recovery.Recovery{Lake: l, Definition: project.Definition, Guard: guard}
}

// backUpWhile writes a backup, and calls meanwhile once: after the catalog has been read, and before any file is.
func backUpWhile(w *projecttest.Workload, meanwhile func()) (path string) {
	w.T.Helper()
	project := projecttest.RunnerOf(w.T, w.Project.Project)
	files := pausingStore{project.Lake.Files, sync.OnceFunc(meanwhile)}
	path = filepath.Join(w.T.TempDir(), "lake.zip")
	_, err := recoveryOver(project, files, project.Lake.Catalog).Backup(w.T.Context(), projecttest.Owner, path)
	projecttest.Must(w.T, err)
	return path
}

// restoreWithFaults tries to restore a backup into a lake whose stores fail.
func restoreWithFaults(w *projecttest.Workload, backup string, faults *projecttest.Faults) error {
	w.T.Helper()
	opened, err := executor.Open(w.T.Context(), executor.Options{Dir: w.Dir, Importing: true})
	projecttest.Must(w.T, err)
	project := projecttest.RunnerOf(w.T, opened)
	faulty := recoveryOver(project, faults.Files(project.Lake.Files), faults.Catalog(project.Lake.Catalog))
	_, err = faulty.Restore(w.T.Context(), projecttest.Owner, backup)
	projecttest.Must(w.T, opened.Close())
	return err
}

func TestABackupOfALiveLakeHasOneState(t *testing.T) {
	w := projecttest.NewWorkload(t, "")
	w.AddBatch()
	copied := w.CopyWithoutLake("")
	backup := backUpWhile(w, func() {
		w.WantRun("ok ok ok ok unchanged ok")
		w.Maintain()
	})
	if m := w.Maintain(); m.Orphans > 0 {
		t.Errorf("the backup has left %d obsolete files", m.Orphans)
	}
	w.WantVerified()
	projecttest.Must(t, os.RemoveAll(filepath.Join(w.Dir, ".sluice", "lake")))
	projecttest.Must(t, copied.RestoreFrom(backup))
	copied.WantRows("select (from raw.people select count(*)), (from delivery.people select count(*))", "20 20")
	copied.WantVerified()
	copied.WantRecovery()
	if !projecttest.FullSize() {
		return
	}

	// An erasure waits for no backup, which starts over.
	backup = backUpWhile(copied, func() { copied.Erase("person", "10") })
	later := copied.CopyWithoutLake("")
	projecttest.Must(t, later.RestoreFrom(backup))
	later.WantRows("select min(id) from raw.people", "11")
}

func TestOnlyAWholeBackupIsRestoredAndOnlyIntoAnEmptyLake(t *testing.T) {
	w := projecttest.NewWorkload(t, "encryption: storage\n")
	backup, content := w.MustBackUp()
	key, err := os.ReadFile(w.KeyFile)
	projecttest.Must(t, err)
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	projecttest.Must(t, err)
	var newer bytes.Buffer
	rewritten := zip.NewWriter(&newer)
	for _, f := range archive.File {
		in, err := f.Open()
		projecttest.Must(t, err)
		text, err := io.ReadAll(in)
		projecttest.Must(t, err)
		if bytes.Contains(text, []byte(projecttest.SecretName)) ||
			bytes.Contains(text, bytes.TrimSpace(key)[len(key)-40:]) ||
			strings.HasPrefix(f.Name, "lake/protected/") != bytes.HasPrefix(text, []byte("age-encryption")) {
			t.Errorf("%s has the master key, or is not sealed as it should be", f.Name)
		}
		out, err := rewritten.Create(f.Name)
		projecttest.Must(t, err)
		_, err = out.Write(
			bytes.Replace(text, []byte(`"sluice-backup","version":1`), []byte(`"sluice-backup","version":3`), 1),
		)
		projecttest.Must(t, err)
	}
	projecttest.Must(t, rewritten.Close())

	copied := w.CopyWithoutLake("encryption: storage\n")
	flipped := bytes.Clone(content)
	flipped[bytes.Index(content, []byte("PAR1"))+9] ^= 1
	for want, bad := range map[string][]byte{"cut off": content[:len(content)-30], "checksum": flipped, "upgrade Sluice": newer.Bytes(), "no backup": nil} {
		copied.WriteFile("bad.zip", string(bad))
		projecttest.WantContains(t, fmt.Sprint(copied.RestoreFrom(filepath.Join(copied.Dir, "bad.zip"))), want)
	}
	if files := copied.StateFiles("lake"); len(files) > 0 {
		t.Errorf("a refused backup has left %d files", len(files))
	}
	projecttest.WantContains(t, fmt.Sprint(w.RestoreFrom(backup)), "not empty")
	projecttest.WantContains(t, fmt.Sprint(w.CopyWithoutLake("").RestoreFrom(backup)), "encryption: storage")

	diskFills := &projecttest.Faults{Fail: func(number int, _ string) error {
		if number < 30 {
			return nil
		}
		return syscall.ENOSPC
	}}
	projecttest.WantContains(t, fmt.Sprint(restoreWithFaults(copied, backup, diskFills)), "no space left")
	_, err = executor.Open(t.Context(), executor.Options{Dir: copied.Dir})
	projecttest.WantContains(t, fmt.Sprint(err), "interrupted")
	projecttest.Must(t, copied.RestoreFrom(backup))
	copied.WantVerified()
	copied.WantRows("select count(*), min(name) from raw.people", "20 "+projecttest.SecretName)
}
