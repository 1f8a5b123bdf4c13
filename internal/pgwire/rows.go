package pgwire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

// rows is where a portal's rows come from.
type rows interface {
	// read visits the next rows, up to a limit. It returns how many there were.
	read(ctx context.Context, limit int64, visit func(row []any) error) (int64, error)
	close()
}

// fixedRows are those that the connection knows by itself.
type fixedRows [][]any

func (r *fixedRows) read(_ context.Context, limit int64, visit func([]any) error) (count int64, err error) {
	for ; count < limit && len(*r) > 0 && err == nil; count++ {
		err = visit((*r)[0])
		*r = (*r)[1:]
	}
	return count, err
}

func (*fixedRows) close() {}

var errResultClosed = sqlstate.WrongState.Errorf("the cursor has failed or been closed; run its query again")

// openResult is a result of the backend's, which is closed if the client leaves it unread for too long.
type openResult struct {
	source Result
	// check fails if the token is no longer valid.
	check func(context.Context) error
	// closeSource may also be called by idleTimer. Once that has fired, nothing else may use the source.
	closeSource func()
	idleTimer   *time.Timer
	idleTimeout time.Duration
	// openedAt is when the gate judged the query. It is the zero time once rows have been read.
	openedAt time.Time

	// position is the number of rows that have been read.
	position int64
	// ended is io.EOF after the last row, and another error if no more can be read.
	ended error
}

// startResult starts a query that can outlast ctx, which ends with the client's message.
func (c *conn) startResult(ctx context.Context, sql string) (rows, []column, error) {
	if !c.server.openResults.take(c.user) {
		return nil, nil, sqlstate.InsufficientResources.Errorf(
			"a user may have %d results open, and the server %d; close some cursors",
			maxOpenResultsPerUser, maxOpenResults)
	}
	giveBack := sync.OnceFunc(func() { c.server.openResults.giveBack(c.user) })
	running, cancel := context.WithCancel(c.ctx)
	context.AfterFunc(running, giveBack) // for a connection that ends in a panic
	stop := func() {
		cancel()
		giveBack()
	}
	defer context.AfterFunc(ctx, cancel)()
	source, err := c.query(running, sql)
	if err != nil {
		stop()
		return nil, nil, err
	}
	r := &openResult{
		source:      source,
		check:       c.session.Check,
		idleTimeout: idleResultTimeouts * c.server.Timeout,
		openedAt:    time.Now(),
	}
	r.closeSource = sync.OnceFunc(func() {
		source.Close()
		stop()
	})
	r.idleTimer = time.AfterFunc(r.idleTimeout, r.closeSource)
	columns, err := columnsOf(source.Columns())
	if err != nil {
		r.close()
	}
	return r, columns, err
}

func (r *openResult) read(ctx context.Context, limit int64, visit func([]any) error) (count int64, err error) {
	if errors.Is(r.ended, io.EOF) {
		return 0, r.check(ctx)
	}
	if r.ended != nil {
		return 0, r.ended
	}
	start := r.position
	err = r.resume(ctx)
	for err == nil && r.position-start < limit {
		err = r.readRow(ctx, visit)
	}
	if err == nil {
		r.idleTimer.Reset(r.idleTimeout)
		return limit, nil
	}
	r.close()
	if errors.Is(err, io.EOF) {
		r.ended, err = io.EOF, nil
	}
	return r.position - start, err
}

func (r *openResult) resume(ctx context.Context) error {
	if !r.idleTimer.Stop() {
		return sqlstate.WrongState.Errorf(
			"the cursor was closed after %s without being read; run its query again, and fetch more often",
			r.idleTimeout)
	}
	// A client that sends Describe and Execute together has not kept the result waiting.
	isFresh := time.Since(r.openedAt) < time.Millisecond
	r.openedAt = time.Time{}
	if isFresh {
		return nil
	}
	return r.source.Recheck(ctx)
}

func (r *openResult) readRow(ctx context.Context, visit func([]any) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	row, err := r.source.Next(ctx)
	if err != nil {
		return err
	}
	r.position++
	return visit(row)
}

func (r *openResult) close() {
	r.idleTimer.Stop()
	r.closeSource()
	r.ended = errResultClosed
}

// The types of the messages that carry rows.
const (
	dataRow  = 'D'
	copyData = 'd'
)

// sendBuilt sends a message whose body a function appends. Rows are built in place, since there may be billions.
func (c *conn) sendBuilt(messageType byte, appendBody func([]byte) ([]byte, error)) error {
	message, err := appendBody(append(c.out.AvailableBuffer(), messageType, 0, 0, 0, 0))
	if err != nil {
		return err
	}
	if len(message) > maxRowBytes {
		return sqlstate.OverLimit.Errorf("a row is larger than 1 GiB; select less of it")
	}
	binary.BigEndian.PutUint32(message[1:], uint32(len(message)-1))
	_, err = c.out.Write(message)
	return err
}

// appendFields appends a row as DataRow has it, and binary COPY too.
func appendFields(buffer []byte, columns []column, f formats, row []any) (_ []byte, err error) {
	buffer = binary.BigEndian.AppendUint16(buffer, uint16(len(columns)))
	for i, column := range columns {
		if buffer, err = column.AppendField(buffer, row[i], f.isBinary(i)); err != nil {
			return nil, err
		}
	}
	return buffer, nil
}
