package differencing

import (
	"math"
	"slices"
)

// precision is the share of their size by which two amounts may differ and still count as equal. Sums of floats depend
// on the order of the rows.
const precision = 1e-12

// part is an inner cell that lies within an outer one, but for fewer than k of its people.
type part struct {
	index   int
	members cell
	// positions has the position of each member in the outer cell, or -1.
	positions []int32
}

// partFinder finds the cells of a series that lie within a given cell.
type partFinder struct {
	*comparison
	cells []cell
	// probes has the indexes of the cells in which a person is among the first k contributors. A cell that lies within
	// another has one of those k in it, so no other cell needs a look.
	probes map[uint64][]int
	// positions is the buffer for part.positions.
	positions []int32
}

func newPartFinder(cells []cell, c *comparison) *partFinder {
	f := &partFinder{comparison: c, cells: cells, probes: map[uint64][]int{}}
	for index, members := range cells {
		taken := 0
		for _, m := range members {
			if taken == c.k {
				break
			}
			if m.amount != 0 {
				f.probes[m.person] = append(f.probes[m.person], index)
				taken++
			}
		}
		c.work -= taken
	}
	return f
}

// within returns the parts of a cell.
func (f *partFinder) within(whole cell) (parts []part) {
	var candidates []int
	for _, m := range whole {
		candidates = append(candidates, f.probes[m.person]...)
	}
	f.work -= len(whole) + len(candidates)
	slices.Sort(candidates)
	noise := whole.noise()
	for _, index := range slices.Compact(candidates) {
		if f.locate(f.cells[index], whole, noise) {
			parts = append(parts, part{index: index, members: f.cells[index], positions: slices.Clone(f.positions)})
		}
	}
	return parts
}

// locate sets the positions of an inner cell's members in an outer one, and reports whether it is a part of that.
func (f *partFinder) locate(inner, whole cell, noise float64) bool {
	f.positions = f.positions[:0]
	fitting, others := 0, 0
	for _, m := range inner {
		f.work--
		at := whole.find(m.person)
		f.positions = append(f.positions, int32(at))
		switch {
		case math.Abs(m.amount) <= noise:
		case at >= 0 && m.fitsIn(whole[at], noise):
			fitting++
		default:
			others++
		}
		if others == f.k {
			return false
		}
	}
	return fitting > 0
}

// fitsIn reports whether what a person contributes to one cell may be all or some of what they contribute to another.
func (m member) fitsIn(whole member, noise float64) bool {
	isEqual := math.Abs(m.amount-whole.amount) <= noise+precision*math.Abs(whole.amount)
	return isEqual || m.values&^whole.values == 0
}

// noise returns the amount that counts as nothing in a cell. It is what rounding may leave of rows that cancel out.
func (c cell) noise() float64 {
	const sampled = 15 // the first members are a random sample, since they are sorted by their digests
	var sizes []float64
	for _, m := range c {
		if len(sizes) == sampled {
			break
		}
		if m.amount != 0 {
			sizes = append(sizes, math.Abs(m.amount))
		}
	}
	if len(sizes) == 0 {
		return 0
	}
	slices.Sort(sizes)
	return precision * sizes[len(sizes)/2]
}
