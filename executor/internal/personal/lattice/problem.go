// Package lattice chooses levels of generalization, such that few enough rows are in groups that fail k, l or t. Solve
// finds the one level for each column that loses least, and Recode chooses levels group by group. It sees codes, never
// values.
package lattice

import (
	"math"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/personal/closeness"
)

// None is the code of a NULL subject or sensitive value.
const None = -1

// Problem is a table of records, each of which stands for some equal rows. The records of one subject are adjacent.
type Problem struct {
	// Subjects and Rows have an entry for each record.
	Subjects  []int32
	Rows      []int64
	Columns   []Column
	Sensitive []Sensitive
	// Closeness is nil if there is no t. Its first records are the problem's.
	Closeness *closeness.Table

	K, L        int
	MaxWithheld int64
}

// Column is a column that forms groups. One that is not to be searched has a single level.
type Column struct {
	// Values has the code of each record's value.
	Values []int32
	// Levels go from fine to coarse. They need not nest.
	Levels []Level
}

// Level says, by a value's code, which code it is generalized to, and what that costs, from 0 to 1.
type Level struct {
	General []int32
	Cost    []float64
}

// Sensitive is a column of which a group needs L values. For an L above 2, a subject with several values in a group
// counts only for the one with the lowest draw, a pseudo-random number.
type Sensitive struct {
	Values []int32
	Draws  []int64
}

// Solution is the best combination. If none is Feasible, it is the coarsest, without figures.
type Solution struct {
	Feasible bool
	Levels   []int
	Withheld int64
	Loss     float64
}

// coarsest returns each column's last level.
func (p *Problem) coarsest() []int {
	levels := make([]int, len(p.Columns))
	for i, c := range p.Columns {
		levels[i] = len(c.Levels) - 1
	}
	return levels
}

func (p *Problem) rowsOf(records []int32) (rows int64) {
	for _, record := range records {
		rows += p.Rows[record]
	}
	return rows
}

// Cost is the cost of a cell whose value covers some of a column's leaves.
func Cost(covered, leaves int) float64 {
	if covered <= 1 {
		return 0
	}
	return float64(covered-1) / float64(leaves-1)
}

// Loss is the geometric mean of 1 + each column's mean cost, minus 1.
func Loss(costs []float64) float64 {
	var score float64
	for _, cost := range costs {
		score += math.Log1p(cost)
	}
	return math.Expm1(score / float64(max(len(costs), 1)))
}

// within reports whether other generalizes l: it merges all values that l merges, and costs no less for any.
func (l Level) within(other Level) bool {
	image := make([]int32, l.codes())
	for value, code := range l.General {
		if image[code] != 0 && image[code] != other.General[value]+1 || l.Cost[value] > other.Cost[value] {
			return false
		}
		image[code] = other.General[value] + 1
	}
	return true
}

func (l Level) codes() int {
	if len(l.General) == 0 {
		return 0
	}
	return int(slices.Max(l.General)) + 1
}
