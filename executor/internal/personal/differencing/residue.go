package differencing

import (
	"cmp"
	"math"
	"slices"
)

// residue says in whom some cells differ.
type residue struct {
	people int
	// onlyErased is set if they are all stand-ins.
	onlyErased bool
}

func (r residue) isFew(k int) bool { return r.people > 0 && r.people < k }

// rest is what a subtraction leaves of one person's contribution.
type rest struct {
	amount, rounding float64
	rows             int64
	isStandIn        bool
}

func (r *rest) add(m member, sign int64) {
	r.amount += float64(sign) * m.amount
	r.rounding += m.rounding()
	r.rows += sign * int64(m.rows)
	r.isStandIn = r.isStandIn || m.isStandIn
}

// leftOver subtracts some cells from another, person by person. Where all amounts agree, people may still differ in
// rows of zeros. showsZeros is set if the cells give those away, as two means do.
func leftOver(whole cell, parts []cell, showsZeros bool) residue {
	var inAmounts, inRows int
	onlyErased := true
	noise := whole.noise()
	for _, r := range restsOf(whole, parts) {
		hasAmount, hasRows := math.Abs(r.amount) > noise+r.rounding, showsZeros && r.rows != 0
		if hasAmount {
			inAmounts++
		}
		if hasRows {
			inRows++
		}
		if (hasAmount || hasRows) && !r.isStandIn {
			onlyErased = false
		}
	}
	return residue{people: cmp.Or(inAmounts, inRows), onlyErased: onlyErased}
}

func restsOf(whole cell, parts []cell) []rest {
	rests := make([]rest, len(whole))
	for at, m := range whole {
		rests[at].add(m, +1)
	}
	outsiders := map[uint64]int{}
	for _, members := range parts {
		for _, m := range members {
			at := whole.find(m.person)
			if at < 0 {
				if _, isKnown := outsiders[m.person]; !isKnown {
					outsiders[m.person] = len(rests)
					rests = append(rests, rest{})
				}
				at = outsiders[m.person]
			}
			rests[at].add(m, -1)
		}
	}
	return rests
}

// leftOverByAmounts is like leftOver, for two cells whose people cannot be matched. It matches equal amounts instead,
// and takes one that has gone and one that has come for a change in one person.
func leftOverByAmounts(a, b cell, showsZeros bool) residue {
	noise := a.noise()
	people := unmatched(a.contributors(noise), b.contributors(noise), noise)
	if people == 0 && showsZeros {
		people = unmatched(a.rowsAsAmounts(), b.rowsAsAmounts(), 0)
	}
	return residue{people: people}
}

// unmatched sorts two lists by their amounts, and returns how many of the longer one have no equal in the other.
func unmatched(a, b []member, noise float64) int {
	byAmount := func(x, y member) int { return cmp.Compare(x.amount, y.amount) }
	slices.SortFunc(a, byAmount)
	slices.SortFunc(b, byAmount)
	count := max(len(a), len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case math.Abs(a[0].amount-b[0].amount) <= noise+a[0].rounding()+b[0].rounding():
			count--
			a, b = a[1:], b[1:]
		case a[0].amount < b[0].amount:
			a = a[1:]
		default:
			b = b[1:]
		}
	}
	return count
}

func (c cell) contributors(noise float64) []member {
	return slices.DeleteFunc(slices.Clone(c), func(m member) bool { return math.Abs(m.amount) <= noise })
}

func (c cell) rowsAsAmounts() []member {
	counts := make([]member, len(c))
	for i, m := range c {
		counts[i].amount = float64(m.rows)
	}
	return counts
}
