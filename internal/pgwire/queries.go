package pgwire

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/pgcatalog"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

type tableLister = func() ([]contract.ReadableTable, error)

// tablesOnce lists the user's tables for one statement. They are never kept for the next, since the rules may change.
func (c *conn) tablesOnce(ctx context.Context) tableLister {
	return sync.OnceValues(func() ([]contract.ReadableTable, error) { return c.session.Tables(ctx) })
}

func (c *conn) translate(sql string, tables tableLister) (dialect.Query, error) {
	defer c.lockParsing(len(sql))()
	return dialect.Translate(sql, dialect.Connection{
		Settings:  c.settings,
		ProcessID: c.processID,
		Cursors:   slices.Sorted(maps.Keys(c.portals)),
		Tables:    tables,
	})
}

// query starts a query of the lake or of the catalog. It runs until its result is closed or ctx ends.
func (c *conn) query(ctx context.Context, sql string) (Result, error) {
	tables := c.tablesOnce(ctx)
	query, err := c.translate(sql, tables)
	switch {
	case err != nil:
		return nil, err
	case query.ReadsCatalog:
		return c.queryCatalog(ctx, query.SQL, tables)
	}
	return c.session.Query(ctx, query.SQL)
}

func (c *conn) queryCatalog(ctx context.Context, sql string, tables tableLister) (Result, error) {
	readable, err := tables()
	if err != nil {
		return nil, err
	}
	setup := pgcatalog.Setup(c.user, c.settings.SearchPath(), readable)
	return c.session.QueryScratch(ctx, contract.ScratchQuery{Setup: setup, SQL: sql})
}

// describe returns a query's columns. If the query reads the catalog, it has to be started for that.
func (c *conn) describe(ctx context.Context, sql string) ([]column, error) {
	tables := c.tablesOnce(ctx)
	query, err := c.translate(sql, tables)
	if err != nil {
		return nil, err
	}
	if !query.ReadsCatalog {
		described, err := c.session.Describe(ctx, query.SQL)
		if err != nil {
			return nil, err
		}
		return columnsOf(described)
	}
	result, err := c.queryCatalog(ctx, query.SQL, tables)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	return columnsOf(result.Columns())
}

// refuseWrite has the attempt recorded, and words the denial for someone at a SQL prompt.
func (c *conn) refuseWrite(ctx context.Context, write statement.Write) error {
	if err := c.session.RefuseWrite(ctx, write.Command); err != nil && classify(err).Code != sqlstate.Denied {
		return err
	}
	return &sqlstate.Error{
		Code:    sqlstate.ReadOnly,
		Message: "cannot execute " + write.Command + ": SQL clients can only read",
		Hint: "to write a table, use a step, `sluice ingest` or `sluice query --save`; " +
			"to write a file, use COPY TO STDOUT",
	}
}
