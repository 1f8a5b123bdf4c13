package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"
)

// Options say how a server is reached, and where it logs. A zero field has a default.
type Options struct {
	// TLS, if set, is required of every client.
	TLS *tls.Config
	// Timeout is the longest that signing in may take, and that a client may leave a write unread. A cursor may be left
	// unread for four times as long.
	Timeout time.Duration
	Log     *slog.Logger
}

type server struct {
	Options
	backend Backend
	// closing ends when the server starts to shut down.
	closing context.Context

	connections, openResults *quota
	// parseLocks has a *sync.Mutex for each user who has sent long SQL.
	parseLocks sync.Map

	mu sync.Mutex
	// byProcessID has the connections that a client can ask to cancel a statement on.
	byProcessID map[uint32]*conn
}

// Serve answers clients until ctx ends. It then closes the listener, and lets running statements finish.
func Serve(ctx context.Context, listener net.Listener, backend Backend, o Options) error {
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.Log = cmp.Or(o.Log, slog.Default())
	if o.TLS != nil {
		o.TLS = o.TLS.Clone()
		o.TLS.NextProtos = []string{"postgresql"}
	}
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	closing, stop := context.WithCancel(ctx)
	context.AfterFunc(closing, func() { _ = listener.Close() })
	s := &server{
		Options:     o,
		backend:     backend,
		closing:     closing,
		connections: newQuota(maxConnections, maxConnectionsPerUser),
		openResults: newQuota(maxOpenResults, maxOpenResultsPerUser),
		byProcessID: map[uint32]*conn{},
	}
	var clients sync.WaitGroup
	err := s.accept(work, listener, &clients)
	if ctx.Err() != nil {
		err = nil // the listener was closed on purpose
	}
	stop()
	defer time.AfterFunc(shutdownGrace, abort).Stop()
	clients.Wait()
	return err
}

// accept serves each client that connects, until the listener is closed.
func (s *server) accept(work context.Context, listener net.Listener, clients *sync.WaitGroup) error {
	slots := make(chan struct{}, maxSockets)
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
		case errors.Is(err, net.ErrClosed):
			return err
		default: // the process may be out of descriptors for a moment
			s.Log.Warn("a SQL client could not be accepted", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		select {
		case slots <- struct{}{}:
			clients.Go(func() {
				s.serve(work, socket)
				<-slots
			})
		default:
			_ = socket.Close()
		}
	}
}

func (s *server) serve(work context.Context, socket net.Conn) {
	defer func() {
		// Only the type of the panic's value is logged, since the value may quote SQL or data.
		if cause := recover(); cause != nil {
			s.Log.Error("a SQL connection has crashed",
				"type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
		}
	}()
	ctx, disconnect := context.WithCancel(work)
	defer disconnect()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	c := &conn{server: s, ctx: ctx, disconnect: disconnect, wire: newWire(socket, s.Timeout)}
	if err := c.run(); err != nil {
		c.sendError("FATAL", err)
	}
}

// register gives a connection the process id and the secret by which its client can cancel a statement.
func (s *server) register(c *conn, secretBytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c.processID == 0 || s.byProcessID[c.processID] != nil {
		c.processID = binary.BigEndian.Uint32(randomBytes(4)) >> 1
	}
	c.secret = randomBytes(secretBytes)
	s.byProcessID[c.processID] = c
}

func (s *server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byProcessID, c.processID)
}

func (s *server) cancel(processID uint32, secret []byte) {
	s.mu.Lock()
	c := s.byProcessID[processID]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(c.secret, secret) == 1 {
		c.interrupt()
	}
}

func randomBytes(n int) []byte {
	random := make([]byte, n)
	_, _ = rand.Read(random) // it never fails
	return random
}
