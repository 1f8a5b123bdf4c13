// Package sqlsession is the server behind PostgreSQL's protocol. It gives SQL clients the tokens, the queue and the
// gate that requests over HTTP go through.
package sqlsession

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/admission"
	"github.com/sluice-data/sluice/internal/authn"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/pgwire"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

// Backend is a pgwire.Backend.
type Backend struct {
	// Current returns the service under the rules that are in force.
	Current       func() *service.Service
	Authenticator *authn.Authenticator
	Queue         *admission.Queue
	Log           *slog.Logger
}

// recoverInto is deferred by a query's goroutine, where a panic would end the server.
func (b *Backend) recoverInto(err *error) {
	// The panic's value stays out of the log, since it may be anything.
	if cause := recover(); cause != nil {
		b.Log.Error("a query panicked", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
		*err = errors.New("this is a bug in Sluice; the server's log has more")
	}
}

// SignIn checks that the password is a token of that user's, and records the sign-in.
func (b *Backend) SignIn(ctx context.Context, user, password string) (pgwire.Session, error) {
	s := &session{backend: b, token: password}
	c, err := s.identify(ctx)
	if err != nil {
		return nil, err
	}
	if c.who.Name != user {
		return nil, fault.New(fault.Unauthenticated, "the token is that of %s; connect as that user", c.who.Name)
	}
	return s, c.Guard.Commit(ctx, policy.Input{Action: "sign_in", Principal: c.who}, catalog.Change{})
}

// session keeps only the token, so that whatever happens to it or to its user holds for the next statement.
type session struct {
	backend *Backend
	token   string
}

// caller is the user for one statement, with the service that it is served by.
type caller struct {
	*service.Service
	who policy.Principal
}

func (s *session) identify(ctx context.Context) (c caller, err error) {
	c.Service = s.backend.Current()
	c.who, err = s.backend.Authenticator.Authenticate(ctx, c.Service, s.token)
	return c, err
}

// inTurn identifies the user, and calls do in a turn of theirs.
func inTurn[T any](ctx context.Context, s *session, do func(context.Context, caller) (T, error)) (result T, err error) {
	c, err := s.identify(ctx)
	if err != nil {
		return result, err
	}
	err = s.backend.Queue.Run(ctx, c.who.Name, func(ctx context.Context) (err error) {
		result, err = do(ctx, c)
		return err
	})
	return result, err
}

func (s *session) Check(ctx context.Context) error {
	_, err := s.identify(ctx)
	return err
}

func (s *session) ParameterTypes(ctx context.Context, sql string) ([]string, error) {
	return inTurn(ctx, s, func(ctx context.Context, c caller) ([]string, error) {
		return c.Reader.ParameterTypes(ctx, c.who, sql)
	})
}

func (s *session) Describe(ctx context.Context, sql string) ([]catalog.Column, error) {
	return inTurn(ctx, s, func(ctx context.Context, c caller) ([]catalog.Column, error) {
		return c.Reader.Describe(ctx, c.who, sql)
	})
}

func (s *session) Tables(ctx context.Context) ([]contract.ReadableTable, error) {
	return inTurn(ctx, s, func(ctx context.Context, c caller) ([]contract.ReadableTable, error) {
		return c.QueryableTables(ctx, c.who)
	})
}

func (s *session) Query(ctx context.Context, sql string) (pgwire.Result, error) {
	return s.start(ctx, func(ctx context.Context, c caller, rows contract.RowStream) error {
		return c.Reader.Stream(ctx, c.who, sql, rows)
	})
}

func (s *session) QueryScratch(ctx context.Context, q contract.ScratchQuery) (pgwire.Result, error) {
	return s.start(ctx, func(ctx context.Context, c caller, rows contract.RowStream) error {
		return c.Reader.StreamScratch(ctx, c.who, q, rows)
	})
}

func (s *session) RefuseWrite(ctx context.Context, command string) error {
	c, err := s.identify(ctx)
	if err != nil {
		return err
	}
	// No role has this action, and a project's rules can only add denials.
	return c.Guard.Commit(
		ctx,
		policy.Input{Action: "write_sql", Principal: c.who, Operation: command},
		catalog.Change{},
	)
}
