package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// pipe carries what DuckDB writes to Go without touching the disk. A session has one for all its
// statements, since the paths that DuckDB may open are fixed at its start.
type pipe struct {
	path     string
	r, w     *os.File
	raw      syscall.RawConn
	finished atomic.Bool // the statement has written all that it will
}

func newPipe() (*pipe, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	widenPipe(w)
	p := &pipe{path: descriptorPath(w), r: r, w: w}
	if p.raw, err = r.SyscallConn(); err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func (p *pipe) close() error { return errors.Join(p.r.Close(), p.w.Close()) }

// Read returns io.EOF once the statement has finished and the pipe is empty.
func (p *pipe) Read(buffer []byte) (n int, err error) {
	for {
		waitErr := p.raw.Read(func(fd uintptr) (done bool) {
			finished := p.finished.Load()
			n, err = syscall.Read(int(fd), buffer)
			if errors.Is(err, syscall.EAGAIN) && finished {
				err = io.EOF
			}
			return !errors.Is(err, syscall.EAGAIN)
		})
		if !errors.Is(waitErr, os.ErrDeadlineExceeded) {
			if waitErr != nil {
				return 0, waitErr
			}
			return max(n, 0), err
		}
		if err := p.r.SetReadDeadline(time.Time{}); err != nil {
			return 0, err
		}
	}
}

// finish wakes a waiting Read.
func (p *pipe) finish() error {
	p.finished.Store(true)
	return p.r.SetReadDeadline(time.Now())
}

// copyOut runs a SELECT and gives consume its result, in a file format, while it is being produced.
func (s *Session) copyOut(ctx context.Context, selectSQL, options string, consume func(io.Reader) error) error {
	statementCtx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	s.output.finished.Store(false)
	outcome := make(chan error, 1)
	go func() {
		statement := "COPY (" + selectSQL + ") TO " + sqltext.String(s.output.path) +
			" (USE_TMP_FILE false, " + options + ")"
		err := s.Exec(statementCtx, statement)
		outcome <- errors.Join(err, s.output.finish())
	}()
	consumeErr := consume(s.output)
	if consumeErr != nil && !s.output.finished.Load() {
		interrupt()
	}
	// DuckDB cannot notice an interrupt while it waits for room in the pipe.
	_, drainErr := io.Copy(io.Discard, s.output)
	statementErr := <-outcome
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case statementErr != nil && statementCtx.Err() == nil:
		return statementErr // consumeErr, if any, is only a consequence of this
	case consumeErr != nil:
		return consumeErr
	}
	return drainErr
}
