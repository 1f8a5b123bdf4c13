package lattice

import (
	"cmp"
	"slices"
)

// part is the records of a group that share a label at a finer level.
type part struct {
	code    int32
	records []int32
	rows    int64
}

// division is one way to split a group: some parts descend to a finer level, and the rest keep the group's labels.
type division struct {
	descent
	// parts each pass, and go from small to large.
	parts []part
	rest  []int32
}

// bestSplit returns the division that gains most, of those whose parts and rest all pass, or nil. For each column it
// considers the coarsest level that has one. Borrowing costs the borrowed rows some precision, so it comes last.
func (r *recoder) bestSplit(g Group) *division {
	if len(g.Records) < 2*r.K {
		return nil
	}
	best := r.bestRepaired(g, r.absorbParts)
	if best == nil && !r.Disjoint {
		best = r.bestRepaired(g, r.borrowRecords)
	}
	return best
}

// bestRepaired is bestSplit with one way to repair a rest that does not pass.
func (r *recoder) bestRepaired(g Group, repair func(*division) bool) (best *division) {
	var bestGain float64
	for column, from := range g.Levels {
		for to := from - 1; to >= 0; to-- {
			way := descent{column, from, to}
			if !r.mayDescend(way) {
				continue
			}
			d := r.divide(g.Records, way)
			if len(d.parts) == 0 || len(d.rest) > 0 && (r.Disjoint || !r.passes(d.rest) && !repair(d)) {
				continue
			}
			gain := r.gain(d)
			if gain > bestGain {
				best, bestGain = d, gain
			}
			if gain > 0 {
				break
			}
		}
	}
	return best
}

// divide sorts records into the parts that pass at a finer level, and the rest.
func (r *recoder) divide(records []int32, way descent) *division {
	d := &division{descent: way}
	c := &r.Columns[way.column]
	general := c.Levels[way.to].General
	codeOf := func(record int32) int32 { return general[c.Values[record]] }
	r.bundles.compare(records, codeOf)
	var all []part
	for _, record := range records {
		if r.bundles.isTorn(record) {
			d.rest = append(d.rest, record)
			continue
		}
		code := codeOf(record)
		if r.partOf[code] == 0 {
			all = append(all, part{code: code})
			r.partOf[code] = int32(len(all))
		}
		p := &all[r.partOf[code]-1]
		p.records = append(p.records, record)
		p.rows += r.Rows[record]
	}
	for _, p := range all {
		r.partOf[p.code] = 0
		if r.saving(way, p) >= 0 && r.passes(p.records) {
			d.parts = append(d.parts, p)
		} else {
			d.rest = append(d.rest, p.records...)
		}
	}
	if len(d.parts) > 0 {
		slices.SortFunc(d.parts, func(a, b part) int { return cmp.Or(cmp.Compare(a.rows, b.rows), int(a.code-b.code)) })
		slices.Sort(d.rest)
	}
	return d
}

// saving is how much less a row of the part costs after its descent.
func (r *recoder) saving(way descent, p part) float64 {
	return r.cost(way.column, way.from, p.records[0]) - r.cost(way.column, way.to, p.records[0])
}

// nextTry returns the next number to try of something that is added until the rest passes. It grows by half, so that
// all tries together take linear time.
func nextTry(n int) int { return n + max(n/2, 1) }

// absorbParts adds the smallest parts to the rest, until that passes. It fails if no part would be left.
func (r *recoder) absorbParts(d *division) bool {
	absorbed := 0
	for n := 1; n < len(d.parts); n = nextTry(n) {
		for _, p := range d.parts[absorbed:n] {
			d.rest = append(d.rest, p.records...)
		}
		absorbed = n
		slices.Sort(d.rest)
		if r.passes(d.rest) {
			d.parts = d.parts[n:]
			return true
		}
	}
	return false
}

// borrowRecords moves records from the largest part to the rest, until that passes. It fails if the part then does not.
func (r *recoder) borrowRecords(d *division) bool {
	lender := &d.parts[len(d.parts)-1]
	queue := r.bundles.inOrderOf(lender.records, r.Draws)
	for n := 1; n < len(queue); n = nextTry(n) {
		rest := slices.Concat(d.rest, slices.Concat(queue[:n]...))
		slices.Sort(rest)
		if !r.passes(rest) {
			continue
		}
		d.rest = rest
		lender.records = slices.Concat(queue[n:]...)
		lender.rows = r.rowsOf(lender.records)
		slices.Sort(lender.records)
		return r.passes(lender.records)
	}
	return false
}

// gain is the cost that a division saves.
func (r *recoder) gain(d *division) (saved float64) {
	for _, p := range d.parts {
		saved += float64(p.rows) * r.saving(d.descent, p)
	}
	return saved
}

// groups returns the groups that come of dividing one with the given levels.
func (d *division) groups(levels []int) (groups []Group) {
	for _, p := range d.parts {
		finer := slices.Clone(levels)
		finer[d.column] = d.to
		groups = append(groups, Group{Records: p.records, Levels: finer})
	}
	if len(d.rest) > 0 {
		groups = append(groups, Group{Records: d.rest, Levels: levels})
	}
	return groups
}
