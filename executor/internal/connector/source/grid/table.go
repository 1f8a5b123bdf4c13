// Package grid finds the table among the rows of a CSV file or a spreadsheet. Its errors and notes quote no cell.
package grid

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

const (
	sampleBytes = 256 << 10
	sampleRows  = 300
	// DirectRowBytes is the longest row that DuckDB is asked to read.
	DirectRowBytes = 2 << 20
	// MaxColumns bounds a table's width.
	MaxColumns = 10_000
)

// Options configures the search for a table.
type Options struct {
	dialect.Dialect
	// Earlier is the dialect of earlier loads, which decides what a file leaves ambiguous.
	Earlier dialect.Dialect
	// Types holds the types that columns must have. Declared holds the columns that the user has named,
	// and Seen those of earlier files. All go by lower-case name.
	Types          map[string]string
	Declared, Seen map[string]bool
	// Protected rejects a doubtful header sooner, since names reach the catalog unencrypted. With NamesNeedProof, a
	// first row is taken for the header only if there is evidence that it is.
	Protected, NamesNeedProof bool
	// Thorough reads every row even of a file that seems clean. Convert also rules out Table.Direct.
	Thorough, Convert bool
}

// Table is where a file's data is.
type Table struct {
	File
	Names []string
	Notes []string // each is a phrase that follows the file's name
	// Cells says for each name what a sheet has stored that its text does not show.
	Cells []CellKinds
	// Direct is set if DuckDB can read the file itself: as far as it was read, it is a header and rows of data in
	// UTF-8.
	Direct                                  bool
	Separator, Encoding, Compression, Sheet string

	open   func(context.Context) (cursor, error)
	header []row
	titles int      // the rows above the header that are not empty
	labels []string // the names as the file has them, one for each cell of a row
	typed  []bool   // whether a column is mostly numbers or dates
	width  int      // the cells of a row
	kept   []int    // the cells that are columns
	// The data lies between these lines.
	after, before int
}

func (t *Table) note(format string, arguments ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, arguments...))
}

// Header returns the cells of a direct table's first row.
func (t *Table) Header() []string { return t.header[0].cells }

func (t *Table) hasPlainHeader() bool {
	return len(t.header) == 1 && t.header[0].line == 1 && len(t.header[0].cells) == t.width &&
		!slices.Contains(t.labels[1:], "") && !strings.ContainsAny(t.header[0].text, "\r\n")
}

// repeatsHeader reports whether a row repeats the header, as where several exports were concatenated.
func (t *Table) repeatsHeader(r row) bool {
	return slices.ContainsFunc(t.header, func(h row) bool {
		for i := range max(len(r.cells), len(h.cells)) {
			if cell := r.cell(i); cell != h.cell(i) && (i > 0 || strings.Trim(cell, byteOrderMark+`"`) != h.cell(i)) {
				return false
			}
		}
		return h.filled() > 1
	})
}

// Rows yields a table's data.
type Rows struct {
	table  *Table
	cursor cursor
	cells  []string
}

// Rows starts at the first row. The caller closes the result.
func (t *Table) Rows(ctx context.Context) (*Rows, error) {
	c, err := t.open(ctx)
	return &Rows{t, c, make([]string, len(t.kept))}, err
}

// Next returns a cell for each name, and the row's line. The cells are valid until the next call. After the last row it
// returns io.EOF.
func (rows *Rows) Next() ([]string, int, error) {
	for t := rows.table; ; {
		r, err := rows.cursor.next()
		switch {
		case err != nil:
			return nil, 0, err
		case r.line >= t.before:
			return nil, 0, io.EOF
		case r.line <= t.after, t.width > 1 && r.isEmpty(), t.repeatsHeader(r):
			continue
		case r.isEmpty():
			r.cells = r.cells[:1] // in a single column it is a NULL, whatever separators it has
		}
		if err := t.checkWidth(r); err != nil {
			return nil, 0, err
		}
		for i, position := range t.kept {
			rows.cells[i] = r.cells[position]
		}
		return rows.cells, r.line, nil
	}
}

// Close closes the file.
func (rows *Rows) Close() { rows.cursor.close() }

func (t *Table) checkWidth(r row) error {
	named := len(t.labels)
	switch {
	case len(r.cells) < t.width:
		return t.errorAt(
			r.line,
			"the row has fewer cells than the %d of the header; complete or remove it or, "+
				"if notes follow the table, set %s",
			t.width,
			dialect.Fix("footer"),
		)
	case len(r.cells) > t.width, !(row{cells: r.cells[named:]}).isEmpty():
		return t.errorAt(
			r.line,
			"the row has more cells than the %d of the header; put cells that contain the separator in quotes, "+
				"or set %s or, under a title, %s",
			named,
			dialect.Fix("separator"),
			dialect.Fix("skip"),
		)
	}
	return nil
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
