package storage

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"
)

type pending struct{ files *memory }

type pendingKey struct{}

// Defer returns a context under which a Deferring store keeps new files in memory until Flush. A micro-batch thus
// passes through its zones in memory, and all its files are synced together.
func Defer(ctx context.Context) context.Context {
	return context.WithValue(ctx, pendingKey{}, pending{&memory{files: map[string][]byte{}}})
}

// Flush writes the context's pending files, if it has any, durably.
func Flush(ctx context.Context, to Store) error {
	p, deferred := ctx.Value(pendingKey{}).(pending)
	if !deferred {
		return nil
	}
	entries := p.files.under("")
	var group errgroup.Group
	group.SetLimit(16)
	syncs := NewSyncGroup()
	direct := context.WithValue(ctx, pendingKey{}, nil) // undoes Defer
	for _, entry := range entries {
		group.Go(func() error {
			content, readErr := ReadFile(ctx, p.files, entry.Location)
			writeErr := WriteFile(direct, syncs.Over(to), entry.Location, content)
			removeErr := p.files.Remove(ctx, entry.Location)
			return cmp.Or(readErr, writeErr, removeErr)
		})
	}
	writeErr := group.Wait()
	return cmp.Or(writeErr, syncs.Wait())
}

// Deferring returns a store that keeps new files in memory when their context comes from Defer.
func Deferring(s Store) Store { return deferring{s} }

type deferring struct{ Store }

func (d deferring) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	if p, deferred := ctx.Value(pendingKey{}).(pending); deferred {
		return p.files.Create(ctx, location)
	}
	return d.Store.Create(ctx, location)
}

func (d deferring) Open(ctx context.Context, location string) (File, error) {
	if p, deferred := ctx.Value(pendingKey{}).(pending); deferred {
		if file, err := p.files.Open(ctx, location); err == nil {
			return file, nil
		}
	}
	return d.Store.Open(ctx, location)
}

func (d deferring) Remove(ctx context.Context, location string) error {
	if p, deferred := ctx.Value(pendingKey{}).(pending); deferred {
		_ = p.files.Remove(ctx, location) // memory does not fail
	}
	return d.Store.Remove(ctx, location)
}
