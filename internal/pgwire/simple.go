package pgwire

import (
	"context"

	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

// simpleQuery runs statements one after the other, up to the first that fails.
func (c *conn) simpleQuery(sql string) error {
	c.closeStatement("")
	c.closePortal("")
	statements, err := c.parseSQL(sql)
	if err != nil {
		return err
	}
	for _, s := range statements {
		if err := c.interruptibly(func(ctx context.Context) error { return c.runSimple(ctx, s) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) parseSQL(sql string) ([]statement.Statement, error) {
	if len(sql) > dialect.MaxSQLBytes {
		return nil, dialect.ErrTooLong
	}
	defer c.lockParsing(len(sql))()
	return statement.Parse(sql)
}

func (c *conn) runSimple(ctx context.Context, s statement.Statement) error {
	if err := c.checkTransaction(s); err != nil {
		return err
	}
	p := &portal{statement: s, sql: queryOf(s)}
	defer p.close()
	if fetch, ok := s.(statement.Fetch); ok && c.portals[fetch.Cursor] != nil {
		p.formats = c.portals[fetch.Cursor].formats
	}
	if returnsRows(s) {
		if err := c.describePortal(ctx, p); err != nil {
			return err
		}
	}
	return c.execute(ctx, p, 0)
}
