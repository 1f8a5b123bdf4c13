package admission

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/internal/fault"
)

// Turn is one request's hold on a slot. Except for Leave, it is not safe for concurrent use.
type Turn struct {
	queue *Queue
	user  string
	// admitted is closed when the turn gets its slot. The queue's lock guards hasLeft.
	admitted chan struct{}
	hasLeft  bool

	// clock ends the work of Run at deadline.
	clock    *time.Timer
	deadline time.Time
}

// Leave frees the slot. Later calls do nothing.
func (t *Turn) Leave() { t.queue.leave(t) }

// MarkLagging says that the work is done, and the turn only waits for its reader. If another user needs the slot, the
// queue calls cutOff, which must make the turn leave.
func (t *Turn) MarkLagging(cutOff func()) { t.queue.setLagging(t, cutOff) }

// Run calls do with a context that ends at the time limit. A failure after that is of the kind fault.Limit.
func (t *Turn) Run(ctx context.Context, do func(context.Context) error) error {
	timeout := t.queue.Timeout()
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	t.deadline = time.Now().Add(timeout)
	t.clock = time.AfterFunc(timeout, cancel)
	defer t.clock.Stop()
	err := do(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fault.New(
			fault.Limit,
			"this took over %v, the server's limit; ask for less, or make it a step",
			timeout,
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
	timeout := t.queue.Timeout()
	needed := make(chan struct{})
	t.queue.setLagging(t, func() { close(needed) })
	defer t.queue.setLagging(t, nil)
	select {
	case <-ready:
		return nil
	case <-needed:
		return fault.New(
			fault.Busy,
			"the result was closed, since it was read slowly and another user needed its slot; "+
				"run the query again, and fetch all its rows at once",
		)
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(timeout):
		return fault.New(
			fault.Limit,
			"the result was closed, since nothing was read of it for %v, the server's limit; "+
				"run the query again, and read on sooner",
			timeout,
		)
	}
}
