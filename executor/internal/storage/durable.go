package storage

import (
	"errors"
	"os"
	"path/filepath"
)

type durableWriter struct {
	file *os.File
	top  string // the highest folder whose entries may be new
}

func (w *durableWriter) Write(p []byte) (int, error) { return w.file.Write(p) }

// Close syncs every folder up to the top: another process may have made one and not synced it yet.
func (w *durableWriter) Close() error {
	if err := errors.Join(w.file.Sync(), w.file.Close()); err != nil {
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
