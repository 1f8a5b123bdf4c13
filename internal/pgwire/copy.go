package pgwire

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

// A binary COPY starts with a signature, no flags and no extension, and ends with a row of -1 fields.
const (
	binaryCopyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryCopyTrailer = "\xff\xff"
)

func (c *conn) copyOut(ctx context.Context, p *portal, s statement.Copy) (tag string, err error) {
	source, columns, err := c.startResult(ctx, p.sql)
	if err != nil {
		return "", err
	}
	defer source.close()
	var count int64
	if s.Format == "binary" {
		count, err = c.copyBinary(ctx, source, columns)
	} else {
		count, err = c.copyLines(ctx, source, columns, s)
	}
	if err != nil {
		return "", err
	}
	c.send(&pgproto3.CopyDone{})
	return fmt.Sprintf("COPY %d", count), nil
}

func (c *conn) startCopy(format byte, columns []column) {
	codes := slices.Repeat([]uint16{uint16(format)}, len(columns))
	c.send(&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: codes})
}

// copyBinary sends the header in one message with what follows it, as PostgreSQL does. Clients rely on that.
func (c *conn) copyBinary(ctx context.Context, source rows, columns []column) (int64, error) {
	c.startCopy(pgproto3.BinaryFormat, columns)
	header := binaryCopyHeader
	count, err := source.read(ctx, allRows, func(row []any) error {
		return c.sendBuilt(copyData, func(buffer []byte) ([]byte, error) {
			buffer = append(buffer, header...)
			header = ""
			return appendFields(buffer, columns, formats{pgproto3.BinaryFormat}, row)
		})
	})
	if err == nil {
		c.send(&pgproto3.CopyData{Data: []byte(header + binaryCopyTrailer)})
	}
	return count, err
}

func (c *conn) copyLines(ctx context.Context, source rows, columns []column, s statement.Copy) (int64, error) {
	names := make([]string, len(columns))
	header := make([]any, len(columns))
	for i, column := range columns {
		names[i] = column.name
		header[i] = column.name
	}
	alwaysQuoted, err := forceQuoted(names, s.ForceQuote)
	if err != nil {
		return 0, err
	}
	lines := lineFormat{Copy: s, columns: columns, alwaysQuoted: alwaysQuoted}
	c.startCopy(pgproto3.TextFormat, columns)
	if s.Header {
		headerLine := lineFormat{Copy: s, columns: textColumns(names...), alwaysQuoted: make([]bool, len(names))}
		if err := c.sendLine(&headerLine, header); err != nil {
			return 0, err
		}
	}
	return source.read(ctx, allRows, func(row []any) error { return c.sendLine(&lines, row) })
}

// forceQuoted returns, for each column, whether FORCE_QUOTE covers it.
func forceQuoted(names, forceQuote []string) ([]bool, error) {
	isForced := map[string]bool{}
	for _, name := range names {
		isForced[name] = false
	}
	for _, name := range forceQuote {
		if _, isCopied := isForced[name]; !isCopied && name != "*" {
			return nil, sqlstate.UnknownColumn.Errorf("FORCE_QUOTE names %q, which is not copied; leave it out", name)
		}
		isForced[name] = true
	}
	quoted := make([]bool, len(names))
	for i, name := range names {
		quoted[i] = isForced[name] || isForced["*"]
	}
	return quoted, nil
}

func (c *conn) sendLine(format *lineFormat, row []any) error {
	return c.sendBuilt(copyData, func(buffer []byte) ([]byte, error) { return format.appendLine(buffer, row) })
}

// lineFormat writes rows as lines of text or CSV.
type lineFormat struct {
	statement.Copy
	columns      []column
	alwaysQuoted []bool
	// text is reused for each value.
	text []byte
}

func (f *lineFormat) appendLine(line []byte, row []any) (_ []byte, err error) {
	for i, value := range row {
		if i > 0 {
			line = append(line, f.Delimiter...)
		}
		if value == nil {
			line = append(line, f.Null...)
			continue
		}
		if f.text, err = f.columns[i].AppendText(f.text[:0], value); err != nil {
			return nil, err
		}
		switch {
		case f.Format == "text":
			line = f.appendEscaped(line)
		case f.alwaysQuoted[i] || f.needsQuotes():
			line = f.appendQuoted(line)
		default:
			line = append(line, f.text...)
		}
	}
	return append(line, '\n'), nil
}

var copyEscapes = [256]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v', '\\': '\\'}

func (f *lineFormat) appendEscaped(line []byte) []byte {
	for _, b := range f.text {
		switch {
		case copyEscapes[b] != 0:
			line = append(line, '\\', copyEscapes[b])
		case b == f.Delimiter[0]:
			line = append(line, '\\', b)
		default:
			line = append(line, b)
		}
	}
	return line
}

// needsQuotes reports whether the value, without quotes, would be read as NULL, as the end of the data, or in parts.
func (f *lineFormat) needsQuotes() bool {
	isEndMarker := len(f.columns) == 1 && string(f.text) == `\.`
	return string(f.text) == f.Null || isEndMarker || bytes.ContainsAny(f.text, "\r\n"+f.Delimiter+f.Quote)
}

func (f *lineFormat) appendQuoted(line []byte) []byte {
	line = append(line, f.Quote...)
	for _, b := range f.text {
		if b == f.Quote[0] || b == f.Escape[0] {
			line = append(line, f.Escape...)
		}
		line = append(line, b)
	}
	return append(line, f.Quote...)
}
