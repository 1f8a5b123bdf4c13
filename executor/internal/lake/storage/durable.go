package storage

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

const earlySyncBytes = 8 << 20

// durableWriter syncs in the background while a large file is written, so that Close has little to wait for.
type durableWriter struct {
	file      *os.File
	top       string // the highest folder whose entries may be new
	unsynced  int
	earlySync errgroup.Group // runs one sync at a time
}

func newDurableWriter(file *os.File, top string) *durableWriter {
	w := &durableWriter{file: file, top: top}
	w.earlySync.SetLimit(1)
	return w
}

func (w *durableWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.unsynced += n
	if w.unsynced >= earlySyncBytes && w.earlySync.TryGo(w.file.Sync) {
		w.unsynced = 0
	}
	return n, err
}

// Close syncs every folder up to the top: another process may have made one and not synced it yet.
func (w *durableWriter) Close() error {
	if err := errors.Join(w.earlySync.Wait(), w.file.Sync(), w.file.Close()); err != nil {
		return err
	}
	for dir := filepath.Dir(w.file.Name()); ; dir = filepath.Dir(dir) {
		if err := SyncDir(dir); err != nil || dir == w.top {
			return err
		}
	}
}

// SyncDir makes the entries of a local folder durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
