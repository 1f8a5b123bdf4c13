package executor

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Of the servers on one catalog, only one follows the streams and triggers at a time, so that commands, sources and
// sinks see each batch once. No commit rests on that: each is conditional on its turn or its offsets.

const (
	leaseBeat = time.Second
	// leaseBeats is how many beats a holder may miss. Each process counts them itself, so no clocks are compared.
	leaseBeats = 8
)

type lease struct {
	// Holder is "" once it has left.
	Holder string `json:"holder"`
}

// whileLeading runs work whenever this process holds a lease, until ctx ends. Work must go on until its own context does.
func (s *state) whileLeading(ctx context.Context, name string, work func(context.Context)) {
	key, self := catalog.Key{Kind: "lease", ID: name}, rand.Text()
	write := func(ctx context.Context, holder string, revision int64) error {
		var change catalog.Change
		change.Expect(key, revision)
		change.PutJSON(key, lease{holder})
		return s.store.Commit(ctx, change)
	}
	var stop func()
	var seen int64
	for missed := 0; ctx.Err() == nil; sleep(ctx, leaseBeat) {
		current, revision, err := catalog.Read[lease](ctx, s.store, key)
		if err != nil {
			missed = 0 // the holder cannot reach the catalog either
			continue
		}
		if missed++; revision != seen {
			seen, missed = revision, 0
		}
		if current.Holder != self && stop != nil {
			stop()
			stop = nil
		}
		free := current.Holder == self || current.Holder == "" || missed >= leaseBeats
		if free && write(ctx, self, revision) == nil && stop == nil {
			stop = start(ctx, work)
		}
	}
	if stop == nil {
		return
	}
	stop()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*leaseBeat)
	defer cancel()
	if current, revision, err := catalog.Read[lease](leaving, s.store, key); err == nil && current.Holder == self {
		_ = write(leaving, "", revision) // or else it runs out
	}
}

// start runs work in the background. Stop cancels it, and waits for it.
func start(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })
	return func() { cancel(); working.Wait() }
}
