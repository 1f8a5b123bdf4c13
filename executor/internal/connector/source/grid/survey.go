package grid

import (
	"context"
	"errors"
	"io"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

const maxFooterRows = 200

// survey is a pass over all rows below the header.
type survey struct {
	*Table
	// waiting holds the latest rows, which are the footer if no data follows.
	waiting []waitingRow
	filled  []bool
	rows    int // rows of data so far
	lone    int // those of them with only one cell filled
	totals  int // those of them that are called a total
	last    int // the line of the last one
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
		r, err = c.next()
		switch {
		case err != nil, r.line <= t.after:
		case r.isEmpty():
			gap = true
			if r.text != "" || len(r.cells) > 1 || t.width == 1 {
				empty++
			}
		case t.repeatsHeader(r):
			repeats++
		default:
			err = s.add(waitingRow{r, gap}, o.Footer)
			gap = false
		}
	}
	if !errors.Is(err, io.EOF) {
		// An error in a waiting row comes earlier in the file, and so is reported first.
		if earlier := s.admitAllBut(len(s.waiting) - s.footerStart()); earlier != nil {
			return earlier
		}
		return err
	}
	footer, err := s.footer(ctx, o.Footer)
	if err != nil {
		return err
	}
	if err := s.admitAllBut(footer); err != nil {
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
	t.before = s.last + 1
	t.Direct = t.Direct && footer+empty+repeats == 0 && !c.irregular()
	t.nameColumns(s.filled)
	if len(t.Names) == 0 {
		return fault.Invalidf("%s has no column; check %s", t.Name, dialect.Fix("footer"))
	}
	return nil
}

func (s *survey) add(r waitingRow, footer *int) error {
	room := maxFooterRows
	if footer != nil {
		room = *footer
	} else if !s.mayBeFooter(r.row) {
		if err := s.admitAllBut(0); err != nil {
			return err
		}
		return s.admit(r.row)
	}
	s.waiting = append(s.waiting, waitingRow{r.clone(), r.gap})
	return s.admitAllBut(room)
}

// admitAllBut accepts the waiting rows as data, except for the given number of latest ones.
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
	s.rows++
	s.last = r.line
	return nil
}

// isSuspect reports whether a row may be anything but the header or data.
func (t *Table) isSuspect(r row) bool {
	return r.line != t.after && t.repeatsHeader(r) || t.mayBeFooter(r)
}
