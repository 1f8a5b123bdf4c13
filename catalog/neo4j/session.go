package neo4j

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
)

const (
	// transactionTimeout is the time after which the server ends a transaction, so that a client that hangs loses the
	// lock.
	transactionTimeout = 2 * time.Minute
	attempts           = 8
)

type params = map[string]any

// runner runs one statement, and hands each row to visit if that is not nil.
type runner func(query string, p params, visit func(row []any) error) error

// session opens a session for writing, even for reads, since only the server that takes writes has the lock.
func (s *store) session(ctx context.Context) neo4j.SessionWithContext {
	return s.driver.NewSession(ctx, neo4j.SessionConfig{DatabaseName: s.database})
}

// query runs a statement that is safe to repeat, in one round trip.
func (s *store) query(ctx context.Context, query string, p params) (rows [][]any, err error) {
	err = s.retry(ctx, func() error {
		session := s.session(ctx)
		defer func() { _ = session.Close(ctx) }()
		result, err := session.Run(ctx, query, p, neo4j.WithTxTimeout(transactionTimeout))
		if err != nil {
			return err
		}
		rows = nil
		return each(ctx, result, collect(&rows))
	})
	return rows, err
}

// transact commits if work succeeds. A timeout of 0 is none.
func (s *store) transact(ctx context.Context, timeout time.Duration, work func(runner) error) error {
	session := s.session(ctx)
	// A commit or a rollback is not cancelled once it has begun, so that its outcome is known.
	finish := func(end func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transactionTimeout)
		defer cancel()
		return end(ctx)
	}
	defer func() { _ = finish(session.Close) }()
	tx, err := session.BeginTransaction(ctx, neo4j.WithTxTimeout(timeout))
	if err != nil {
		return err
	}
	err = work(func(query string, p params, visit func([]any) error) error {
		result, err := tx.Run(ctx, query, p)
		if err != nil {
			return err
		}
		return each(ctx, result, visit)
	})
	if err != nil {
		return err
	}
	if err := finish(tx.Commit); err != nil {
		return unconfirmedError{s.server, err}
	}
	return nil
}

// read runs several statements on one state of the catalog.
func (s *store) read(ctx context.Context, timeout time.Duration, work func(runner) error) error {
	err := s.transact(ctx, timeout, func(run runner) error {
		if err := run(readLock+"RETURN locked", nil, nil); err != nil {
			return err
		}
		return work(run)
	})
	if failure, ok := errors.AsType[unconfirmedError](err); ok {
		return failure.cause // nothing was written
	}
	return err
}

// write runs work in a transaction. work must take writeLock. It is retried only while it is certain that nothing was
// committed.
func (s *store) write(ctx context.Context, edgeKinds []string, work func(runner) error) error {
	select {
	case s.writerSlot <- struct{}{}:
		defer func() { <-s.writerSlot }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.prepareEdges(ctx, edgeKinds); err != nil {
		return err
	}
	return s.retry(ctx, func() error { return s.transact(ctx, transactionTimeout, work) })
}

func (s *store) retry(ctx context.Context, attempt func() error) error {
	for n := 1; ctx.Err() == nil; n++ {
		err := attempt()
		if _, unknown := errors.AsType[unconfirmedError](err); unknown || err == nil {
			return err
		}
		if ctx.Err() == nil && (n == attempts || !isTransient(err, n)) {
			return s.explain(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(5 * time.Millisecond << n):
		}
	}
	return ctx.Err()
}

func each(ctx context.Context, result neo4j.ResultWithContext, visit func([]any) error) error {
	for result.Next(ctx) {
		if visit == nil {
			continue
		}
		if err := visit(result.Record().Values); err != nil {
			return err
		}
	}
	return result.Err()
}

func collect(rows *[][]any) func([]any) error {
	return func(row []any) error {
		*rows = append(*rows, row)
		return nil
	}
}

// one runs a statement that begins with writeLock and returns one row.
func (run runner) one(query string, p params) ([]any, error) {
	var rows [][]any
	if err := run(query, p, collect(&rows)); err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, fmt.Errorf("the database has %d _Catalog nodes, not one; restore the catalog from a backup",
			len(rows))
	}
	return rows[0], nil
}

// as reads a value that may be null.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
