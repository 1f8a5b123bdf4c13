package database

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

var postgresColumnTypes = map[string]string{
	"VARCHAR": "text",
	"BLOB":    "bytea",
	"FLOAT":   "real",
	"DOUBLE":  "double precision",
}

func (*postgres) columnType(t coltype.Type) string {
	if len(t.Fields) > 0 {
		return "json"
	}
	return cmp.Or(postgresColumnTypes[t.Kind], t.String())
}

func (*postgres) prepare(context.Context, string) error { return nil }

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (p *postgres) insert(ctx context.Context, w Writing) error {
	columns, err := p.copyColumns(ctx, w)
	if err != nil {
		return err
	}
	from, to := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(to, 64<<10)
		writeErr := w.Each(func(values []any) error { return copyRow(buffered, values, columns) })
		flushErr := buffered.Flush()
		err := cmp.Or(writeErr, flushErr)
		produced <- err
		_ = to.CloseWithError(err)
	}()
	_, err = p.conn.CopyFrom(ctx, from, "COPY "+w.target(p)+" FROM STDIN")
	_ = from.Close()
	if cause := <-produced; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

// copyColumn has a column's type in the lake and in the server.
type copyColumn struct {
	name string
	from coltype.Type
	to   *postgresType
}

func (p *postgres) copyColumns(ctx context.Context, w Writing) ([]copyColumn, error) {
	types := postgresCatalog{server: p, known: map[string]*postgresType{}}
	fields, err := types.fieldsOf(ctx, sqltext.String(quoteTable(p, w.Table))+"::regclass")
	if err != nil {
		return nil, err
	}
	columns := make([]copyColumn, len(w.Columns))
	for i, c := range w.Columns {
		columns[i] = copyColumn{name: c.Name, to: &postgresType{}} // if the table lacks it, COPY says so
		if at := slices.IndexFunc(fields, func(f postgresField) bool { return f.name == c.Name }); at >= 0 {
			columns[i].to = fields[at].postgresType
		}
		if columns[i].from, err = coltype.Parse(c.Type); err != nil {
			return nil, safeError{err}
		}
	}
	return columns, nil
}

// copyRow writes a row in COPY's text format. It checks only its last write, since a bufio.Writer repeats an earlier
// error.
func copyRow(to *bufio.Writer, values []any, columns []copyColumn) error {
	for i, value := range values {
		if i > 0 {
			_ = to.WriteByte('\t')
		}
		if value == nil {
			_, _ = to.WriteString(`\N`)
			continue
		}
		c := columns[i]
		text, err := c.to.format(value, c.from)
		if err != nil {
			return safeError{
				fault.New(
					fault.Data,
					"the table's column %s would not keep a value: %v; cast it, or make the column jsonb",
					c.name,
					err,
				),
			}
		}
		_, _ = copyEscapes.WriteString(to, text)
	}
	return to.WriteByte('\n')
}
