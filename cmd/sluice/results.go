package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/rowjson"
)

// resultWriter prints a query's result in one format.
type resultWriter interface {
	executor.Rows
	// hasRows reports whether there are rows to show.
	hasRows() bool
	finish() error
}

func newResultWriter(format string, out *printer) (resultWriter, bool) {
	w, ok := map[string]resultWriter{
		"table": &tableWriter{out: out, numeric: map[int]bool{}},
		"csv":   &csvWriter{w: csv.NewWriter(out)},
		"json":  &jsonWriter{w: bufio.NewWriter(out)},
	}[format]
	return w, ok
}

// cellText returns a string as it is, nil as null, and anything else as JSON.
func cellText(value any, null string) (string, error) {
	switch value := value.(type) {
	case nil:
		return null, nil
	case string:
		return value, nil
	default:
		encoded, err := rowjson.Value(value)
		return string(encoded), err
	}
}

// tableRows is the most rows that the table format shows, since it must keep them in memory to align them.
const tableRows = 10_000

type tableWriter struct {
	out     *printer
	rows    [][]string
	numeric map[int]bool
	total   int64
}

func (t *tableWriter) Header(columns []catalog.Column) error {
	t.rows = [][]string{catalog.Relation{Columns: columns}.ColumnNames()}
	return nil
}

func (t *tableWriter) Row(values []any) (err error) {
	t.total++
	if t.total > tableRows {
		return nil
	}
	row := make([]string, len(values))
	for i, value := range values {
		switch value.(type) {
		case int64, float64, json.Number:
			t.numeric[i] = true
		}
		if row[i], err = cellText(value, "NULL"); err != nil {
			return err
		}
	}
	t.rows = append(t.rows, row)
	return nil
}

func (t *tableWriter) hasRows() bool { return t.total > 0 }

func (t *tableWriter) finish() error {
	t.out.table(t.rows, t.numeric)
	if t.total > tableRows {
		t.out.line("(the first %d of %s; --format csv or json prints all)", tableRows, count(t.total, "row"))
	} else {
		t.out.line("(%s)", count(t.total, "row"))
	}
	return t.out.failure
}

type csvWriter struct {
	w     *csv.Writer
	lines int
}

func (c *csvWriter) Header(columns []catalog.Column) error {
	names := make([]any, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return c.Row(names)
}

func (c *csvWriter) Row(values []any) (err error) {
	row := make([]string, len(values))
	for i, value := range values {
		if row[i], err = cellText(value, ""); err != nil {
			return err
		}
		// A spreadsheet would run text that starts like a formula.
		if _, isText := value.(string); isText && row[i] != "" && strings.ContainsRune("=+-@\t\r", rune(row[i][0])) {
			row[i] = "'" + row[i]
		}
	}
	c.lines++
	return c.w.Write(row)
}

func (c *csvWriter) hasRows() bool { return c.lines > 1 }

func (c *csvWriter) finish() error {
	c.w.Flush()
	return c.w.Error()
}

type jsonWriter struct {
	w       *bufio.Writer
	keys    rowjson.Encoder
	started bool
}

func (j *jsonWriter) Header(columns []catalog.Column) error {
	j.keys = rowjson.NewEncoder(columns)
	return nil
}

func (j *jsonWriter) Row(values []any) error {
	row, err := j.keys.Row(values)
	if err != nil {
		return err
	}
	before := ","
	if !j.started {
		before = "["
		j.started = true
	}
	_, err = fmt.Fprintf(j.w, "%s\n  %s", before, row)
	return err
}

func (j *jsonWriter) hasRows() bool { return j.started }

func (j *jsonWriter) finish() error {
	end := "\n]\n"
	if !j.started {
		end = "[]\n"
	}
	if _, err := j.w.WriteString(end); err != nil {
		return err
	}
	return j.w.Flush()
}
