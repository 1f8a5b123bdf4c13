package grid

import (
	"regexp"
	"slices"
	"strings"
)

type row struct {
	cells []string
	line  int
	text  string // as a text file has it
	// A sheet's row may have these, by position: the last column of each merged cell, and the kinds of some cells.
	spans map[int]int
	kinds map[int]CellKinds
}

// cursor yields all rows of a file, and then io.EOF. Each row is valid until the next call.
type cursor interface {
	next() (row, error)
	// irregular reports whether DuckDB's reader would misread the rows so far.
	irregular() bool
	close()
}

func (r row) clone() row {
	r.cells = slices.Clone(r.cells)
	return r
}

// cell returns a cell without surrounding spaces, or "" beyond the row's end.
func (r row) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[i])
}

func (r row) filled() (count int) {
	for i := range r.cells {
		if r.cell(i) != "" {
			count++
		}
	}
	return count
}

// first returns the first cell that is filled, and its position, which is -1 in an empty row.
func (r row) first() (string, int) {
	for i := range r.cells {
		if cell := r.cell(i); cell != "" {
			return cell, i
		}
	}
	return "", -1
}

func (r row) isEmpty() bool {
	_, position := r.first()
	return position < 0
}

func (r row) hasValue() bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return LooksLikeValue(strings.TrimSpace(cell)) })
}

var (
	valueLike = regexp.MustCompile(`^[-+(]?\d[-\d.,:/ ()+TZ]*$|\S@\S+\.\w|^[[:xdigit:]]{8}-[[:xdigit:]]{4}-`)
	yearLike  = regexp.MustCompile(`^(?:19|20)\d\d$`)
)

// NullPattern matches the usual ways to write that there is no value.
const NullPattern = `(?i:n/?a|n\.a\.|null|nil|none|nan|\\N|#[A-Z/0]+[!?]?|[-–—.?x/]|--|\.\.\.?)`

// LooksLikeValue reports whether a text is a number, a date, an email address or a UUID. Years do not count, since they
// are common names of columns.
func LooksLikeValue(name string) bool {
	return valueLike.MatchString(name) && !yearLike.MatchString(name)
}
