// Package api serves a project over HTTP: the REST API, OpenLineage, and the Iceberg REST catalog.
package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/admission"
	"github.com/sluice-data/sluice/internal/authn"
	"github.com/sluice-data/sluice/internal/pgwire"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/sqlsession"
	"github.com/sluice-data/sluice/policy"
)

const (
	reloadInterval  = 2 * time.Second
	deliverInterval = 15 * time.Second
	// shutdownGrace is how long requests and runs get to finish. It is under the 30 s that Kubernetes allows.
	shutdownGrace = 25 * time.Second
)

// Options are a server's limits, and where it logs. A zero field has a default.
type Options struct {
	QueryTimeout time.Duration
	QueryRows    int
	// QuerySlots is how many queries run at once.
	QuerySlots int
	// SQLListener, if set, accepts SQL clients. It must be a plain listener, since PostgreSQL's protocol starts TLS
	// within the connection. To require TLS, set SQLTLS.
	SQLListener net.Listener
	SQLTLS      *tls.Config
	Log         *slog.Logger
}

type server struct {
	Options
	current   atomic.Pointer[executor.Project]
	reloading sync.Mutex
	// lastReloadError is the text of the latest failure to reload, which is kept so that it is logged only once.
	lastReloadError string

	authenticator *authn.Authenticator
	queries       *admission.Queue
	metrics       *metrics
	runs          *runs
	// closing is closed when the server shuts down. It ends the event streams that have no end of their own.
	closing <-chan struct{}
	// local is the principal that an embedded server acts for. It is nil for a server on the network.
	local *policy.Principal
}

func newServer(project *executor.Project, o Options) *server {
	o.Log = cmp.Or(o.Log, slog.Default())
	limits := admission.Limits{Timeout: o.QueryTimeout, Rows: o.QueryRows, Slots: o.QuerySlots}
	s := &server{
		Options:       o,
		authenticator: authn.New(o.Log),
		queries:       admission.NewQueue(limits),
		metrics:       newMetrics(),
	}
	s.runs = &runs{server: s, live: map[string]*liveRun{}}
	s.current.Store(project)
	return s
}

// Serve answers requests until ctx ends, and then lets those in progress finish. For TLS, pass a TLS listener.
func Serve(ctx context.Context, listener net.Listener, project *executor.Project, o Options) error {
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	s := newServer(project, o)
	s.runs.ctx = work
	web := &http.Server{
		Handler:           s.handler(),
		BaseContext:       func(net.Listener) context.Context { return work },
		ConnContext:       withSocket,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	ctx, stop := context.WithCancel(ctx)
	s.closing = ctx.Done()
	var background sync.WaitGroup
	background.Go(func() { every(ctx, reloadInterval, func() { _ = s.reload(ctx) }) })
	background.Go(func() { every(ctx, deliverInterval, func() { s.deliver(ctx) }) })
	background.Go(func() { s.runInBackground(ctx) })
	var sqlErr error
	if s.SQLListener != nil {
		background.Go(func() {
			defer stop()
			sqlErr = s.serveSQL(ctx)
		})
	}
	background.Go(func() {
		<-ctx.Done()
		// After the grace period, runs are cancelled and commit nothing more. Connections close a little later, so that
		// the clients who follow those runs are told.
		cancelWork := time.AfterFunc(shutdownGrace, abort)
		defer cancelWork.Stop()
		closeConnections := time.AfterFunc(shutdownGrace+3*time.Second, func() { _ = web.Close() })
		defer closeConnections.Stop()
		_ = web.Shutdown(context.WithoutCancel(ctx))
		s.runs.active.Wait()
	})
	err := web.Serve(listener)
	stop()
	background.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return sqlErr
	}
	return errors.Join(err, sqlErr)
}

func (s *server) serveSQL(ctx context.Context) error {
	backend := &sqlsession.Backend{
		Current:       func() *service.Service { return s.current.Load().Service() },
		Authenticator: s.authenticator,
		Queue:         s.queries,
		Log:           s.Log,
	}
	options := pgwire.Options{TLS: s.SQLTLS, Timeout: s.queries.Timeout(), Log: s.Log}
	return pgwire.Serve(ctx, s.SQLListener, backend, options)
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
			do()
		}
	}
}

// reload puts changes to the project's files in force. Files that are not valid never replace the running ones.
func (s *server) reload(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	next, err := s.current.Load().Reload(ctx)
	if err != nil {
		if ctx.Err() == nil && err.Error() != s.lastReloadError {
			s.lastReloadError = err.Error()
			s.metrics.stale.Set(1)
			s.Log.Error(
				"the project's files are not valid, so the last valid ones stay in force; `sluice check` says why",
			)
		}
		return err
	}
	if s.lastReloadError != "" {
		s.Log.Info("the project's files are valid again")
	}
	s.lastReloadError = ""
	s.metrics.stale.Set(0)
	if s.current.Swap(next) != next {
		s.Log.Info("the project's files or its registry have changed, and are in force")
	}
	return nil
}

func (s *server) deliver(ctx context.Context) {
	if err := s.current.Load().Service().Events.Deliver(ctx); err != nil && ctx.Err() == nil {
		s.Log.Warn("OpenLineage events could not be delivered", "error", err)
	}
}
