package worker

import (
	"errors"
	"slices"
	"sync"
)

// Pool keeps workers between queries, since starting one takes far longer than most queries. It does not limit their
// number: the server's queue does. It is safe for concurrent use.
type Pool struct {
	memoryLimit int64

	lock sync.Mutex
	// idle has the worker that was used last at its end, and those that may still be starting at its beginning.
	idle     []*process
	isClosed bool
}

// NewPool starts some workers ahead, for queries of up to memoryLimit bytes. The program must call Main first of all.
func NewPool(ahead int, memoryLimit int64) (*Pool, error) {
	p := &Pool{memoryLimit: memoryLimit}
	for range ahead {
		started, err := startProcess(memoryLimit)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.idle = append(p.idle, started)
	}
	return p, nil
}

// Take returns an engine in a worker, which is the caller's until it closes the engine.
func (p *Pool) Take() (*Engine, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.isClosed {
		return nil, errors.New("the server is shutting down")
	}
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		taken := p.idle[last]
		p.idle = p.idle[:last]
		if !taken.isGone.Load() {
			return p.engineIn(taken), nil
		}
		taken.stop()
	}
	started, err := startProcess(p.memoryLimit)
	if err != nil {
		return nil, err
	}
	return p.engineIn(started), nil
}

func (p *Pool) engineIn(worker *process) *Engine {
	return &Engine{place: lease{process: worker, pool: p}}
}

// lease is a worker while a query has it.
type lease struct {
	*process
	pool *Pool
}

func (l lease) close() {
	if l.isFit() {
		l.pool.keep(l.process, true)
		return
	}
	l.stop()
	// If none can be started now, the next query tries again, and reports the error.
	if replacement, err := startProcess(l.memoryLimit); err == nil {
		l.pool.keep(replacement, false)
	}
}

func (p *Pool) keep(worker *process, isReady bool) {
	p.lock.Lock()
	defer p.lock.Unlock()
	switch {
	case p.isClosed:
		worker.stop()
	case isReady:
		p.idle = append(p.idle, worker)
	default:
		p.idle = slices.Insert(p.idle, 0, worker)
	}
}

// Close stops the idle workers, and the others as they come back.
func (p *Pool) Close() {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.isClosed = true
	for _, worker := range p.idle {
		worker.stop()
	}
	p.idle = nil
}
