// Package differencing finds the cells of a release from which, with another release, a subtraction gives what a few
// people contribute.
//
// A Collector reads from a step's session what each person contributes to each released value of a restricted measure.
// The lake keeps those Contributions, sealed, for as long as the release can be read. Cells are matched by their
// people and their amounts, so it does not matter how a release groups or filters. Those of two versions of one table
// are also paired by a digest of their keys.
package differencing

import (
	"cmp"
	"math"
	"slices"
)

// MaxContributions bounds what is kept for one table. A person counts once for each released value that they are in.
const MaxContributions = 5_000_000

// Contributions says what each person contributes to each released value of some measures.
type Contributions struct {
	Measures []Measure
	series   []series
}

// Measure describes a restricted measure. It holds no protected value, so the catalog keeps it in clear.
type Measure struct {
	Name    string  `json:"name"`
	Subject Subject `json:"subject"`
	// Origins has the ids of the columns in which its values were first declared.
	Origins []string `json:"origins"`
	// IsSum is set if a row with a zero leaves its value as it is. That is not so for a mean.
	IsSum bool `json:"is_sum,omitempty"`
	// Columns names the restricted columns that it measures, as its step reads them. A waiver may go by those.
	Columns []string `json:"-"`
}

// Subject describes the key by which a measure's people are told apart.
type Subject struct {
	// Kind is the kind of person, or "" if a waiver lets a column stand in for their key.
	Kind string `json:"kind,omitempty"`
	// Domain is that of the key's tombstones. A person's digest is the start of the tombstone that would erase them.
	Domain string `json:"domain"`
	// Origin and Pseudonyms are the key's Origin and Domains, as in catalog.Column.
	Origin     string   `json:"origin"`
	Pseudonyms []string `json:"pseudonyms,omitempty"`
	// Numbering is set if the key is a row's number. It identifies the load that has numbered the rows.
	Numbering string `json:"numbering,omitempty"`
}

// series is the released values of one measure, in one grouping set.
type series struct {
	// measure is an index into Contributions.Measures.
	measure int
	cells   []cell
	// keys has a keyed digest of each cell's keys.
	keys []uint64
}

// cell is the people behind one released value, sorted by their digests.
type cell []member

// member is what one person contributes to a cell.
type member struct {
	person uint64
	// amount is the total of their rows, and rows the number of those, zeros included.
	amount float64
	rows   uint32
	// values is a Bloom filter of their rows' values, without zeros. If they are in several cells, it shows which of
	// those can be a part of which.
	values uint32
	// gross is the total of their rows without signs, if those are floats of which some cancel out. Otherwise it is 0.
	gross float32
	// isStandIn is set if the member only holds the place of somebody who was erased.
	isStandIn bool
}

// precision is the share of their size by which two amounts may differ and still count as equal. Sums of floats depend
// on the order of the rows.
const precision = 1e-12

// rounding returns how far the amount may be off.
func (m member) rounding() float64 { return precision * max(math.Abs(m.amount), float64(m.gross)) }

// Len returns the number of contributions.
func (c *Contributions) Len() int {
	count := 0
	for _, s := range c.series {
		for _, members := range s.cells {
			count += len(members)
		}
	}
	return count
}

// Matches reports whether two measures are of the same values of the same kind of people. In two versions of one
// table the same values or the same name are enough, since its source or its kind of people may have been renamed.
func (m Measure) Matches(other Measure, inSameTable bool) bool {
	isShared := func(origin string) bool { return slices.Contains(other.Origins, origin) }
	sharesValues := slices.ContainsFunc(m.Origins, isShared)
	if inSameTable {
		return sharesValues || m.Name == other.Name
	}
	return sharesValues && m.Subject.Domain == other.Subject.Domain
}

// sharesDigests reports whether a digest stands for the same person under both subjects.
func (s Subject) sharesDigests(other Subject) bool {
	return s.Domain == other.Domain && s.Numbering == other.Numbering
}

// isSameKey reports whether a person is also sure to have the same digest under both subjects.
func (s Subject) isSameKey(other Subject) bool {
	return s.sharesDigests(other) && s.Origin == other.Origin && slices.Equal(s.Pseudonyms, other.Pseudonyms)
}

// AnyMatch reports whether two releases have measures that can be compared.
func AnyMatch(some, others []Measure, inSameTable bool) bool {
	return slices.ContainsFunc(some, func(m Measure) bool {
		return slices.ContainsFunc(others, func(other Measure) bool { return m.Matches(other, inSameTable) })
	})
}

// find returns the position of a person in the cell, or -1.
func (c cell) find(person uint64) int {
	low, high := 0, len(c)
	for low < high {
		middle := (low + high) / 2
		if c[middle].person < person {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(c) || c[low].person != person {
		return -1
	}
	return low
}

func (c cell) sort() {
	slices.SortFunc(c, func(a, b member) int { return cmp.Compare(a.person, b.person) })
}
