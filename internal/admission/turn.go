package admission

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/internal/fault"
)

// Turn is one request's hold on a slot. Except for Leave, it is not safe for concurrent use.
type Turn struct {
	timeout time.Duration
	leave   func()

	// clock ends the work of Run at deadline.
	clock    *time.Timer
	deadline time.Time
}

// Leave frees the slot. Later calls do nothing.
func (t *Turn) Leave() { t.leave() }

// Run calls do with a context that ends at the time limit. A failure after that is of the kind fault.Limit.
func (t *Turn) Run(ctx context.Context, do func(context.Context) error) error {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	t.deadline = time.Now().Add(t.timeout)
	t.clock = time.AfterFunc(t.timeout, cancel)
	defer t.clock.Stop()
	err := do(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fault.New(
			fault.Limit,
			"this took over %v, the server's limit; ask for less, or make it a step",
			t.timeout,
		)
	}
	return err
}

// WaitForReader is for the work of Run, when its reader lags behind. It waits until ready gives something, and that
// time does not count against the limit. It fails if the reader stalls.
func (t *Turn) WaitForReader(ctx context.Context, ready <-chan struct{}) error {
	if t.clock.Stop() {
		left := time.Until(t.deadline)
		defer func() {
			t.deadline = time.Now().Add(left)
			t.clock.Reset(left)
		}()
	}
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(t.timeout):
		return fault.New(
			fault.Limit,
			"the result was closed, since nothing was read of it for %v, the server's limit; "+
				"run the query again, and read on sooner",
			t.timeout,
		)
	}
}
