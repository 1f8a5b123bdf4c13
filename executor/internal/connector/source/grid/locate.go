package grid

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

// start is a sample of a file: its first non-empty rows.
type start struct {
	rows  []row
	gap   []bool // whether an empty row comes before
	width int    // the usual number of cells
	used  []bool // whether most of the later rows fill a column
	typed []bool // whether they mostly fill it with numbers or dates
}

// locateTable finds the titles, the header and the table's width, and returns the rows that it has sampled.
func (t *Table) locateTable(ctx context.Context, o Options) ([]row, error) {
	s, err := t.readStart(ctx)
	if err != nil {
		return nil, err
	}
	if len(s.rows) == 0 {
		return nil, fault.Invalidf("%s is empty; it needs at least a header row", t.Name)
	}
	s.measure()
	if s.width > MaxColumns {
		return nil, fault.Invalidf(
			"%s has more than %d columns; check its line endings, or split it",
			t.Name,
			MaxColumns,
		)
	}
	if o.Skip == nil {
		if t.titles, err = t.countTitles(s, o); err != nil {
			return nil, err
		}
	}
	rows := s.rows[t.titles:]
	if t.titles > 0 {
		t.note(
			"has its table from line %d; what is above is left out as a title (%s changes that)",
			rows[0].line,
			dialect.Fix("skip"),
		)
	}
	if err := t.findHeader(s, rows, o); err != nil {
		return nil, err
	}
	t.after = rows[0].line - 1
	t.before = math.MaxInt
	t.typed = s.typed
	if len(t.header) > 0 {
		t.after = t.header[len(t.header)-1].line
	}
	t.chooseWidth(rows[len(t.header):], s.width)
	return s.rows, nil
}

func (t *Table) readStart(ctx context.Context) (s start, err error) {
	c, err := t.open(ctx)
	if err != nil {
		return s, err
	}
	defer c.close()
	for gap, size := false, 0; len(s.rows) < sampleRows && size < maxRowBytes; {
		r, err := c.next()
		switch {
		case errors.Is(err, io.EOF):
			return s, nil
		case err != nil && len(s.rows) < 2:
			return s, err
		case err != nil:
			return s, nil // the survey will report it, unless an earlier row is wrong
		case r.isEmpty():
			gap = true
		default:
			s.rows = append(s.rows, r.clone())
			s.gap = append(s.gap, gap)
			gap = false
			size += len(r.text)
		}
	}
	return s, nil
}

// measure sets the sample's width, used and typed.
func (s *start) measure() {
	widths, most := map[int]int{}, 0
	for _, r := range s.rows {
		width := len(r.cells)
		widths[width]++
		if width > 1 && widths[width] > most {
			s.width, most = width, widths[width]
		}
	}
	// A separator in a few rows does not make a table of several columns.
	if most == 0 || len(s.rows[0].cells) == 1 && (most == 1 || 3*most < len(s.rows)-maxTitleRows) {
		s.width = 1
	}
	var body []row
	for _, r := range s.rows[min(1, len(s.rows)-1):] {
		if len(r.cells) == s.width && (r.filled() > 1 || s.width == 1) {
			body = append(body, r)
		}
	}
	body = body[len(body)/2:]
	body = body[:min(len(body), 40)]
	s.used, s.typed = make([]bool, s.width), make([]bool, s.width)
	for i := range s.width {
		filled, values := 0, 0
		for _, r := range body {
			if cell := r.cell(i); cell != "" {
				filled++
				if valueLike.MatchString(cell) {
					values++
				}
			}
		}
		s.used[i] = 2*filled > len(body) || len(body) == 0
		s.typed[i] = 2*values > filled
	}
}

func (s start) usedColumns() (count int) {
	for _, used := range s.used {
		if used {
			count++
		}
	}
	return count
}

// chooseWidth sets the table's width. It allows for a trailing separator in the header alone, or in every row of data.
func (t *Table) chooseWidth(data []row, usual int) {
	t.width = len(t.labels)
	if len(data) == 0 {
		return
	}
	switch first := data[0]; {
	case len(first.cells) < t.width && (row{cells: t.labels[len(first.cells):]}).isEmpty() &&
		(len(first.cells) == usual || len(data) == 1):
		t.width = len(first.cells)
		t.labels = t.labels[:t.width]
	case len(first.cells) == usual && usual > t.width && (row{cells: first.cells[t.width:]}).isEmpty():
		t.width = usual
	}
}
