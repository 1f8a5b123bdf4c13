package sqlsession

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/admission"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/pgwire"
)

const (
	// readAheadBytes is how far a query may run ahead of its reader. One whose result fits frees its slot at once,
	// however long its cursor stays open.
	readAheadBytes = 2 << 20
	// recheckInterval is how long rows may still flow after the right to them has ended.
	recheckInterval = time.Second
)

// result carries rows from the goroutine that runs a query, to which it is a contract.RowStream, to the connection
// that reads them, to which it is a pgwire.Result.
type result struct {
	session *session
	// running is the context of the query, within turn. Close cancels it, and ended is closed when the query is over.
	running context.Context
	turn    *admission.Turn
	cancel  context.CancelFunc
	ended   chan struct{}
	// err is the query's, once it has ended.
	err error

	// begun is closed once columns and approval are set.
	begun    chan struct{}
	columns  []catalog.Column
	approval contract.Approval

	lock       sync.Mutex
	ahead      []sizedRow
	aheadBytes int
	// added and taken wake the side that waits for the other.
	added, taken chan struct{}

	// The rest is the reader's own.
	batch   [][]any
	checked time.Time
}

type sizedRow struct {
	values []any
	bytes  int
}

// start runs a query in a turn of the user's, and returns once its columns are known.
func (s *session) start(
	ctx context.Context, query func(context.Context, caller, contract.RowStream) error,
) (pgwire.Result, error) {
	c, err := s.identify(ctx)
	if err != nil {
		return nil, err
	}
	r := &result{
		session: s,
		ended:   make(chan struct{}),
		begun:   make(chan struct{}),
		added:   make(chan struct{}, 1),
		taken:   make(chan struct{}, 1),
		checked: time.Now(),
	}
	if r.turn, err = s.backend.Queue.Enter(ctx, c.who.Name); err != nil {
		return nil, err
	}
	ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.ended)
		defer r.turn.Leave()
		defer s.backend.recoverInto(&r.err)
		r.err = r.turn.Run(ctx, func(running context.Context) error {
			r.running = running
			return query(running, c, r)
		})
	}()
	select {
	case <-r.begun:
		return r, nil
	case <-r.ended:
	}
	if r.columns == nil {
		r.cancel()
		return nil, r.err
	}
	return r, nil
}

func (r *result) Begin(columns []catalog.Column, approval contract.Approval) error {
	r.columns = columns
	r.approval = approval
	close(r.begun)
	return nil
}

func (r *result) Row(values []any) error {
	row := sizedRow{values: values, bytes: sizeOf(values)}
	for !r.add(row) {
		if err := r.turn.WaitForReader(r.running, r.taken); err != nil {
			return err
		}
	}
	wake(r.added)
	return nil
}

// add reports whether there was room for the row.
func (r *result) add(row sizedRow) bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.aheadBytes >= readAheadBytes {
		return false
	}
	r.ahead = append(r.ahead, row)
	r.aheadBytes += row.bytes
	return true
}

// take removes the next few rows. With a large batch, a slow reader would look as if it had stalled.
func (r *result) take() (rows [][]any) {
	const batchBytes = 32 << 10
	r.lock.Lock()
	defer r.lock.Unlock()
	for bytes := 0; len(r.ahead) > 0 && bytes < batchBytes; {
		row := r.ahead[0]
		bytes += row.bytes
		r.aheadBytes -= row.bytes
		rows = append(rows, row.values)
		r.ahead[0] = sizedRow{}
		r.ahead = r.ahead[1:]
	}
	return rows
}

func wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// sizeOf estimates the memory that a value takes.
func sizeOf(value any) int {
	const overhead = 32
	size := overhead
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += sizeOf(item)
		}
	case contract.Object:
		for _, member := range value {
			size += len(member.Name) + sizeOf(member.Value)
		}
	}
	return size
}

func (r *result) Columns() []catalog.Column { return r.columns }

func (r *result) Next(ctx context.Context) ([]any, error) {
	if len(r.batch) == 0 {
		if err := r.refill(ctx); err != nil {
			return nil, err
		}
	}
	if time.Since(r.checked) > recheckInterval {
		if err := r.Recheck(ctx); err != nil {
			return nil, err
		}
	}
	row := r.batch[0]
	r.batch = r.batch[1:]
	return row, nil
}

// refill waits for more rows. After the last, it returns the query's error or io.EOF.
func (r *result) refill(ctx context.Context) error {
	hasEnded := false
	for ctx.Err() == nil {
		r.batch = r.take()
		wake(r.taken)
		if len(r.batch) > 0 {
			return nil
		}
		if hasEnded {
			return cmp.Or(r.err, io.EOF)
		}
		select {
		case <-r.added:
		case <-r.ended:
			hasEnded = true
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (r *result) Recheck(ctx context.Context) error {
	c, err := r.session.identify(ctx)
	if err == nil {
		err = c.Reader.Recheck(ctx, c.who, r.approval)
	}
	if err == nil {
		r.checked = time.Now()
	}
	return err
}

func (r *result) Close() {
	r.cancel()
	<-r.ended
}
