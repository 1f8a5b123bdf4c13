package pgwire

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

const allRows = math.MaxInt64

// execute runs a portal. If it gives rows, it is suspended after maxRows of them, unless that is 0.
func (c *conn) execute(ctx context.Context, p *portal, maxRows int64) error {
	var tag string
	var err error
	switch s := p.statement.(type) {
	case statement.Query, statement.Show, statement.Fetch:
		return c.sendRows(ctx, p, cmp.Or(maxRows, allRows))
	case statement.Write:
		return c.refuseWrite(ctx, s)
	case statement.Declare:
		tag, err = "DECLARE CURSOR", c.declare(ctx, s, p.sql)
	case statement.Copy:
		tag, err = c.copyOut(ctx, p, s)
	default:
		if err = c.session.Check(ctx); err == nil {
			tag, err = c.runCommand(s)
		}
	}
	switch {
	case err != nil:
		return err
	case tag == "":
		c.send(&pgproto3.EmptyQueryResponse{})
	default:
		c.complete(tag)
	}
	return nil
}

func (c *conn) complete(tag string) { c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)}) }

func (c *conn) sendRows(ctx context.Context, p *portal, limit int64) error {
	if err := c.open(ctx, p); err != nil {
		return err
	}
	visit := func(row []any) error {
		return c.sendBuilt(dataRow, func(buffer []byte) ([]byte, error) {
			return appendFields(buffer, p.columns, p.formats, row)
		})
	}
	command := "SELECT"
	if fetch, ok := p.statement.(statement.Fetch); ok && fetch.Move {
		command, visit, limit = "MOVE", skipRow, allRows
	} else if ok {
		command = "FETCH"
	}
	count, err := p.rows.read(ctx, limit, visit)
	_, isShow := p.statement.(statement.Show)
	switch {
	case err != nil:
		return err
	case count == limit:
		c.send(&pgproto3.PortalSuspended{})
	case isShow:
		c.complete("SHOW")
	default:
		c.complete(fmt.Sprintf("%s %d", command, count))
	}
	return nil
}

// runCommand runs a statement that concerns only the connection. It returns its tag, which an empty one lacks.
func (c *conn) runCommand(s statement.Statement) (tag string, err error) {
	switch s := s.(type) {
	case statement.Begin:
		return s.Tag, c.begin(s)
	case statement.End:
		return c.end(s)
	case statement.Savepoint:
		return "SAVEPOINT", c.addSavepoint(s.Name)
	case statement.Release:
		return "RELEASE", c.releaseSavepoint(s.Name)
	case statement.RollbackTo:
		return "ROLLBACK", c.rollBackTo(s.Name)
	case statement.Set:
		c.settings, err = c.settings.Set(s.Name, s.Values, s.Local)
		return "SET", err
	case statement.Reset:
		return "RESET", c.reset(s.Name)
	case statement.Close:
		return c.closeCursor(s.Cursor)
	case statement.Deallocate:
		return c.deallocate(s.Name)
	case statement.DiscardAll:
		return "DISCARD ALL", c.discardAll()
	case statement.Done:
		return s.Tag, nil
	}
	return "", nil
}

func (c *conn) show(ctx context.Context, s statement.Show) (rows, []column, error) {
	if err := c.session.Check(ctx); err != nil {
		return nil, nil, err
	}
	if s.Name != "" {
		setting, err := c.settings.Get(s.Name)
		return &fixedRows{{setting.Value}}, textColumns(setting.Name), err
	}
	var all fixedRows
	for _, setting := range c.settings.All() {
		all = append(all, []any{setting.Name, setting.Value, nil})
	}
	return &all, textColumns("name", "setting", "description"), nil
}

func (c *conn) reset(name string) (err error) {
	if name == "" {
		c.settings = c.settings.Reset()
		return nil
	}
	c.settings, err = c.settings.Set(name, nil, false)
	return err
}

func (c *conn) deallocate(name string) (tag string, err error) {
	if name == "" {
		c.forgetAll()
		return "DEALLOCATE ALL", nil
	}
	if c.statements[name] == nil {
		return "", unknownStatement(name)
	}
	c.forget(name)
	return "DEALLOCATE", nil
}

func (c *conn) forgetAll() {
	clear(c.statements)
	c.statementBytes = 0
}

func (c *conn) discardAll() error {
	if c.status != outsideTransaction {
		return sqlstate.InTransaction.Errorf("DISCARD ALL cannot run in a transaction; end that first")
	}
	c.closePortals(everyPortal)
	c.forgetAll()
	c.settings = c.settings.Reset()
	return nil
}
