package lattice

import "slices"

// grouping is the records, grouped by the axes up to some depth. Groups only shrink on the way down,
// so those that fail here are withheld for good.
type grouping struct {
	// records has the groups one after another, and ends says where each ends.
	records, ends []int32
	// lost has the records that were withheld at this depth. rows counts those of all depths so far.
	lost []int32
	rows int64
}

// grouper holds the scratch space for splitting and judging groups.
type grouper struct {
	*Problem
	slots, touched []int32
	seen           []int
	visit          int
}

// split divides each group by one more axis, keeping the order of its records.
func (g *grouper) split(from, to *grouping, a *axis, s *step) {
	if len(g.slots) < s.codes {
		g.slots = make([]int32, s.codes)
	}
	to.records = slices.Grow(to.records[:0], len(from.records))[:len(from.records)]
	to.ends, to.lost, to.rows = to.ends[:0], to.lost[:0], from.rows
	var start, kept int32
	for _, end := range from.ends {
		group := from.records[start:end]
		start, g.touched = end, g.touched[:0]
		for _, record := range group {
			code := s.General[a.values[record]]
			if g.slots[code]++; g.slots[code] == 1 {
				g.touched = append(g.touched, code)
			}
		}
		next := kept
		for _, code := range g.touched {
			g.slots[code], next = next, next+g.slots[code]
		}
		for _, record := range group {
			code := s.General[a.values[record]]
			to.records[g.slots[code]] = record
			g.slots[code]++
		}
		next = kept
		for _, code := range g.touched {
			part := to.records[next:g.slots[code]]
			next, g.slots[code] = g.slots[code], 0
			if g.mayPass(part) {
				kept += int32(copy(to.records[kept:], part))
				to.ends = append(to.ends, kept)
			} else {
				g.withhold(to, part)
			}
		}
	}
	to.records = to.records[:kept]
}

func (g *grouper) withhold(from *grouping, records []int32) {
	from.lost = append(from.lost, records...)
	for _, record := range records {
		from.rows += g.Rows[record]
	}
}

// mayPass is exact for an L up to 2. For any L, no part of a group that fails it can pass.
func (g *grouper) mayPass(group []int32) bool {
	subjects, last := 0, int32(None)
	for i := 0; i < len(group) && subjects < g.K; i++ {
		if subject := g.Subjects[group[i]]; subject != last && subject != None {
			subjects, last = subjects+1, subject
		}
	}
	if subjects < g.K {
		return false
	}
	for _, c := range g.Sensitive {
		g.visit++
		values, speakers, last := 0, 0, int32(None)
		for i := 0; i < len(group) && min(values, speakers) < g.L; i++ {
			if subject, value := g.Subjects[group[i]], c.Values[group[i]]; subject != None && value != None {
				if values += g.first(value); subject != last {
					speakers, last = speakers+1, subject
				}
			}
		}
		if min(values, speakers) < g.L {
			return false
		}
	}
	return true
}

// diverse judges a group for an L above 2.
func (g *grouper) diverse(group []int32) bool {
	for _, c := range g.Sensitive {
		g.visit++
		values, drawn := 0, int32(None)
		for _, record := range group {
			switch {
			case g.Subjects[record] == None || c.Values[record] == None:
			case drawn != None && g.Subjects[drawn] != g.Subjects[record]:
				values, drawn = values+g.first(c.Values[drawn]), record
			case drawn == None || c.Draws[record] < c.Draws[drawn]:
				drawn = record
			}
		}
		if drawn == None || values+g.first(c.Values[drawn]) < g.L {
			return false
		}
	}
	return true
}

// first is 1 the first time that a visit meets a value, and then 0.
func (g *grouper) first(value int32) int {
	if int(value) >= len(g.seen) {
		g.seen = append(g.seen, make([]int, int(value)+1-len(g.seen))...)
	}
	if g.seen[value] == g.visit {
		return 0
	}
	g.seen[value] = g.visit
	return 1
}
