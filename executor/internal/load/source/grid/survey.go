package grid

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/sluice-data/sluice/executor/internal/load/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

const maxFooterRows = 200

// survey is a pass over all rows below the header.
type survey struct {
	*Table
	// waiting holds the latest rows, which are the footer if no data follows.
	waiting []waitingRow
	filled  []bool
	// These count the rows of data: all, those with one cell filled, and those that are called a total.
	rows, lone, totals int
	last               int // the line of the last one
}

type waitingRow struct {
	row
	gap bool // an empty row comes before
}

// survey checks every row, and finds the footer and the columns that are in use.
func (t *Table) survey(ctx context.Context, o Options) error {
	c, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	s := survey{Table: t, filled: make([]bool, t.width), last: t.after}
	var empty, repeats int
	for gap := false; err == nil; {
		var r row
		switch r, err = c.next(); {
		case err != nil, r.line <= t.after:
		case r.isEmpty():
			if gap = true; r.text != "" || len(r.cells) > 1 || t.width == 1 {
				empty++
			}
		case t.repeatsHeader(r):
			repeats++
		default:
			err, gap = s.add(waitingRow{r, gap}, o.Footer), false
		}
	}
	if !errors.Is(err, io.EOF) {
		return cmp.Or(s.admitAllBut(len(s.waiting)-s.footerStart()), err)
	}
	footer, err := s.footer(ctx, o.Footer)
	if err == nil {
		err = s.admitAllBut(footer)
	}
	if err != nil {
		return err
	}
	if footer > 0 && o.Footer == nil {
		t.note(
			"has a footer from line %d, which is left out (%s changes that)",
			s.waiting[0].line,
			dialect.Fix("footer"),
		)
	}
	if empty > 0 && t.width > 1 {
		t.note("has %s, left out", count(empty, "empty row"))
	}
	if repeats > 0 {
		t.note("repeats its header in %s, left out", count(repeats, "row"))
	}
	t.before, t.Direct = s.last+1, t.Direct && footer+empty+repeats == 0 && !c.irregular()
	if t.keep(s.filled); len(t.Names) == 0 {
		return fault.Invalidf("%s has no column; check %s", t.Name, dialect.Fix("footer"))
	}
	return nil
}

func (s *survey) add(r waitingRow, footer *int) error {
	room := maxFooterRows
	if footer != nil {
		room = *footer
	} else if !s.mayBeFooter(r.row) {
		return cmp.Or(s.admitAllBut(0), s.admit(r.row))
	}
	s.waiting = append(s.waiting, waitingRow{r.clone(), r.gap})
	return s.admitAllBut(room)
}

// admitAllBut takes the waiting rows for data, except for the latest.
func (s *survey) admitAllBut(latest int) error {
	for ; len(s.waiting) > latest; s.waiting = s.waiting[1:] {
		r := s.waiting[0].row
		if err := s.admit(r); err != nil {
			return err
		}
		if r.filled() == 1 {
			s.lone++
		} else if isTotal(r) {
			s.totals++
		}
	}
	return nil
}

func (s *survey) admit(r row) error {
	if err := s.checkWidth(r); err != nil {
		return err
	}
	for i, filled := range s.filled {
		s.filled[i] = filled || r.cell(i) != ""
	}
	s.rows, s.last = s.rows+1, r.line
	return nil
}

// isSuspect reports whether a row may be anything but the header or data.
func (t *Table) isSuspect(r row) bool {
	return r.line != t.after && t.repeatsHeader(r) || t.mayBeFooter(r)
}
