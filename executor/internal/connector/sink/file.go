package sink

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

type file struct {
	*definition.Sink
	path string
}

func (f file) Gone(context.Context) bool {
	_, err := os.Stat(f.path)
	return errors.Is(err, fs.ErrNotExist)
}

// Deliver writes a hidden file beside the sink's, and renames it once it is whole and durable.
func (f file) Deliver(_ context.Context, d Delivery) (string, error) {
	dir := filepath.Dir(f.path)
	prefix := "." + filepath.Base(f.path) + ".sluice-"
	mode := fs.FileMode(0o666)
	if f.Protected {
		mode = 0o600
	}
	var draft *os.File
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		removeAbandoned(dir, prefix)
		draft, err = os.OpenFile(filepath.Join(dir, prefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w; check the folder and its permissions", f.File, err)
	}
	err = f.writeDurably(draft, d)
	closeErr := draft.Close()
	if err = cmp.Or(err, closeErr); err == nil {
		err = os.Rename(draft.Name(), f.path)
	}
	if err != nil {
		return "", fmt.Errorf("%s is as it was: %w", f.File, errors.Join(err, os.Remove(draft.Name())))
	}
	return f.File, storage.SyncDir(dir)
}

func (f file) writeDurably(draft *os.File, d Delivery) error {
	buffered := bufio.NewWriterSize(draft, 1<<20)
	if err := formats[f.Format](buffered, d); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return draft.Sync()
}

// removeAbandoned deletes the temporary files of killed runs. It ignores errors, since the next delivery tries again.
func removeAbandoned(dir, prefix string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 10*time.Minute {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
