// Package differencing finds the cells of a release from which, with another release, a subtraction gives what a few
// people contribute.
//
// A Collector reads from a step's session what each person contributes to each released value of a restricted measure.
// The lake keeps those Contributions, sealed, for as long as the release can be read. They have none of the cells'
// keys: cells are matched by their people and their amounts, so it does not matter how a release groups or filters.
package differencing

import (
	"cmp"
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
}

// series is the released values of one measure, in one grouping set.
type series struct {
	// measure is an index into Contributions.Measures.
	measure int
	cells   []cell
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
}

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
// table it is enough that they have the same name, since its step may have moved to another source.
func (m Measure) Matches(other Measure, inSameTable bool) bool {
	if m.Subject.Domain != other.Subject.Domain {
		return false
	}
	isShared := func(origin string) bool { return slices.Contains(other.Origins, origin) }
	return slices.ContainsFunc(m.Origins, isShared) || inSameTable && m.Name == other.Name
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
