package pgwire

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

// declare starts the cursor's query at once, so that a denial is the answer to DECLARE.
func (c *conn) declare(ctx context.Context, s statement.Declare, sql string) error {
	if c.status == outsideTransaction && !s.Hold {
		return sqlstate.NoTransaction.Errorf("a cursor needs a transaction; send BEGIN first, or declare it WITH HOLD")
	}
	cursor := &portal{statement: statement.Query{SQL: sql}, sql: sql, size: len(sql), hold: s.Hold}
	if s.Binary {
		cursor.formats = formats{pgproto3.BinaryFormat}
	}
	if err := c.addPortal(s.Cursor, cursor); err != nil {
		return err
	}
	err := c.open(ctx, cursor)
	if err != nil {
		c.closePortal(s.Cursor)
	}
	return err
}

func (c *conn) closeCursor(name string) (tag string, err error) {
	if name == "" {
		c.closePortals(everyPortal)
		return "CLOSE CURSOR ALL", nil
	}
	if _, err := c.usablePortal(name); err != nil {
		return "", err
	}
	c.closePortal(name)
	return "CLOSE CURSOR", nil
}

// fetched are the rows of a cursor that one FETCH asks for.
type fetched struct {
	cursor       *openResult
	toSkip, left int64
}

func (c *conn) fetch(ctx context.Context, s statement.Fetch) (rows, []column, error) {
	cursor, err := c.usablePortal(s.Cursor)
	if err != nil {
		return nil, nil, err
	}
	if _, isQuery := cursor.statement.(statement.Query); !isQuery {
		return nil, nil, sqlstate.WrongState.Errorf("the portal %q has no query; fetch from a cursor", s.Cursor)
	}
	if err := c.open(ctx, cursor); err != nil {
		return nil, nil, err
	}
	f := &fetched{cursor: cursor.rows.(*openResult), left: s.Count}
	distance := s.Count
	if s.Direction == statement.Absolute {
		distance -= f.cursor.position
	}
	// A FETCH at distance 0 asks for the latest row again, unless no row has been read yet.
	if s.Count < 0 || distance < 0 || distance == 0 && f.cursor.position > 0 && !s.Move {
		return nil, nil, sqlstate.WrongState.Errorf("cursors only move forward; declare the cursor again to start over")
	}
	if s.Direction != statement.Forward {
		f.toSkip, f.left = max(0, distance-1), min(1, distance)
	}
	return f, cursor.columns, nil
}

func skipRow([]any) error { return nil }

func (f *fetched) read(ctx context.Context, limit int64, visit func([]any) error) (int64, error) {
	if f.toSkip > 0 {
		if _, err := f.cursor.read(ctx, f.toSkip, skipRow); err != nil {
			return 0, err
		}
		f.toSkip = 0
	}
	count, err := f.cursor.read(ctx, min(limit, f.left), visit)
	f.left -= count
	return count, err
}

// close leaves the cursor open.
func (*fetched) close() {}
