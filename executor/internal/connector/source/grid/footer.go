package grid

import (
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

var (
	// endMark matches a line that always ends a table. footnote matches one that ends it unless the data looks the
	// same. aside matches weaker signs of a note.
	endMark = regexp.MustCompile(
		"^(?:_{4,}$|-{4,}$|={4,}$|```$|\x1a$|©|" + `(?i:\(\d+ (?:rows?|records?)(?: affected)?\)$))`,
	)
	footnote = regexp.MustCompile(
		`^(?i:(?:sources?|notes?|footnotes?|legend|quelle|stand|hinweis|fuente|fonte|bron|copyright|` +
			`rows|records|as of|last updated?) ?:` +
			`|(?:generated|exported|created|printed|downloaded|extracted)(?::| (?:on|at|by|from)\b)` +
			`|end of (?:report|file|data))`,
	)
	aside = regexp.MustCompile(`^(?:[#*]|//|\pL[\pL ]{1,30}: )`)

	totalWords = []string{
		"total", "totals", "grand total", "sum", "summe", "gesamt", "gesamtsumme", "insgesamt", "totale", "totaal",
		"合計", "合计",
	}
)

func isTotal(r row) bool {
	first, _ := r.first()
	first = strings.TrimSuffix(first, ":")
	return slices.ContainsFunc(
		totalWords,
		func(word string) bool { return len(word) == len(first) && strings.EqualFold(word, first) },
	)
}

func (t *Table) mayBeFooter(r row) bool {
	if t.width == 1 {
		return false
	}
	filled := r.filled()
	if len(r.cells) != t.width || filled <= 1 || isTotal(r) {
		return true
	}
	first, _ := r.first()
	return filled == 2 && strings.ContainsAny(first, ": ") && footnote.MatchString(first)
}

// footer returns how many of the waiting rows are not data.
func (s *survey) footer(ctx context.Context, declaredRows *int) (int, error) {
	if declaredRows != nil {
		return len(s.waiting), nil
	}
	notes := len(s.waiting) - s.footerStart()
	if notes == len(s.waiting) {
		return notes, nil
	}
	if err := s.admitAllBut(notes + 1); err != nil {
		return 0, err
	}
	last := s.waiting[0].row
	if !isTotal(last) || !last.hasValue() || s.totals > 0 || s.rows == 0 {
		return notes, nil
	}
	if isSum, err := s.addsUpTo(ctx, last); isSum || err != nil {
		return notes + 1, err
	}
	return 0, s.errorAt(
		last.line,
		"the row is called a total, but is not the sum of the rows above; "+
			"set %s to %d to leave it out, or to %d to load it",
		dialect.Fix("footer"),
		notes+1,
		notes,
	)
}

// footerStart returns the index of the waiting row with which the footer starts, or their number if there is none.
func (s *survey) footerStart() int {
	start := len(s.waiting)
	for i := len(s.waiting) - 1; i >= 0; i-- {
		r := s.waiting[i]
		first, _ := r.first()
		if LooksLikeValue(first) ||
			r.filled() > 1 &&
				(isTotal(r.row) || r.hasValue() && !footnote.MatchString(first) && !aside.MatchString(first)) {
			break
		}
		followsData := i > 0 && !r.gap && len(s.waiting[0].cells) == s.width && !isTotal(s.waiting[0].row)
		if s.opensFooter(r, s.lone > 0 || followsData) {
			start = i
		}
	}
	return start
}

// opensFooter reports whether a row starts the footer. A row that has the table's width needs stronger evidence, the
// more so if the data has rows like it.
func (s *survey) opensFooter(r waitingRow, likeData bool) bool {
	first, position := r.first()
	prose := r.filled() == 1 && strings.Contains(first, " ")
	switch {
	case endMark.MatchString(first):
		return true
	case len(r.cells) != s.width:
		return footnote.MatchString(first) || r.filled() == 1 && aside.MatchString(first) || prose && r.gap
	case likeData:
		return false
	}
	return footnote.MatchString(first) ||
		prose && (r.gap && aside.MatchString(first) || position < len(s.typed) && s.typed[position])
}

// addsUpTo reports whether one of the total's numbers is its column's sum, with either decimal mark.
func (s *survey) addsUpTo(ctx context.Context, total row) (bool, error) {
	above := *s.Table
	above.before = total.line
	above.kept = make([]int, s.width)
	for i := range above.kept {
		above.kept[i] = i
	}
	rows, err := above.Rows(ctx)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	sums := make([][2]float64, s.width)
	for {
		cells, _, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return false, err
		}
		for i, cell := range cells {
			if total.cell(i) != "" {
				value := amounts(cell)
				sums[i] = [2]float64{sums[i][0] + value[0], sums[i][1] + value[1]}
			}
		}
	}
	for i, sum := range sums {
		for mark, value := range amounts(total.cell(i)) {
			if value != 0 && math.Abs(value-sum[mark]) <= 0.005+1e-9*math.Abs(value) {
				return true, nil
			}
		}
	}
	return false, nil
}

var markReadings = [2]*strings.Replacer{
	strings.NewReplacer(",", "", " ", "", "\u00a0", "", "'", ""),
	strings.NewReplacer(".", "", ",", ".", " ", "", "\u00a0", "", "'", ""),
}

// amounts parses a cell once with a decimal point and once with a decimal comma. A result is 0 if the cell is not a
// number.
func amounts(cell string) (values [2]float64) {
	for i, reading := range markReadings {
		value, err := strconv.ParseFloat(reading.Replace(cell), 64)
		if err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
			values[i] = value
		}
	}
	return values
}
