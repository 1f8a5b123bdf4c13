package grid

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

const (
	maxWorkbookBytes = 1 << 30
	maxSheetCells    = 50_000_000
)

// XLSX finds the table in a sheet of a workbook, which it holds in memory. A row's number is its line.
func XLSX(ctx context.Context, f File, o Options) (*Table, error) {
	// With equal limits, the library unpacks nothing into temporary files.
	book, err := excelize.OpenFile(
		f.Path,
		excelize.Options{RawCellValue: true, UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes},
	)
	if err != nil {
		return nil, f.badWorkbook()
	}
	defer book.Close() //nolint:errcheck // it only frees memory
	t := &Table{File: f}
	if t.Sheet, err = t.chooseSheet(book, o); err != nil {
		return nil, err
	}
	rows, err := newSheet(f, book, t.Sheet, o.Decimal).read(ctx)
	if err != nil {
		return nil, err
	}
	if o.Skip != nil {
		rows = rows[min(*o.Skip, len(rows)):]
	}
	t.open = func(context.Context) (cursor, error) { return &sheetCursor{rows}, nil }
	if _, err := t.locateTable(ctx, o); err != nil {
		return nil, err
	}
	if err := t.survey(ctx, o); err != nil {
		return nil, err
	}
	t.finishCells(rows, o)
	return t, nil
}

// badWorkbook returns the error for a damaged workbook. It leaves out the library's message, which may quote the file.
func (f File) badWorkbook() error {
	return fault.Invalidf(
		"%s cannot be read as xlsx; check that it is complete, has no password and unpacks to less than 1 GiB, "+
			"or save it again as .xlsx or CSV",
		f.Name,
	)
}

func (t *Table) chooseSheet(book *excelize.File, o Options) (string, error) {
	all := book.GetSheetList()
	listed := func(names []string) string {
		if o.Protected {
			return count(len(names), "sheet")
		}
		return fmt.Sprintf("the sheets %q", names)
	}
	if o.Sheet != "" {
		if at := slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(name, o.Sheet) }); at >= 0 {
			return all[at], nil
		}
		if position, err := strconv.Atoi(o.Sheet); err == nil && position >= 1 && position <= len(all) {
			return all[position-1], nil
		}
		return "", fault.Invalidf(
			"%s has no sheet %q, but %s; correct %s",
			t.Name,
			o.Sheet,
			listed(all),
			dialect.Fix("sheet"),
		)
	}
	filled := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !showsCells(book, name) })
	earlier := slices.IndexFunc(filled, func(name string) bool { return SheetKey(name) == o.Earlier.Sheet })
	switch {
	case len(filled) == 0:
		return "", fault.Invalidf(
			"%s is empty, or its sheets are hidden; it needs at least a header row, or %s",
			t.Name,
			dialect.Fix("sheet"),
		)
	case len(filled) > 1 && earlier < 0:
		return "", fault.Invalidf(
			"%s has data in %s; set %s to a name, or to a position from 1",
			t.Name,
			listed(filled),
			dialect.Fix("sheet"),
		)
	}
	chosen := filled[max(earlier, 0)]
	if len(all) > 1 {
		t.note(
			"is read from sheet %d of %d (%s changes that)",
			slices.Index(all, chosen)+1,
			len(all),
			dialect.Fix("sheet"),
		)
	}
	return chosen, nil
}

// SheetKey returns a short hash by which a sheet is remembered, since its name may be a person's.
func SheetKey(name string) string { return fmt.Sprintf("%.3x", sha256.Sum256([]byte(name))) }

// showsCells reports whether a sheet is visible and not empty. It is true for a damaged sheet, so that reading it
// reports the damage.
func showsCells(book *excelize.File, sheet string) bool {
	if visible, err := book.GetSheetVisible(sheet); err == nil && !visible {
		return false
	}
	rows, err := book.Rows(sheet)
	if err != nil {
		return true
	}
	defer rows.Close() //nolint:errcheck // it only frees memory
	for rows.Next() {
		if cells, err := rows.Columns(); err != nil || !(row{cells: cells}).isEmpty() {
			return true
		}
	}
	return rows.Error() != nil
}

type sheetCursor struct{ rows []row }

func (c *sheetCursor) next() (row, error) {
	if len(c.rows) == 0 {
		return row{}, io.EOF
	}
	r := c.rows[0]
	c.rows = c.rows[1:]
	return r, nil
}

func (*sheetCursor) irregular() bool { return true }

func (*sheetCursor) close() {}
