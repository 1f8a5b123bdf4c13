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

// ledger is the table in which a database notes the appends that it has taken.
const ledger = "sluice_deliveries"

// Writing is rows for a table, which is made if it is missing.
type Writing struct {
	Table   string
	Columns []catalog.Column
	// Each visits the rows, with their values as engine.Session.Query gives them.
	Each func(visit func(values []any) error) error
	// AppendOnce, if set, names rows to add unless they have been. Otherwise they replace the table's.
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

// receiver is what differs between the servers in writing.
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
		var refused error
		if err := each(
			func(values []any) error { refused = visit(values); return refused },
		); refused == nil &&
			err != nil {
			return own{err}
		}
		return refused
	}
	return c.failed("write "+w.Table, c.write(ctx, w))
}

func (c *Conn) write(ctx context.Context, w Writing) error {
	var definitions []string
	for _, column := range w.Columns {
		t, err := coltype.Parse(column.Type)
		if err != nil {
			return own{err}
		}
		definitions = append(definitions, c.quote(column.Name)+" "+c.columnType(t))
	}
	table, notes := quoteTable(c, w.Table), c.quote(ledger)
	if schema, _, qualified := strings.Cut(w.Table, "."); qualified {
		notes = c.quote(schema) + "." + notes
	}
	err := c.ensure(ctx, table, strings.Join(definitions, ", "))
	if err == nil && w.AppendOnce != "" {
		err = c.ensure(ctx, notes, "id varchar(64) PRIMARY KEY")
	}
	if err == nil {
		err = c.begin(ctx, false)
	}
	if err != nil {
		return err
	}
	if w.AppendOnce == "" {
		err = c.empty(ctx, w.Table)
	} else if err = c.exec(ctx, "INSERT INTO "+notes+" (id) VALUES ("+sqltext.String(w.AppendOnce)+")"); c.hasCode(err, "23505", "1062") {
		return nil // an earlier attempt got through
	}
	if err == nil {
		err = c.insert(ctx, w)
	}
	if err != nil {
		return err
	}
	return c.exec(ctx, "COMMIT")
}

// ensure looks first, so that a table that exists needs no right to create one.
func (c *Conn) ensure(ctx context.Context, table, definitions string) error {
	err := c.exec(ctx, "SELECT 1 FROM "+table+" LIMIT 0")
	if c.hasCode(err, "42P01", "1146") {
		// PostgreSQL reports another's creation at the same moment as a duplicate.
		if err = c.exec(
			ctx,
			"CREATE TABLE IF NOT EXISTS "+table+" ("+definitions+")",
		); c.hasCode(
			err,
			"23505",
			"42P07",
			"42710",
		) {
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
