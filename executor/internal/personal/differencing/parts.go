package differencing

import (
	"math"
	"slices"
	"sort"
)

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

// candidates returns the indexes of the cells that may lie within a given one.
func (f *partFinder) candidates(whole cell) (indexes []int) {
	for _, m := range whole {
		indexes = append(indexes, f.probes[m.person]...)
	}
	f.work -= len(whole) + len(indexes)
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// fit says whether what a person contributes to one cell may be all or some of what they contribute to another.
type fit func(m, whole member, noise float64) bool

// fitsByValues goes by the values of the person's rows.
func fitsByValues(m, whole member, noise float64) bool {
	isEqual := math.Abs(m.amount-whole.amount) <= noise+max(m.rounding(), whole.rounding())
	return isEqual || m.values&^whole.values == 0
}

// fitsAnyhow leaves it to the search whether the amounts add up.
func fitsAnyhow(member, member, float64) bool { return true }

// everybody is the greatest digest.
const everybody = math.MaxUint64

// within returns the candidates that are parts of a cell. It looks only at the people up to a given digest.
func (f *partFinder) within(whole cell, candidates []int, fits fit, last uint64) (parts []part) {
	noise := whole.noise()
	for _, index := range candidates {
		members := f.cells[index].upTo(last)
		if f.locate(members, whole, fits, noise) {
			parts = append(parts, part{index: index, members: members, positions: slices.Clone(f.positions)})
		}
	}
	return parts
}

// locate sets the positions of an inner cell's members in an outer one, and reports whether it is a part of that.
func (f *partFinder) locate(inner, whole cell, fits fit, noise float64) bool {
	f.positions = f.positions[:0]
	fitting, others := 0, 0
	for _, m := range inner {
		f.work--
		at := whole.find(m.person)
		f.positions = append(f.positions, int32(at))
		switch {
		case math.Abs(m.amount) <= noise:
		case at >= 0 && fits(m, whole[at], noise):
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

// upTo returns the members whose digests are no greater than the given one.
func (c cell) upTo(last uint64) cell {
	if last == everybody {
		return c
	}
	return c[:sort.Search(len(c), func(i int) bool { return c[i].person > last })]
}

// endOfSample returns the digest up to which the cell has so many contributors. They are a random sample.
func (c cell) endOfSample(contributors int) uint64 {
	for _, m := range c {
		if m.amount != 0 {
			contributors--
		}
		if contributors == 0 {
			return m.person
		}
	}
	return everybody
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
