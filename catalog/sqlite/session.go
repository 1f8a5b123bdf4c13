package sqlite

import (
	"context"
	"database/sql"
	"errors"
)

// session is a transaction. It checks for cancellation between statements, which run without the context: with one,
// the driver would start a goroutine for each row.
type session struct {
	ctx context.Context
	tx  *sql.Tx
}

func (s *store) inSession(ctx context.Context, db *sql.DB, work func(*session) error) error {
	return s.transact(ctx, db, func(tx *sql.Tx) error {
		return work(&session{ctx: ctx, tx: tx})
	})
}

func (q *session) exec(query string, args ...any) error {
	if err := q.ctx.Err(); err != nil {
		return err
	}
	_, err := q.tx.Exec(query, args...)
	return err
}

func (q *session) row(query string, args []any, into ...any) error {
	if err := q.ctx.Err(); err != nil {
		return err
	}
	return q.tx.QueryRow(query, args...).Scan(into...)
}

func (q *session) each(query string, args []any, visit func(*sql.Rows) error) error {
	if err := q.ctx.Err(); err != nil {
		return err
	}
	rows, err := q.tx.Query(query, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = visit(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close(), q.ctx.Err())
}
