package differencing

import (
	"math"
	"slices"
)

// search finds the parts whose subtraction from a cell leaves the fewest people with an amount.
//
// It is a branch and bound that takes or leaves one part after the other. If each person is in one part at most, nearly
// every wrong choice is ruled out at once, and the search is a single pass.
type search struct {
	*comparison
	parts []part
	// balances has one for each person in the cell, and then for each outsider in a part.
	balances []balance
	// unsettled is the number of people whose balance no choice of the undecided parts can bring to zero.
	unsettled int
	taken     []int
	// best is the best choice so far, which leaves fewest people.
	best   []int
	fewest int
}

// balance is what is left of a person's amount.
type balance struct {
	rest float64
	// The undecided parts can take between low and high from it. Both allow for rounding.
	low, high float64
}

func (b balance) isUnsettled() bool { return b.rest < b.low || b.rest > b.high }

// closest returns the indexes of the parts that come closest to a cell, and the number of people in whom they differ
// from it. It returns none if every choice differs in k or more.
func closest(whole cell, parts []part, c *comparison) (chosen []int, people int) {
	if len(parts) == 0 {
		return nil, 0
	}
	s := &search{comparison: c, parts: parts, fewest: c.k}
	s.openBalances(whole)
	s.decideFrom(0)
	return s.best, s.fewest
}

// openBalances sets the balances as they are before any decision, and gives the outsiders their positions.
func (s *search) openBalances(whole cell) {
	s.balances = make([]balance, len(whole))
	for at, m := range whole {
		s.balances[at].rest = m.amount
	}
	outsiders := map[uint64]int32{}
	for _, p := range s.parts {
		for i, m := range p.members {
			if p.positions[i] < 0 {
				if _, isKnown := outsiders[m.person]; !isKnown {
					outsiders[m.person] = int32(len(s.balances))
					s.balances = append(s.balances, balance{})
				}
				p.positions[i] = outsiders[m.person]
			}
			b := &s.balances[p.positions[i]]
			b.low += min(m.amount, 0)
			b.high += max(m.amount, 0)
		}
	}
	noise := whole.noise()
	for at := range s.balances {
		b := &s.balances[at]
		allowance := noise + precision*max(math.Abs(b.rest), b.high-b.low)
		b.low -= allowance
		b.high += allowance
		if b.isUnsettled() {
			s.unsettled++
		}
	}
}

// decideFrom tries the choices of the parts from the given one on.
func (s *search) decideFrom(next int) {
	if s.unsettled >= s.fewest || s.work < 0 {
		return
	}
	if next == len(s.parts) {
		if len(s.taken) > 0 {
			s.best = slices.Clone(s.taken)
			s.fewest = s.unsettled
		}
		return
	}
	p := s.parts[next]
	s.taken = append(s.taken, p.index)
	s.shift(p, -1, -1)
	s.decideFrom(next + 1)
	s.taken = s.taken[:len(s.taken)-1]
	if s.fewest == 0 {
		return
	}
	s.shift(p, +1, 0)
	s.decideFrom(next + 1)
	s.shift(p, 0, +1)
}

// shift adds a multiple of a part's amounts to what is left of its people's, and another to what is undecided.
func (s *search) shift(p part, toRest, toUndecided float64) {
	s.work -= len(p.members)
	for i, m := range p.members {
		b := &s.balances[p.positions[i]]
		if b.isUnsettled() {
			s.unsettled--
		}
		b.rest += toRest * m.amount
		b.low += toUndecided * min(m.amount, 0)
		b.high += toUndecided * max(m.amount, 0)
		if b.isUnsettled() {
			s.unsettled++
		}
	}
}
