package differencing

import (
	"maps"
	"slices"
)

// difference is an outer cell, given by its index, that differs by 1 to k-1 people from some inner ones.
type difference struct {
	outer int
	inner []cellID
	// onlyErased is set if all those people are stand-ins.
	onlyErased bool
}

// subtractAll subtracts the cells of each inner side from the outer ones, and then those of all of them together.
func (c *comparison) subtractAll(outer side, inners []side, skip map[uint64]bool) (differences []difference) {
	for _, inner := range inners {
		differences = append(differences, c.subtract(outer, inner, skip)...)
	}
	pool := newPool(inners, nil)
	if len(pool.cells) == 0 {
		return differences
	}
	settled := signaturesIn(differences, outer)
	maps.Copy(settled, skip)
	return append(differences, c.subtractPool(outer, pool, settled)...)
}

// signaturesIn returns those of the outer cells of some differences.
func signaturesIn(differences []difference, outer side) map[uint64]bool {
	all := map[uint64]bool{}
	for _, d := range differences {
		all[outer.signatures[d.outer]] = true
	}
	return all
}

// subtract looks, for each outer cell whose signature is not to be skipped, for the inner cells that come closest to
// it. It returns those that leave 1 to k-1 people.
func (c *comparison) subtract(outer, inner side, skip map[uint64]bool) (differences []difference) {
	var finder *partFinder
	for i, whole := range outer.cells {
		if skip[outer.signatures[i]] || c.work < 0 {
			continue
		}
		if finder == nil {
			finder = newPartFinder(inner.cells, c)
		}
		candidates := finder.candidates(whole)
		parts := finder.within(whole, candidates, fitsByValues, everybody)
		best := c.closest(whole, parts)
		if len(best.chosen) == 0 && len(parts) < len(candidates) {
			best = c.closestByAmounts(whole, inner.cells, candidates)
		}
		if d, differs := c.judge(outer, i, inner, best); differs {
			differences = append(differences, d)
		}
	}
	return differences
}

// closestByAmounts is for a cell whose rows were summed up beforehand, so that their values tell nothing of its parts.
// Nearly all cells have no such parts, which a sample of their people shows at little cost. Giving up is not reported:
// it is the usual end for an ordinary cell among many of the same people, and that has been searched by its values.
func (c *comparison) closestByAmounts(whole cell, inner []cell, candidates []int) outcome {
	const sampledPerK = 4
	finder := &partFinder{comparison: c.further, cells: inner}
	var best outcome
	for _, last := range []uint64{whole.endOfSample(sampledPerK * c.k), everybody} {
		if c.further.work < 0 {
			return outcome{}
		}
		people := whole.upTo(last)
		best = c.further.closestSoon(people, finder.within(people, candidates, fitsAnyhow, last), 0)
		if len(best.chosen) == 0 {
			break
		}
	}
	return best
}

// newPool puts the cells of some sides together, each once, and without those that have some signatures. It is empty
// unless they are of several measures, since the coarser sets of one measure only add up its finer ones.
func newPool(sides []side, without map[uint64]bool) side {
	pool := side{Measure: Measure{IsSum: true}}
	taken, measures := map[uint64]bool{}, map[int]bool{}
	for _, s := range sides {
		for i, signature := range s.signatures {
			if taken[signature] || without[signature] {
				continue
			}
			taken[signature] = true
			measures[s.measure] = true
			pool.cells = append(pool.cells, s.cells[i])
			pool.ids = append(pool.ids, s.ids[i])
		}
	}
	if len(measures) < 2 {
		return side{}
	}
	return pool
}

// subtractPool is like subtract. Some measures of a pool may add up to a cell while others leave a person, so it goes
// on past a choice that leaves nobody.
func (c *comparison) subtractPool(outer, pool side, skip map[uint64]bool) (differences []difference) {
	var finder *partFinder
	for i, whole := range outer.cells {
		if skip[outer.signatures[i]] || len(pool.cells) == 0 {
			continue
		}
		if c.further.work < 0 {
			c.isPartial = true
			break
		}
		if finder == nil {
			finder = newPartFinder(pool.cells, c.further)
		}
		parts := finder.within(whole, finder.candidates(whole), fitsByValues, everybody)
		best := c.further.closestSoon(whole, parts, 1)
		// A total of people with several rows, as in any rollup, has more choices than can be tried. A note on each
		// such report would say nothing.
		if best.isGivenUp && !best.addsUp && !slices.ContainsFunc(whole, hasSeveralRows) {
			c.isPartial = true
		}
		if d, differs := c.judge(outer, i, pool, best); differs {
			differences = append(differences, d)
		}
	}
	return differences
}

func hasSeveralRows(m member) bool { return m.rows > 1 }

// judge reports whether the best choice of inner cells for the outer cell with an index leaves 1 to k-1 people.
func (c *comparison) judge(outer side, index int, inner side, best outcome) (difference, bool) {
	showsZeros := !outer.IsSum && !inner.IsSum
	if len(best.chosen) == 0 || best.people == 0 && !showsZeros {
		return difference{}, false
	}
	d := difference{outer: index}
	var parts []cell
	for _, chosen := range best.chosen {
		d.inner = append(d.inner, inner.ids[chosen])
		parts = append(parts, inner.cells[chosen])
	}
	left := leftOver(outer.cells[index], parts, showsZeros)
	d.onlyErased = left.onlyErased
	return d, left.isFew(c.k)
}
