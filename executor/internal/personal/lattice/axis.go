package lattice

import (
	"cmp"
	"slices"
)

// axis is a column, prepared for the search.
type axis struct {
	column int
	values []int32
	steps  []step
}

// step is a level that differs from the one before it.
type step struct {
	Level
	level int
	codes int
	// cost is the sum over all rows, with none withheld.
	cost float64
	// coarser lists the nearest later steps that generalize this one; see Level.within.
	coarser []int
}

// axes returns the columns in the order of the search: first those with a single step, then those with the most values,
// which split groups soonest.
func (p *Problem) axes() []axis {
	axes := make([]axis, len(p.Columns))
	for i, c := range p.Columns {
		axes[i] = axis{column: i, values: c.Values, steps: p.steps(c)}
	}
	slices.SortStableFunc(axes, func(a, b axis) int {
		return cmp.Or(min(len(a.steps), 2)-min(len(b.steps), 2), b.steps[0].codes-a.steps[0].codes)
	})
	return axes
}

func (p *Problem) steps(c Column) (steps []step) {
	rows := make([]float64, len(c.Levels[0].General))
	for record, value := range c.Values {
		rows[value] += float64(p.Rows[record])
	}
	for i, level := range c.Levels {
		if i > 0 && level.within(c.Levels[i-1]) && c.Levels[i-1].within(level) {
			continue
		}
		s := step{Level: level, level: i, codes: level.codes()}
		for value, n := range rows {
			s.cost += n * level.Cost[value]
		}
		steps = append(steps, s)
	}
	for i := range steps {
		for j := i + 1; j < len(steps) && len(steps[i].coarser) < 2; j++ {
			if steps[i].within(steps[j].Level) {
				steps[i].coarser = append(steps[i].coarser, j)
			}
		}
	}
	return steps
}
