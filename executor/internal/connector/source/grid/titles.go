package grid

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

const maxTitleRows = 40

// countTitles counts the rows above the table.
func (t *Table) countTitles(s start, o Options) (int, error) {
	if s.width == 1 {
		// With one column, only a phrase that an empty row sets apart can be told from the column's name.
		if len(s.rows) > 2 && s.gap[1] && isProse(s.rows[0]) && s.typed[0] &&
			!valueLike.MatchString(s.rows[1].cell(0)) {
			return 1, nil
		}
		return 0, nil
	}
	titles := s.countLikelyTitles()
	switch {
	case titles == 0:
		return 0, nil
	case o.HeaderRows != nil:
		return s.leaveHeaderRows(titles, *o.HeaderRows), nil
	case s.rows[titles].hasValue() && len(s.rows[titles-1].cells) == s.width && !s.gap[titles]:
		return titles - 1, nil // a header that names only its first column
	}
	return titles, t.checkTitles(s, titles, o)
}

func (s start) countLikelyTitles() (titles int) {
	limit := min(len(s.rows)-1, maxTitleRows)
	for titles < limit && s.isTitle(titles) {
		titles++
	}
	// Details of an export, such as "Author,Kim", end at an empty row.
	used := s.usedColumns()
	for i := titles; i < limit && s.rows[i].filled() <= max(2, used/2) && s.rows[i].filled() < used; i++ {
		if next := s.rows[i+1]; s.gap[i+1] && next.filled() >= used && !next.hasValue() {
			titles = i + 1
		}
	}
	return titles
}

func (s start) isTitle(i int) bool {
	r := s.rows[i]
	first, position := r.first()
	switch filled := r.filled(); {
	case len(r.cells) != s.width && isComment(r):
		return true
	case filled == 1 && s.usedColumns() > 1:
		return position <= slices.Index(s.used, true) || s.gap[i+1]
	case filled == 1:
		return len(r.cells) == 1 || s.isAboveWiderRow(i)
	case filled != 2 || !strings.HasSuffix(first, ":"):
		return false
	}
	return r.hasValue() || s.usedColumns() > 2 || !strings.HasSuffix(r.cell(position+1), ":") && !s.rows[i+1].hasValue()
}

// isAboveWiderRow is for sparse tables, whose rows have as few cells as a title. It reports whether the rows of one
// cell from here on end at an empty row, with a row of several words after that.
func (s start) isAboveWiderRow(i int) bool {
	for ; i < min(len(s.rows), maxTitleRows); i++ {
		if r := s.rows[i]; r.filled() > 1 {
			return s.gap[i] && !r.hasValue()
		}
	}
	return false
}

// leaveHeaderRows returns the number of titles, less those that a header of the given size needs so as not to end in a
// row of data.
func (s start) leaveHeaderRows(titles, size int) int {
	endsInData := func() bool {
		last := titles + size - 1
		if last >= len(s.rows) {
			return true
		}
		names := newCandidate(s.rows[last], s.rows[last+1:])
		isTextOnly := !slices.Contains(s.typed, true)
		return names.hasValue() || isTextOnly && len(s.rows[titles-1].cells) == s.width && !names.isProven(Options{})
	}
	for taken := 1; taken < size && titles > 0 && !s.gap[titles] && endsInData(); taken++ {
		titles--
	}
	return titles
}

// checkTitles fails if the guessed titles may really be the header and the first rows. That can happen if all columns
// are text, unless the row after the titles is proven to be the header.
func (t *Table) checkTitles(s start, titles int, o Options) error {
	last := s.rows[titles-1]
	if slices.Contains(s.typed, true) || isComment(last) ||
		newCandidate(s.rows[titles], s.rows[titles+1:]).isProven(o) {
		return nil
	}
	isSetApart := s.gap[titles] && (titles == 1 || len(last.cells) > 1 || isProse(s.rows[0]))
	// Cells of one column may hold the separator, but hardly a tab, or the same number of them in every row.
	hasColumns := len(last.cells) > 1 || o.Separator != "" || t.Separator == "\t" ||
		s.width > 2 && isProse(s.rows[0]) &&
			!slices.ContainsFunc(s.rows[titles:], func(r row) bool { return len(r.cells) != s.width })
	switch {
	case isSetApart:
		return nil
	case !hasColumns:
		return t.errorAt(
			s.rows[0].line,
			"this may be a title, or the name of a single column whose values contain %q; set %s to the "+
				"number of lines above the header, or %s to a character that the file lacks, such as tab",
			t.Separator,
			dialect.Fix("skip"),
			dialect.Fix("separator"),
		)
	case len(last.cells) == s.width && s.usedColumns() <= 2, o.Protected:
		return t.errorAt(
			last.line,
			"this may be a title or the header; set %s to the number of lines above the header",
			dialect.Fix("skip"),
		)
	}
	return nil
}

func isComment(r row) bool {
	first, _ := r.first()
	return strings.HasPrefix(first, "#") || strings.HasPrefix(first, "//")
}

func isProse(r row) bool {
	first, _ := r.first()
	return strings.Contains(first, " ")
}
