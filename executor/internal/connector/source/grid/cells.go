package grid

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
)

// CellKinds is a set of the kinds of a sheet's cells whose text would be taken for something else.
type CellKinds int

const (
	// PaddedText is text such as 4.10, which would lose its last digit as a number.
	PaddedText CellKinds = 1 << iota
	// Duration is a length of time. A sheet stores it in days, and shows it as 36:30.
	Duration
	// DottedNumber is a true number such as 1.234, which as text may be a thousand.
	DottedNumber
)

func (r *row) set(position int, text string, kinds CellKinds) {
	r.cells[position] = text
	if kinds == 0 {
		return
	}
	if r.kinds == nil {
		r.kinds = map[int]CellKinds{}
	}
	r.kinds[position] = kinds
}

// finishCells finds the kinds of each column's cells, and rewrites durations as hours, minutes and seconds. Until this
// point durations are days, so that a total can be checked. They stay days in a column that must hold numbers.
func (t *Table) finishCells(rows []row, o Options) {
	t.Cells = make([]CellKinds, len(t.kept))
	for i, position := range t.kept {
		inDays := coltype.IsNumber(o.Types[strings.ToLower(t.Names[i])])
		for _, r := range rows {
			if r.line <= t.after || r.line >= t.before {
				continue
			}
			t.Cells[i] |= r.kinds[position]
			if r.kinds[position]&Duration != 0 && !inDays {
				r.cells[position] = asHours(r.cells[position])
			}
		}
	}
}

// asHours formats a number of days, with either decimal mark, as hours, minutes, seconds and milliseconds.
func asHours(days string) string {
	number, _ := strconv.ParseFloat(strings.Replace(days, ",", ".", 1), 64) // it was written from a number
	milliseconds := int64(math.Round(math.Abs(number) * 864e5))
	sign := ""
	if number < 0 && milliseconds > 0 {
		sign = "-"
	}
	return fmt.Sprintf(
		"%s%02d:%s",
		sign,
		milliseconds/3_600_000,
		time.UnixMilli(milliseconds).UTC().Format("04:05.999"),
	)
}
