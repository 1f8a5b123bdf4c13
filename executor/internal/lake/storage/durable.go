package storage

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	earlySyncBytes = 8 << 20
	// maxSyncsAtOnce also bounds the files that a SyncGroup has open.
	maxSyncsAtOnce = 16
)

// SyncGroup makes several local files durable together. Each is synced in the background once it is closed, and each
// of their folders only once, by Wait. So a file is not durable when it is closed, but only after Wait.
type SyncGroup struct {
	syncs errgroup.Group

	lock    sync.Mutex
	folders map[string]bool
}

// NewSyncGroup returns a group without files.
func NewSyncGroup() *SyncGroup {
	g := &SyncGroup{folders: map[string]bool{}}
	g.syncs.SetLimit(maxSyncsAtOnce)
	return g
}

type syncGroupKey struct{}

// Over returns a store whose new files belong to the group. Files on S3 are durable once they are closed, as ever.
func (g *SyncGroup) Over(s Store) Store { return grouping{Store: s, group: g} }

type grouping struct {
	Store
	group *SyncGroup
}

func (s grouping) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	return s.Store.Create(context.WithValue(ctx, syncGroupKey{}, s.group), location)
}

// add takes over a file that has been written, and closes it.
func (g *SyncGroup) add(file *os.File, top string) {
	g.syncs.Go(func() error { return errors.Join(file.Sync(), file.Close()) })
	g.lock.Lock()
	defer g.lock.Unlock()
	// Every folder up to the top is synced: another process may have made one and not synced it yet.
	for folder := filepath.Dir(file.Name()); folder != top; folder = filepath.Dir(folder) {
		g.folders[folder] = true
	}
	g.folders[top] = true
}

// Wait returns once all files that have been closed are durable. After an error, it always returns that error.
func (g *SyncGroup) Wait() error {
	g.lock.Lock()
	folders := maps.Clone(g.folders)
	clear(g.folders)
	g.lock.Unlock()
	for folder := range folders {
		g.syncs.Go(func() error { return SyncDir(folder) })
	}
	return g.syncs.Wait()
}

// durableWriter syncs in the background while a large file is written, so that Close has little to wait for.
type durableWriter struct {
	file *os.File
	top  string // the highest folder whose entries may be new
	// group is nil if the file is to be durable once it is closed.
	group     *SyncGroup
	unsynced  int
	earlySync errgroup.Group // runs one sync at a time
}

func newDurableWriter(ctx context.Context, file *os.File, top string) *durableWriter {
	w := &durableWriter{file: file, top: top}
	w.group, _ = ctx.Value(syncGroupKey{}).(*SyncGroup)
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

func (w *durableWriter) Close() error {
	if err := w.earlySync.Wait(); err != nil {
		return errors.Join(err, w.file.Close())
	}
	if w.group != nil {
		w.group.add(w.file, w.top)
		return nil
	}
	alone := NewSyncGroup()
	alone.add(w.file, w.top)
	return alone.Wait()
}

// SyncDir makes the entries of a local folder durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
