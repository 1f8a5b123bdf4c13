package database

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/rowjson"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// ledger is the table in which a database records the ids of the appends that it has received.
const ledger = "sluice_deliveries"

// Writing holds rows for a table, which is created if it is missing.
type Writing struct {
	Table   string
	Columns []catalog.Column
	// Each visits the rows, with their values as engine.Session.Query gives them.
	Each func(visit func(values []any) error) error
	// AppendOnce, if set, is an id: the rows are appended unless an append with that id has been committed. If it is
	// "", they replace the table's rows.
	AppendOnce string
}

// target returns the quoted table with its list of columns.
func (w Writing) target(s server) string {
	names := make([]string, len(w.Columns))
	for i, column := range w.Columns {
		names[i] = s.quote(column.Name)
	}
	return quoteTable(s, w.Table) + " (" + strings.Join(names, ", ") + ")"
}

// receiver hides the differences between the servers in writing.
type receiver interface {
	// columnType returns the server's type for one of the lake's.
	columnType(t coltype.Type) string
	// prepare refuses a quoted table that cannot be written in one transaction.
	prepare(ctx context.Context, table string) error
	// empty deletes a table's rows, and keeps other writers waiting. It fails if that would change another table.
	empty(ctx context.Context, table string) error
	insert(ctx context.Context, w Writing) error
}

// Write delivers rows in one transaction.
func (c *Conn) Write(ctx context.Context, w Writing) error {
	each := w.Each
	w.Each = func(visit func([]any) error) error {
		// An error from visit may be the driver's. Any other comes from the engine, and is safe to show.
		var visitErr error
		err := each(func(values []any) error {
			visitErr = visit(values)
			return visitErr
		})
		if visitErr == nil && err != nil {
			return safeError{err}
		}
		return visitErr
	}
	return c.failed("write "+w.Table, c.write(ctx, w))
}

func (c *Conn) write(ctx context.Context, w Writing) error {
	var definitions []string
	for _, column := range w.Columns {
		t, err := coltype.Parse(column.Type)
		if err != nil {
			return safeError{err}
		}
		definitions = append(definitions, c.quote(column.Name)+" "+c.columnType(t))
	}
	if err := c.ensure(ctx, quoteTable(c, w.Table), strings.Join(definitions, ", ")); err != nil {
		return err
	}
	ledgerTable := c.quote(ledger)
	if schema, _, qualified := strings.Cut(w.Table, "."); qualified {
		ledgerTable = c.quote(schema) + "." + ledgerTable
	}
	if w.AppendOnce != "" {
		if err := c.ensure(ctx, ledgerTable, "id varchar(64) PRIMARY KEY"); err != nil {
			return err
		}
	}
	if err := c.begin(ctx, false); err != nil {
		return err
	}
	if w.AppendOnce == "" {
		if err := c.empty(ctx, w.Table); err != nil {
			return err
		}
	} else {
		err := c.exec(ctx, "INSERT INTO "+ledgerTable+" (id) VALUES ("+sqltext.String(w.AppendOnce)+")")
		if c.hasCode(err, "23505", "1062") {
			return nil // a duplicate key: an earlier attempt has committed these rows
		}
		if err != nil {
			return err
		}
	}
	if err := c.insert(ctx, w); err != nil {
		return err
	}
	return c.exec(ctx, "COMMIT")
}

// ensure creates a table if it is missing. It looks first, so that the user needs no right to create a table that
// exists.
func (c *Conn) ensure(ctx context.Context, table, definitions string) error {
	err := c.exec(ctx, "SELECT 1 FROM "+table+" LIMIT 0")
	if c.hasCode(err, "42P01", "1146") { // no such table
		// PostgreSQL reports a concurrent creation of the same table as a duplicate.
		err = c.exec(ctx, "CREATE TABLE IF NOT EXISTS "+table+" ("+definitions+")")
		if c.hasCode(err, "23505", "42P07", "42710") {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return c.prepare(ctx, table)
}

func (c *Conn) hasCode(err error, codes ...string) bool {
	code, _ := c.explain(err)
	return slices.Contains(codes, code)
}

// cellOf returns a value that is not NULL as text, or a BLOB's bytes. Nested values are JSON.
func cellOf(value any, duckType string) ([]byte, error) {
	text, isText := value.(string)
	switch {
	case duckType == "BLOB":
		return base64.StdEncoding.AppendDecode([]byte{}, []byte(text))
	case isText:
		return append([]byte{}, text...), nil
	}
	return rowjson.Value(value)
}
