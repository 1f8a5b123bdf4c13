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

	"github.com/sluice-data/sluice/executor/internal/load/source/dialect"
)

var (
	// closing ends a table wherever it stands, and remark where data is not written like it.
	closing = regexp.MustCompile(
		"^(?:_{4,}$|-{4,}$|={4,}$|```$|\x1a$|©|" + `(?i:\(\d+ (?:rows?|records?)(?: affected)?\)$))`,
	)
	remark = regexp.MustCompile(
		`^(?i:(?:sources?|notes?|footnotes?|legend|quelle|stand|hinweis|fuente|fonte|bron|copyright|rows|records|as of|last updated?) ?:` +
			`|(?:generated|exported|created|printed|downloaded|extracted)(?::| (?:on|at|by|from)\b)|end of (?:report|file|data))`,
	)
	aside = regexp.MustCompile(`^(?:[#*]|//|\pL[\pL ]{1,30}: )`)

	totalWords = []string{
		"total",
		"totals",
		"grand total",
		"sum",
		"summe",
		"gesamt",
		"gesamtsumme",
		"insgesamt",
		"totale",
		"totaal",
		"合計",
		"合计",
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
	return filled == 2 && strings.ContainsAny(first, ": ") && remark.MatchString(first)
}

// footer returns how many of the waiting rows are not data.
func (s *survey) footer(ctx context.Context, told *int) (int, error) {
	if told != nil {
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
	if sums, err := s.addsUpTo(ctx, last); sums || err != nil {
		return notes + 1, err
	}
	return 0, s.wrong(
		last.line,
		"the row is called a total, but is not the sum of the rows above; set %s to %d to leave it out, or to %d to load it",
		dialect.Fix("footer"),
		notes+1,
		notes,
	)
}

// footerStart returns the position of the first waiting row from which all are notes.
func (s *survey) footerStart() int {
	start, lone := len(s.waiting), s.lone
	for i := len(s.waiting) - 1; i >= 0; i-- {
		r := s.waiting[i]
		first, _ := r.first()
		if LooksLikeValue(first) ||
			r.filled() > 1 &&
				(isTotal(r.row) || r.hasValue() && !remark.MatchString(first) && !aside.MatchString(first)) {
			break
		}
		if s.opensFooter(
			r,
			lone > 0 || i > 0 && !r.gap && len(s.waiting[0].cells) == s.width && !isTotal(s.waiting[0].row),
		) {
			start = i
		}
	}
	return start
}

// opensFooter needs stronger signs from a row that has the table's width, the more so if the data has rows like it.
func (s *survey) opensFooter(r waitingRow, likeData bool) bool {
	first, position := r.first()
	prose := r.filled() == 1 && strings.Contains(first, " ")
	switch {
	case closing.MatchString(first):
		return true
	case len(r.cells) != s.width:
		return remark.MatchString(first) || r.filled() == 1 && aside.MatchString(first) || prose && r.gap
	case likeData:
		return false
	}
	return remark.MatchString(first) ||
		prose && (r.gap && aside.MatchString(first) || position < len(s.typed) && s.typed[position])
}

// addsUpTo reports whether one of the total's numbers is its column's sum, with either decimal mark.
func (s *survey) addsUpTo(ctx context.Context, total row) (bool, error) {
	above := *s.Table
	above.before, above.kept = total.line, make([]int, s.width)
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
		} else if err != nil {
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
	strings.NewReplacer(
		",",
		"",
		" ",
		"",
		"\u00a0",
		"",
		"'",
		"",
	),
	strings.NewReplacer(".", "", ",", ".", " ", "", "\u00a0", "", "'", ""),
}

// amounts reads a cell with a decimal point and with a decimal comma. What is no number is 0.
func amounts(cell string) (values [2]float64) {
	for i, reading := range markReadings {
		if value, err := strconv.ParseFloat(
			reading.Replace(cell),
			64,
		); err == nil && !math.IsNaN(value) &&
			!math.IsInf(value, 0) {
			values[i] = value
		}
	}
	return values
}
