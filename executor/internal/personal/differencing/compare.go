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
	// TellsOfOthers has the measures in which some of those people are not the stand-ins of erased ones.
	TellsOfOthers map[string]bool
	// IsPartial is set if the comparison was given up, so that there may be more.
	IsPartial bool
	// IsIncomparable is set if a measure could not be compared, since the releases do not know people by the same keys.
	IsIncomparable bool
}

// comparison is the work on two releases, or on the parts of one.
type comparison struct {
	k int
	// work is what is left of maxWork.
	work int
	// further does the searches that follow if the first finds nothing. With work of its own it cannot starve that.
	further *comparison
	// isPartial is set if one of those was given up where it mattered.
	isPartial bool
}

func newComparison(k, work int) *comparison {
	return &comparison{k: k, work: work, further: &comparison{k: k, work: work / 2}}
}

// side is a series in a comparison, or a pool of the cells of several.
type side struct {
	Measure
	series
	// ids and signatures have those of each cell.
	ids        []cellID
	signatures []uint64
}

// cellID names a cell of a release, by the indexes of its series and of the cell in that.
type cellID struct{ series, cell int }

// finding is a difference, as the cells that one measure of the release in question has in it.
type finding struct {
	measure    string
	cells      []cellID
	onlyErased bool
}

// Compare looks for the cells of each of two releases that differ by 1 to k-1 people from one or more cells of the
// other. It counts them under the names of c's measures.
func (c *Contributions) Compare(other *Contributions, k int, inSameTable bool) Found {
	run := newComparison(k, maxWork)
	own, others := c.sides(), other.sides()
	var findings []finding
	var paired map[string]bool
	if inSameTable {
		findings, paired = comparePairs(own, others, k)
	}
	// If both releases have a cell, the second tells nothing about it that the first does not.
	ownCells, otherCells := signaturesOf(own...), signaturesOf(others...)
	for _, a := range own {
		for _, d := range run.subtractAll(a, a.comparable(others, inSameTable), otherCells) {
			findings = append(findings, d.ofOuter(a))
		}
	}
	for _, b := range others {
		for _, d := range run.subtractAll(b, b.comparable(own, inSameTable), ownCells) {
			findings = append(findings, d.ofInner(own)...)
		}
	}
	found := run.count(findings)
	found.IsIncomparable = slices.ContainsFunc(own, func(a side) bool {
		hasOtherKey := func(b side) bool {
			return len(b.cells) > 0 && a.Matches(b.Measure, inSameTable) && !a.Subject.sharesDigests(b.Subject)
		}
		return len(a.cells) > 0 && !paired[a.Name] && slices.ContainsFunc(others, hasOtherKey)
	})
	return found
}

// CompareWithin is like Compare, for the measures and the grouping sets of one release.
func (c *Contributions) CompareWithin(k int) Found {
	if len(c.series) < 2 {
		return Found{}
	}
	run := newComparison(k, maxWork)
	all := c.sides()
	var findings []finding
	for i, a := range all {
		inners := a.comparable(slices.Concat(all[:i], all[i+1:]), false)
		var differences []difference
		for _, b := range inners {
			differences = append(differences, run.subtract(a, b, signaturesOf(b))...)
		}
		pooled := run.subtractPool(a, newPool(inners, signaturesOf(a)), signaturesIn(differences, a))
		for _, d := range slices.Concat(differences, pooled) {
			findings = append(findings, d.ofOuter(a))
		}
	}
	return run.count(findings)
}

// comparable returns the sides whose cells can be subtracted from this one's, person by person.
func (s side) comparable(sides []side, inSameTable bool) []side {
	return slices.DeleteFunc(slices.Clone(sides), func(other side) bool {
		return !s.Matches(other.Measure, inSameTable) || !s.Subject.sharesDigests(other.Subject)
	})
}

func (d difference) ofOuter(outer side) finding {
	return finding{measure: outer.Name, cells: []cellID{outer.ids[d.outer]}, onlyErased: d.onlyErased}
}

// ofInner returns a finding for each measure among the inner cells. It takes all sides of their release.
func (d difference) ofInner(sides []side) (findings []finding) {
	for _, id := range d.inner {
		name := sides[id.series].Name
		at := slices.IndexFunc(findings, func(f finding) bool { return f.measure == name })
		if at < 0 {
			at = len(findings)
			findings = append(findings, finding{measure: name, onlyErased: d.onlyErased})
		}
		findings[at].cells = append(findings[at].cells, id)
	}
	return findings
}

// count counts the findings of each measure. One with a cell that a smaller one has too is the same leak again, as seen
// from the other release or from a total.
func (c *comparison) count(findings []finding) Found {
	found := Found{Cells: map[string]int64{}, TellsOfOthers: map[string]bool{}, IsPartial: c.work < 0 || c.isPartial}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(len(a.cells), len(b.cells)) })
	counted := map[cellID]bool{}
	for _, f := range findings {
		if !f.onlyErased {
			found.TellsOfOthers[f.measure] = true
		}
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

func (c *Contributions) sides() []side {
	sides := make([]side, len(c.series))
	for i, s := range c.series {
		sides[i] = side{Measure: c.Measures[s.measure], series: s}
		for j, members := range s.cells {
			sides[i].ids = append(sides[i].ids, cellID{series: i, cell: j})
			sides[i].signatures = append(sides[i].signatures, members.signature())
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
