package runner

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/background"
)

const (
	leaseBeat = time.Second
	// leaseBeats is how many beats a holder may miss. Each process counts them itself, so no clocks are compared.
	leaseBeats = 8
)

type lease struct {
	// Holder is "" once the last holder has left.
	Holder string `json:"holder"`
}

// WhileLeading runs work whenever this process holds the lease of a name, until ctx ends. Work must go on until its own
// context ends.
//
// Of the servers on one catalog, only one follows the streams and triggers at a time, so that commands, sources and
// sinks see each batch once. No commit rests on the lease: each is conditional on its firing or its offsets.
func WhileLeading(ctx context.Context, store catalog.Store, name string, work func(context.Context)) {
	c := &candidate{store: store, key: catalog.Key{Kind: "lease", ID: name}, id: rand.Text()}
	for ctx.Err() == nil {
		c.beat(ctx, work)
		background.Sleep(ctx, leaseBeat)
	}
	if c.stopWork != nil {
		c.stopWork()
		c.leave(ctx)
	}
}

// candidate is one process that wants a lease.
type candidate struct {
	store catalog.Store
	key   catalog.Key
	id    string
	// seen is the lease's revision at the last beat, and missed is for how many beats that has not changed.
	seen   int64
	missed int
	// stopWork is set while the process leads.
	stopWork func()
}

// beat renews the lease, or takes it if it is free, and starts or stops the work to match.
func (c *candidate) beat(ctx context.Context, work func(context.Context)) {
	current, revision, err := catalog.Read[lease](ctx, c.store, c.key)
	if err != nil {
		c.missed = 0 // the holder probably cannot reach the catalog either
		return
	}
	c.missed++
	if revision != c.seen {
		c.seen = revision
		c.missed = 0
	}
	if current.Holder != c.id && c.stopWork != nil {
		c.stopWork()
		c.stopWork = nil
	}
	if current.Holder != c.id && current.Holder != "" && c.missed < leaseBeats {
		return
	}
	err = c.write(ctx, c.id, revision)
	if err == nil && c.stopWork == nil {
		c.stopWork = background.Start(ctx, work)
	}
}

// leave frees the lease, so that another process need not wait for it to run out.
func (c *candidate) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*leaseBeat)
	defer cancel()
	current, revision, err := catalog.Read[lease](ctx, c.store, c.key)
	if err == nil && current.Holder == c.id {
		_ = c.write(ctx, "", revision)
	}
}

func (c *candidate) write(ctx context.Context, holder string, revision int64) error {
	var change catalog.Change
	change.Expect(c.key, revision)
	change.PutJSON(c.key, lease{Holder: holder})
	return c.store.Commit(ctx, change)
}
