package projecttest

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Faults makes a lake's stores fail. It is asked at each point where a store can fail: "create", "write", "sync",
// "claim", "remove", "commit" and "committed".
type Faults struct {
	// Fail returns the error for a point, or nil. The points are numbered from 0, in the order in which they are reached.
	Fail func(number int, point string) error
	// Points are those that have been reached so far.
	Points []string
	lock   sync.Mutex
}

// Files returns a store of files that fails as f says.
func (f *Faults) Files(store storage.Store) storage.Store { return faultyFiles{store, f} }

// Catalog returns a catalog that fails as f says.
func (f *Faults) Catalog(store catalog.Store) catalog.Store { return faultyCatalog{store, f} }

func (f *Faults) at(point string) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.Points = append(f.Points, point)
	return f.Fail(len(f.Points)-1, point)
}

type faultyFiles struct {
	storage.Store
	*Faults
}

func (f faultyFiles) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	if err := f.at("create"); err != nil {
		return nil, err
	}
	w, err := f.Store.Create(ctx, location)
	return &faultyWriter{WriteCloser: w, Faults: f.Faults}, err
}

func (f faultyFiles) Claim(ctx context.Context, location string, content []byte) error {
	if err := f.at("claim"); err != nil {
		return err
	}
	return cmp.Or(f.Store.Claim(ctx, location, content), f.at("sync"))
}

func (f faultyFiles) Remove(ctx context.Context, location string) error {
	if err := f.at("remove"); err != nil {
		return err
	}
	return f.Store.Remove(ctx, location)
}

type faultyWriter struct {
	io.WriteCloser
	*Faults
	begun bool
}

// Write fails halfway. The many short writes of a header count as one.
func (w *faultyWriter) Write(p []byte) (int, error) {
	if !w.begun || len(p) >= 128 {
		w.begun = true
		if err := w.at("write"); err != nil {
			n, _ := w.WriteCloser.Write(p[:len(p)/2])
			return n, err
		}
	}
	return w.WriteCloser.Write(p)
}

func (w *faultyWriter) Close() error { return cmp.Or(w.WriteCloser.Close(), w.at("sync")) }

type faultyCatalog struct {
	catalog.Store
	*Faults
}

// Commit fails before it has any effect or, as when a connection breaks, after all of it.
func (c faultyCatalog) Commit(ctx context.Context, change catalog.Change) error {
	if err := c.at("commit"); err != nil {
		return err
	}
	if err := c.Store.Commit(ctx, change); err != nil {
		return err
	}
	return c.at("committed")
}
