package database

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/coltype"
)

var postgresColumnTypes = map[string]string{"VARCHAR": "text", "BLOB": "bytea", "FLOAT": "real", "DOUBLE": "double precision"}

func (*postgres) columnType(t coltype.Type) string {
	if len(t.Fields) > 0 {
		return "json"
	}
	return cmp.Or(postgresColumnTypes[t.Kind], t.String())
}

func (*postgres) prepare(context.Context, string) error { return nil }

// empty does not truncate, which would show readers of an older snapshot an empty table.
func (p *postgres) empty(ctx context.Context, table string) error {
	return p.exec(ctx, "LOCK TABLE "+table+" IN EXCLUSIVE MODE; DELETE FROM "+table)
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (p *postgres) insert(ctx context.Context, into string, w Writing) error {
	from, to := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(to, 64<<10)
		err := cmp.Or(w.Each(func(values []any) error { return copyRow(buffered, values, w.Columns) }), buffered.Flush())
		produced <- err
		_ = to.CloseWithError(err)
	}()
	_, err := p.conn.CopyFrom(ctx, from, "COPY "+into+" FROM STDIN")
	_ = from.Close()
	if cause := <-produced; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

// copyRow leaves the errors of its writes to the last, which repeats them.
func copyRow(to *bufio.Writer, values []any, columns []catalog.Column) error {
	for i, value := range values {
		if i > 0 {
			_ = to.WriteByte('\t')
		}
		if value == nil {
			_, _ = to.WriteString(`\N`)
			continue
		}
		cell, err := cellOf(value, columns[i].Type)
		if err != nil {
			return err
		}
		if columns[i].Type == "BLOB" {
			cell = hex.AppendEncode([]byte(`\x`), cell)
		}
		_, _ = copyEscapes.WriteString(to, string(cell))
	}
	return to.WriteByte('\n')
}
