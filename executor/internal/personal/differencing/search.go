package differencing

import "slices"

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
	// least is the fewest people that a choice must leave to count.
	least int
	// The search gives up when the comparison's work falls below reserve.
	reserve int
	outcome
}

// outcome is the best choice that a search has found.
type outcome struct {
	// chosen has the indexes of the parts, and people is how many they leave. There are none if every choice leaves k
	// or more.
	chosen []int
	people int
	// addsUp is set if some choice leaves nobody.
	addsUp bool
	// isGivenUp is set if there may be a better choice.
	isGivenUp bool
}

// balance is what is left of a person's amount.
type balance struct {
	rest float64
	// The undecided parts can take between low and high from it. Both allow for rounding.
	low, high float64
}

func (b balance) isUnsettled() bool { return b.rest < b.low || b.rest > b.high }

// closest looks for the parts that come closest to a cell, with all the work that is left.
func (c *comparison) closest(whole cell, parts []part) outcome {
	s := &search{comparison: c, parts: parts}
	return s.run(whole)
}

// closestSoon is like closest, but gives up after some passes over the parts. Its parts may overlap at will, and then
// there is no end of choices. A choice counts if it leaves at least so many people.
func (c *comparison) closestSoon(whole cell, parts []part, least int) outcome {
	const passes, forSmallCells = 16, 100_000
	allowed := forSmallCells
	for _, p := range parts {
		allowed += passes * len(p.members)
	}
	s := &search{comparison: c, parts: parts, least: least, reserve: max(c.work-allowed, 0)}
	return s.run(whole)
}

func (s *search) run(whole cell) outcome {
	if len(s.parts) == 0 {
		return outcome{}
	}
	s.people = s.k
	s.openBalances(whole)
	s.decideFrom(0)
	return s.outcome
}

// openBalances sets the balances as they are before any decision, and gives the outsiders their positions.
func (s *search) openBalances(whole cell) {
	s.balances = make([]balance, len(whole))
	for at, m := range whole {
		s.balances[at] = balance{rest: m.amount, low: -m.rounding(), high: m.rounding()}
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
			b.low += min(m.amount, 0) - m.rounding()
			b.high += max(m.amount, 0) + m.rounding()
		}
	}
	noise := whole.noise()
	for at := range s.balances {
		b := &s.balances[at]
		b.low -= noise
		b.high += noise
		if b.isUnsettled() {
			s.unsettled++
		}
	}
}

// decideFrom tries the choices of the parts from the given one on.
func (s *search) decideFrom(next int) {
	if s.unsettled >= s.people {
		return
	}
	if next == len(s.parts) {
		s.noteChoice()
		return
	}
	if s.work < s.reserve {
		s.isGivenUp = true
		return
	}
	p := s.parts[next]
	s.taken = append(s.taken, p.index)
	s.shift(p, -1, -1)
	s.decideFrom(next + 1)
	s.taken = s.taken[:len(s.taken)-1]
	if s.people == s.least || s.isGivenUp {
		return
	}
	s.shift(p, +1, 0)
	s.decideFrom(next + 1)
	s.shift(p, 0, +1)
}

func (s *search) noteChoice() {
	if len(s.taken) == 0 {
		return
	}
	s.addsUp = s.addsUp || s.unsettled == 0
	if s.unsettled >= s.least {
		s.chosen = slices.Clone(s.taken)
		s.people = s.unsettled
	}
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
