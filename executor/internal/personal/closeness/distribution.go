package closeness

import (
	"slices"
	"sort"
)

// distribution is the whole's rows in one column. A place is the rank of a code among those that have rows.
type distribution struct {
	Column
	places []int32 // by code
	// before has, for each place and one more, the rows at all lower places. areas has the running sums of the rows up
	// to and including each lower place.
	before []int64
	areas  []int64

	// counts and occupied are scratch space: a group's rows by place, and the places at which it has some.
	counts   []int64
	occupied []int32
}

func newDistribution(c Column, rowsByCode []int64) distribution {
	d := distribution{Column: c, places: make([]int32, c.Codes), before: []int64{0}, areas: []int64{0}}
	for code, rows := range rowsByCode {
		if rows == 0 {
			continue
		}
		place := len(d.before) - 1
		d.places[code] = int32(place)
		d.before = append(d.before, d.before[place]+rows)
		d.areas = append(d.areas, d.areas[place]+d.before[place+1])
	}
	d.counts = make([]int64, len(d.before)-1)
	return d
}

func (d *distribution) total() float64 { return float64(d.before[len(d.before)-1]) }

// distance returns the earth mover's distance between a group and the whole, from 0 to 1. Its time depends on the size
// of the group, and hardly on the number of values.
func (d *distribution) distance(group []int32, rows []int64) (distance float64) {
	var size int64
	d.occupied = d.occupied[:0]
	for _, record := range group {
		place := d.places[d.Values[record]]
		if d.counts[place] == 0 {
			d.occupied = append(d.occupied, place)
		}
		d.counts[place] += rows[record]
		size += rows[record]
	}
	slices.Sort(d.occupied)
	if d.Ordered {
		distance = d.orderedDistance(float64(size))
	} else {
		distance = d.equalDistance(float64(size))
	}
	for _, place := range d.occupied {
		d.counts[place] = 0
	}
	return distance
}

// equalDistance is the share of the group that has to move at all.
func (d *distribution) equalDistance(size float64) (surplus float64) {
	for _, place := range d.occupied {
		inWhole := float64(d.before[place+1] - d.before[place])
		surplus += max(float64(d.counts[place])/size-inWhole/d.total(), 0)
	}
	return surplus
}

// orderedDistance is the area between the cumulative shares of the group and of the whole, on a line of length 1.
func (d *distribution) orderedDistance(size float64) float64 {
	var area, passed float64
	from := 0
	for _, place := range d.occupied {
		area += d.areaBetween(from, int(place), passed/size)
		passed += float64(d.counts[place])
		from = int(place)
	}
	area += d.areaBetween(from, len(d.counts), 1)
	return area / float64(max(len(d.counts)-1, 1))
}

// areaBetween sums how far the whole's cumulative share is from a constant one, from one place to before another.
func (d *distribution) areaBetween(from, to int, share float64) float64 {
	level := share * d.total()
	crossing := from + sort.Search(to-from, func(i int) bool { return float64(d.before[from+i+1]) >= level })
	below := level*float64(crossing-from) - float64(d.areas[crossing]-d.areas[from])
	above := float64(d.areas[to]-d.areas[crossing]) - level*float64(to-crossing)
	return (below + above) / d.total()
}
