package differencing

import (
	"cmp"
	"math"
	"slices"
)

// maxWork bounds the contributions that one comparison looks at, to a few seconds' worth. It takes that many only
// where the same people are in many cells with the same values, so that very many sets of cells are worth trying.
const maxWork = 300_000_000

// Found is the result of a comparison.
type Found struct {
	// Cells has, by the name of a measure, how many cells differ by 1 to k-1 people.
	Cells map[string]int64
	// IsPartial is set if the comparison was given up, so that there may be more.
	IsPartial bool
}

// comparison is the work on two releases, or on the parts of one.
type comparison struct {
	k int
	// work is what is left of maxWork.
	work int
}

// side is a series in a comparison.
type side struct {
	Measure
	cells []cell
	// signatures has that of each cell.
	signatures []uint64
}

// cellID names a cell of a release, by the indexes of its series and of the cell in that.
type cellID struct{ series, cell int }

// difference is an outer cell that differs by 1 to k-1 people from some inner ones. It has their indexes.
type difference struct {
	outer int
	inner []int
}

// finding is a difference, as the cells that the release in question has in it.
type finding struct {
	measure string
	cells   []cellID
}

// Compare looks for the cells of each of two releases that differ by 1 to k-1 people from one or more cells of the
// other. It counts them under the names of c's measures.
func (c *Contributions) Compare(other *Contributions, k int, inSameTable bool) Found {
	run := &comparison{k: k, work: maxWork}
	own, others := c.sides(), other.sides()
	// If both releases have a cell, the second tells nothing about it that the first does not.
	ownCells, otherCells := signaturesOf(own...), signaturesOf(others...)
	var findings []finding
	for i, a := range own {
		for _, b := range others {
			if !a.Matches(b.Measure, inSameTable) {
				continue
			}
			for _, d := range run.subtract(a, b, otherCells) {
				findings = append(findings, newFinding(a.Name, i, d.outer))
			}
			for _, d := range run.subtract(b, a, ownCells) {
				findings = append(findings, newFinding(a.Name, i, d.inner...))
			}
		}
	}
	return run.count(findings)
}

// CompareWithin is like Compare, for the measures and the grouping sets of one release.
func (c *Contributions) CompareWithin(k int) Found {
	if len(c.series) < 2 {
		return Found{}
	}
	run := &comparison{k: k, work: maxWork}
	all := c.sides()
	var findings []finding
	for j, b := range all {
		identical := signaturesOf(b)
		for i, a := range all {
			if i == j || !a.Matches(b.Measure, false) {
				continue
			}
			for _, d := range run.subtract(a, b, identical) {
				findings = append(findings, newFinding(a.Name, i, d.outer))
			}
		}
	}
	return run.count(findings)
}

func newFinding(measure string, series int, cells ...int) finding {
	f := finding{measure: measure}
	for _, index := range cells {
		f.cells = append(f.cells, cellID{series: series, cell: index})
	}
	return f
}

// count counts the findings of each measure. One with a cell that a smaller one has too is the same leak again, as seen
// from the other release or from a total.
func (c *comparison) count(findings []finding) Found {
	found := Found{Cells: map[string]int64{}, IsPartial: c.work < 0}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(len(a.cells), len(b.cells)) })
	counted := map[cellID]bool{}
	for _, f := range findings {
		if slices.ContainsFunc(f.cells, func(id cellID) bool { return counted[id] }) {
			continue
		}
		found.Cells[f.measure]++
		for _, id := range f.cells {
			counted[id] = true
		}
	}
	return found
}

// subtract looks, for each outer cell whose signature is not to be skipped, for the inner cells that come closest to
// it. It returns those that leave 1 to k-1 people.
func (c *comparison) subtract(outer, inner side, skip map[uint64]bool) (differences []difference) {
	var parts *partFinder
	for i, whole := range outer.cells {
		if skip[outer.signatures[i]] || c.work < 0 {
			continue
		}
		if parts == nil {
			parts = newPartFinder(inner.cells, c)
		}
		chosen, people := closest(whole, parts.within(whole), c)
		if len(chosen) == 0 {
			continue
		}
		if people == 0 && !outer.IsSum && !inner.IsSum {
			people = differInRows(whole, inner.cells, chosen)
		}
		if people > 0 && people < c.k {
			differences = append(differences, difference{outer: i, inner: chosen})
		}
	}
	return differences
}

// differInRows counts the people who have another number of rows in a cell than in the chosen ones. Where all amounts
// agree, those rows are zeros, which two means still give away.
func differInRows(whole cell, inner []cell, chosen []int) (people int) {
	rows := make([]uint32, len(whole))
	outsiders := map[uint64]bool{}
	for _, index := range chosen {
		for _, m := range inner[index] {
			if at := whole.find(m.person); at >= 0 {
				rows[at] += m.rows
			} else {
				outsiders[m.person] = true
			}
		}
	}
	for at, m := range whole {
		if rows[at] != m.rows {
			people++
		}
	}
	return people + len(outsiders)
}

func (c *Contributions) sides() []side {
	sides := make([]side, len(c.series))
	for i, s := range c.series {
		sides[i] = side{Measure: c.Measures[s.measure], cells: s.cells, signatures: make([]uint64, len(s.cells))}
		for j, members := range s.cells {
			sides[i].signatures[j] = members.signature()
		}
	}
	return sides
}

func signaturesOf(sides ...side) map[uint64]bool {
	all := map[uint64]bool{}
	for _, s := range sides {
		for _, signature := range s.signatures {
			all[signature] = true
		}
	}
	return all
}

// signature is a hash of a cell's people, amounts and numbers of rows.
func (c cell) signature() (hash uint64) {
	// The last bits of an amount depend on the order in which its rows were added.
	const roundedBits = 10
	for _, m := range c {
		amount := (math.Float64bits(m.amount) + 1<<(roundedBits-1)) >> roundedBits
		hash += mix(mix(m.person^amount) + uint64(m.rows))
	}
	return hash
}

// mix spreads each bit of a number over all bits of the result.
func mix(x uint64) uint64 {
	const oddGoldenRatio = 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * oddGoldenRatio
	x = (x ^ x>>29) * oddGoldenRatio
	return x ^ x>>32
}
