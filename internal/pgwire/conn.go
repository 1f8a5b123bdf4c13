package pgwire

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/pgwire/settings"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

var (
	errCancelled = sqlstate.Cancelled.Errorf("the statement was cancelled at the client's request")
	errTimedOut  = sqlstate.Cancelled.Errorf(
		"the statement took longer than statement_timeout; raise that, or read less",
	)
	errShutdown = sqlstate.Shutdown.Errorf("the server is shutting down; connect again later")
)

// conn is one client's connection. One goroutine uses it, except for interrupt.
type conn struct {
	*wire
	server *server
	// ctx ends with the connection. Calling disconnect ends it, which closes the socket.
	ctx        context.Context
	disconnect context.CancelFunc

	user      string
	session   Session
	processID uint32
	secret    []byte
	// cancelRunning cancels the work for the latest message, if that is still going on.
	cancelRunning atomic.Pointer[context.CancelCauseFunc]

	transaction
	// reported has the settings as the client was last told them.
	reported []settings.Setting

	statements     map[string]*prepared
	statementBytes int
	portals        map[string]*portal
	// portalsOpened counts all that there have been, so that a savepoint can tell those that came after it.
	portalsOpened int

	// isIdle is set from when the client is told that the server is ready, until its next message.
	isIdle bool
	// skipToSync is set after an error in the extended protocol. Messages are then ignored up to the next Sync.
	skipToSync bool
}

// run serves the client. Its error is the reason why the connection has to end.
func (c *conn) run() error {
	startup, err := c.handshake()
	if err != nil {
		return err
	}
	if !c.server.connections.take(c.user) {
		return sqlstate.TooManyConnections.Errorf(
			"a user may have %d connections, and the server %d; close some, or use a smaller pool",
			maxConnectionsPerUser, maxConnections)
	}
	defer c.server.connections.giveBack(c.user)
	c.server.register(c, secretBytes(startup))
	defer c.server.unregister(c)
	c.statements = map[string]*prepared{}
	c.portals = map[string]*portal{}
	c.status = outsideTransaction
	defer c.closePortals(everyPortal)

	if err := c.greet(startup); err != nil {
		return err
	}
	for {
		message, err := c.nextMessage()
		if err != nil {
			return err
		}
		if err := c.handle(message); err != nil {
			return err
		}
	}
}

// nextMessage waits for a message. Between statements, a shutdown or one of the client's own timeouts ends the wait.
func (c *conn) nextMessage() (pgproto3.FrontendMessage, error) {
	if !c.isIdle {
		return c.receive()
	}
	c.isIdle = false
	isInTransaction := c.status != outsideTransaction
	defer c.readUntil(c.server.closing, c.settings.IdleTimeout(isInTransaction))()
	message, err := c.receive()
	switch {
	case c.server.closing.Err() != nil:
		return nil, errShutdown
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return message, err
	case isInTransaction:
		return nil, sqlstate.IdleInTransaction.Errorf("idle_in_transaction_session_timeout has passed; connect again")
	}
	return nil, sqlstate.IdleSession.Errorf("idle_session_timeout has passed; connect again")
}

// handle answers a message. It returns only the errors that end the connection.
func (c *conn) handle(message pgproto3.FrontendMessage) error {
	switch message.(type) {
	case *pgproto3.Terminate:
		return errDisconnected
	case *pgproto3.Sync:
		c.skipToSync = false
		return c.ready()
	}
	if c.skipToSync {
		return nil
	}
	switch message := message.(type) {
	case *pgproto3.Flush:
		return c.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail: // these may follow a COPY FROM that was refused
		return nil
	case *pgproto3.Query:
		return c.readyAfter(c.simpleQuery(message.String))
	case *pgproto3.FunctionCall:
		return c.readyAfter(sqlstate.NotSupported.Errorf("functions cannot be called by their OID; use SELECT"))
	}
	err := c.interruptibly(func(ctx context.Context) error { return c.handleExtended(ctx, message) })
	c.skipToSync = err != nil
	return c.reportError(err)
}

func (c *conn) readyAfter(err error) error {
	if fatal := c.reportError(err); fatal != nil {
		return fatal
	}
	return c.ready()
}

// reportError tells the client of an error, if there is one, and fails the transaction. If the connection cannot go
// on, it returns the error instead.
func (c *conn) reportError(err error) error {
	if err == nil || errors.Is(err, errDisconnected) || fault.KindOf(err) == fault.Unauthenticated {
		return err
	}
	c.failTransaction()
	c.sendError("ERROR", err)
	return c.flush()
}

// ready ends an implicit transaction, and tells the client that it can send the next statement.
func (c *conn) ready() error {
	if c.status == outsideTransaction {
		c.commit()
	}
	c.reportSettings()
	c.send(&pgproto3.ReadyForQuery{TxStatus: c.status})
	c.isIdle = true
	return c.flush()
}

func (c *conn) reportSettings() {
	current := c.settings.Reported()
	for i, setting := range current {
		if c.reported == nil || c.reported[i] != setting {
			c.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: setting.Value})
		}
	}
	c.reported = current
}

// interruptibly does work that ends if the client cancels it or hangs up, or if statement_timeout passes.
func (c *conn) interruptibly(work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	c.cancelRunning.Store(&cancel)
	if timeout := c.settings.StatementTimeout(); timeout > 0 {
		defer time.AfterFunc(timeout, func() { cancel(errTimedOut) }).Stop()
	}
	defer c.watchForHangup(c.disconnect)()
	err := work(ctx)
	switch {
	case c.ctx.Err() != nil:
		return errDisconnected
	case err != nil && ctx.Err() != nil && !errors.Is(err, errDisconnected):
		return context.Cause(ctx)
	}
	return err
}

func (c *conn) interrupt() {
	if cancel := c.cancelRunning.Load(); cancel != nil {
		(*cancel)(errCancelled)
	}
}
