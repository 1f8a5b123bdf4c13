package pgwire

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5/pgproto3"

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
	switch fetch, isFetch := p.statement.(statement.Fetch); {
	case fetch.Move:
		command = "MOVE"
		visit = skipRow
		limit = allRows
	case isFetch:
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
