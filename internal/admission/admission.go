// Package admission limits the queries that a server runs: how many at once, whose, for how long, and how large a
// result. It does not depend on the protocol by which a query arrived.
package admission

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/sluice-data/sluice/internal/fault"
)

const (
	defaultTimeout = 30 * time.Second
	defaultRows    = 100_000
	// maxWaiting is how many requests of one user may wait at once.
	maxWaiting = 256
)

// Limits apply to each query. A zero field takes its default.
type Limits struct {
	// Timeout is the longest that a query may run. It may wait as long again for a slot, and as long at a time for its
	// reader.
	Timeout time.Duration
	// Rows is the most rows that a result may have, unless it is streamed.
	Rows int
	// Slots is how many queries run at once.
	Slots int
}

// DefaultSlots is two more than there are processors, since queries also wait for the disk and for their readers.
func DefaultSlots() int { return max(2, runtime.GOMAXPROCS(0)) + 2 }

// Queue admits the requests that need a DuckDB. It is safe for concurrent use, and all protocols of a server should
// share one.
//
// Users share the slots. Nobody holds them all, and a slot that becomes free goes to the waiting user who holds the
// fewest, or among those to the one who was served longest ago.
type Queue struct {
	limits Limits

	lock sync.Mutex
	free int
	// users has those who hold a slot or wait for one.
	users map[string]*share
	// admitted counts the requests that have got a slot.
	admitted int64
}

// share is one user's part of the queue.
type share struct {
	slots int
	// waiting has a channel for each request, oldest first, which is closed when the request gets a slot.
	waiting []chan struct{}
	// served is the queue's count when the user last got a slot.
	served int64
}

// NewQueue returns an empty queue.
func NewQueue(l Limits) *Queue {
	l.Timeout = cmp.Or(l.Timeout, defaultTimeout)
	l.Rows = cmp.Or(l.Rows, defaultRows)
	l.Slots = cmp.Or(l.Slots, DefaultSlots())
	return &Queue{limits: l, free: l.Slots, users: map[string]*share{}}
}

// Timeout returns the limit of that name.
func (q *Queue) Timeout() time.Duration { return q.limits.Timeout }

// Run calls do in a turn of the user's.
func (q *Queue) Run(ctx context.Context, user string, do func(context.Context) error) error {
	turn, err := q.Enter(ctx, user)
	if err != nil {
		return err
	}
	defer turn.Leave()
	return turn.Run(ctx, do)
}

// Enter waits for a slot. If none comes in time, the error is of the kind fault.Busy.
func (q *Queue) Enter(ctx context.Context, user string) (*Turn, error) {
	admitted, err := q.join(user)
	if err != nil {
		return nil, err
	}
	turn := &Turn{timeout: q.limits.Timeout, leave: sync.OnceFunc(func() { q.leave(user, admitted) })}
	select {
	case <-admitted:
		return turn, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(q.limits.Timeout):
		err = fault.New(fault.Busy, "no slot for this query came free within %v; try again later, "+
			"and close any results that you have left open", q.limits.Timeout)
	}
	turn.Leave()
	return nil, err
}

func (q *Queue) join(user string) (admitted chan struct{}, err error) {
	q.lock.Lock()
	defer q.lock.Unlock()
	if q.users[user] == nil {
		q.users[user] = &share{}
	}
	own := q.users[user]
	if len(own.waiting) == maxWaiting {
		return nil, fault.New(fault.Busy, "%d of your queries are waiting already; send fewer at once", maxWaiting)
	}
	admitted = make(chan struct{})
	own.waiting = append(own.waiting, admitted)
	q.admit()
	return admitted, nil
}

// leave takes a request out of the queue, or frees its slot if it has got one.
func (q *Queue) leave(user string, admitted chan struct{}) {
	q.lock.Lock()
	defer q.lock.Unlock()
	own := q.users[user]
	if i := slices.Index(own.waiting, admitted); i >= 0 {
		own.waiting = slices.Delete(own.waiting, i, i+1)
	} else {
		own.slots--
		q.free++
	}
	if own.slots == 0 && len(own.waiting) == 0 {
		delete(q.users, user)
	}
	q.admit()
}

// admit hands out the free slots.
func (q *Queue) admit() {
	for q.free > 0 {
		next := q.next()
		if next == nil {
			return
		}
		close(next.waiting[0])
		next.waiting = next.waiting[1:]
		next.slots++
		q.free--
		q.admitted++
		next.served = q.admitted
	}
}

// next returns the user whose turn it is, or nil if nobody who waits may have another slot.
func (q *Queue) next() (next *share) {
	most := max(1, q.limits.Slots*3/4)
	for _, s := range q.users {
		if len(s.waiting) == 0 || s.slots == most {
			continue
		}
		if next == nil || cmp.Or(cmp.Compare(s.slots, next.slots), cmp.Compare(s.served, next.served)) < 0 {
			next = s
		}
	}
	return next
}
