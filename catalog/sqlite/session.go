package sqlite

import (
	"context"
	"database/sql"
	"errors"
)

// session is a transaction that prepares each statement once.
type session struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt // closed with the transaction
}

func (s *store) inSession(ctx context.Context, db *sql.DB, work func(*session) error) error {
	return s.transact(ctx, db, func(tx *sql.Tx) error {
		return work(&session{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}})
	})
}

// prepare returns the cached statement for a query. It also checks for cancellation, because statements run without the
// context: with one, the driver would start a goroutine for each row.
func (q *session) prepare(query string) (*sql.Stmt, error) {
	if err := q.ctx.Err(); err != nil {
		return nil, err
	}
	if q.statements[query] == nil {
		statement, err := q.tx.Prepare(query)
		if err != nil {
			return nil, err
		}
		q.statements[query] = statement
	}
	return q.statements[query], nil
}

func (q *session) exec(query string, args ...any) error {
	statement, err := q.prepare(query)
	if err != nil {
		return err
	}
	_, err = statement.Exec(args...)
	return err
}

func (q *session) row(query string, args []any, into ...any) error {
	statement, err := q.prepare(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(into...)
}

func (q *session) each(query string, args []any, visit func(*sql.Rows) error) error {
	statement, err := q.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = visit(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close(), q.ctx.Err())
}
