// Package admission limits the queries that a server runs: how many at once, for how long, and how large a result.
// It does not depend on the protocol by which a query arrived.
package admission

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/sluice-data/sluice/internal/fault"
)

const (
	defaultTimeout = 30 * time.Second
	defaultRows    = 100_000
	maxResultBytes = 64 << 20
)

// Limits apply to each query. A zero field takes its default.
type Limits struct {
	// Timeout is the longest that a query may run. The time that it waits in the queue does not count.
	Timeout time.Duration
	// Rows is the most rows that a result may have.
	Rows int
}

// Queue admits the requests that need a DuckDB of their own. It is safe for concurrent use, and all protocols of a
// server should share one.
type Queue struct {
	limits Limits
	// slots holds one element for each request that is running.
	slots chan struct{}
}

// NewQueue returns a queue that runs one request for each processor at a time, and at least two.
func NewQueue(l Limits) *Queue {
	l.Timeout = cmp.Or(l.Timeout, defaultTimeout)
	l.Rows = cmp.Or(l.Rows, defaultRows)
	return &Queue{limits: l, slots: make(chan struct{}, max(2, runtime.GOMAXPROCS(0)))}
}

// Run waits for a free slot, and then calls do with a context that ends at the time limit. If do fails after that
// context's deadline, the error is of the kind fault.Limit.
func (q *Queue) Run(ctx context.Context, do func(context.Context) error) error {
	select {
	case q.slots <- struct{}{}:
		defer func() { <-q.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, q.limits.Timeout)
	defer cancel()
	err := do(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.Limit,
			"this took over %v, the server's limit; ask for less, or make it a step", q.limits.Timeout)
	}
	return err
}

// ResultBudget counts one result's rows and bytes against the limits.
type ResultBudget struct {
	maxRows, rows, bytes int
}

// NewResultBudget returns the budget for one result. If the caller wants fewer rows than the limit allows, maxRows says
// how many; otherwise it is 0.
func (q *Queue) NewResultBudget(maxRows int) ResultBudget {
	if maxRows > 0 {
		return ResultBudget{maxRows: min(maxRows, q.limits.Rows)}
	}
	return ResultBudget{maxRows: q.limits.Rows}
}

// AddRow counts a row of the given size in bytes, and reports whether it still fits into the result.
func (b *ResultBudget) AddRow(size int) bool {
	b.bytes += size
	if b.rows == b.maxRows || b.bytes > maxResultBytes {
		return false
	}
	b.rows++
	return true
}
