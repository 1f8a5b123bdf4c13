package lattice

import (
	"context"
	"slices"
)

// grouping holds the records, grouped by the axes up to some depth. Groups only get smaller at greater depths, so a
// group that fails here is withheld in all of them.
type grouping struct {
	// records has the groups one after another, and ends says where each ends.
	records, ends []int32
	// lost has the records that were withheld at this depth.
	lost []int32
	// rows counts the rows that were withheld at all depths up to this one.
	rows int64
}

// ungrouped returns all records as one group.
func (p *Problem) ungrouped() grouping {
	all := grouping{records: make([]int32, len(p.Rows)), ends: []int32{int32(len(p.Rows))}}
	for record := range all.records {
		all.records[record] = int32(record)
	}
	return all
}

// grouper holds the scratch space for splitting and judging groups.
type grouper struct {
	*Problem
	// slots and touched serve the counting sort in split: a count or an offset for each code, and the codes in use.
	slots, touched []int32
	// seen holds, for each sensitive value, the last visit that met it. A new visit needs no clearing.
	seen  []int
	visit int
}

// split divides each group by one more axis, keeping the order of its records.
func (g *grouper) split(from, to *grouping, a *axis, s *step) {
	if len(g.slots) < s.codes {
		g.slots = make([]int32, s.codes)
	}
	to.records = slices.Grow(to.records[:0], len(from.records))[:len(from.records)]
	to.ends, to.lost = to.ends[:0], to.lost[:0]
	to.rows = from.rows
	var start, kept int32
	for _, end := range from.ends {
		group := from.records[start:end]
		start = end
		g.touched = g.touched[:0]
		for _, record := range group {
			code := s.General[a.values[record]]
			g.slots[code]++
			if g.slots[code] == 1 {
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

// settle makes the checks that split cannot, since a part of a group may pass them though the group does not: t, and an
// L above 2. It returns the groups that pass, and what is withheld now. Once that exceeds maxRows, it may stop short.
func (g *grouper) settle(ctx context.Context, from *grouping, maxRows int64) (passing [][]int32, failed grouping) {
	failed.rows = from.rows
	var start int32
	for _, end := range from.ends {
		if group := from.records[start:end]; g.L > 2 && !g.diverse(group) {
			g.withhold(&failed, group)
		} else {
			passing = append(passing, group)
		}
		start = end
	}
	if g.Closeness == nil {
		return passing, failed
	}
	passing, distant := g.Closeness.Withhold(ctx, passing, maxRows-failed.rows)
	for _, group := range distant {
		g.withhold(&failed, group)
	}
	return passing, failed
}

// mayPass reports whether a group may meet K and L. It is exact for an L up to 2. For any L, if it is false for a
// group, no part of that group can pass.
func (g *grouper) mayPass(group []int32) bool {
	subjects, last := 0, int32(None)
	for i := 0; i < len(group) && subjects < g.K; i++ {
		if subject := g.Subjects[group[i]]; subject != last && subject != None {
			subjects++
			last = subject
		}
	}
	if subjects < g.K {
		return false
	}
	for _, c := range g.Sensitive {
		g.visit++
		values, contributors, last := 0, 0, int32(None)
		for i := 0; i < len(group) && min(values, contributors) < g.L; i++ {
			subject, value := g.Subjects[group[i]], c.Values[group[i]]
			if subject != None && value != None {
				values += g.countOnce(value)
				if subject != last {
					contributors++
					last = subject
				}
			}
		}
		if min(values, contributors) < g.L {
			return false
		}
	}
	return true
}

// diverse reports whether a group meets an L above 2, with each subject counted for one value.
func (g *grouper) diverse(group []int32) bool {
	for _, c := range g.Sensitive {
		g.visit++
		values, drawn := 0, int32(None)
		for _, record := range group {
			switch {
			case g.Subjects[record] == None || c.Values[record] == None:
			case drawn != None && g.Subjects[drawn] != g.Subjects[record]:
				values += g.countOnce(c.Values[drawn])
				drawn = record
			case drawn == None || c.Draws[record] < c.Draws[drawn]:
				drawn = record
			}
		}
		if drawn == None || values+g.countOnce(c.Values[drawn]) < g.L {
			return false
		}
	}
	return true
}

// countOnce returns 1 the first time that the current visit meets a value, and then 0.
func (g *grouper) countOnce(value int32) int {
	if int(value) >= len(g.seen) {
		g.seen = append(g.seen, make([]int, int(value)+1-len(g.seen))...)
	}
	if g.seen[value] == g.visit {
		return 0
	}
	g.seen[value] = g.visit
	return 1
}
