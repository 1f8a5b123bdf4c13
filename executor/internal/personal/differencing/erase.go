package differencing

import (
	"math/rand/v2"
	"strconv"

	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
)

// personOf returns the digest by which contributions know the person of a tombstone.
func personOf(tombstone string) uint64 {
	const hexDigits = 16
	person, _ := strconv.ParseUint(tombstone[:min(hexDigits, len(tombstone))], 16, 64) // a tombstone is hex
	return person
}

// Has reports whether somebody with one of the tombstones contributes.
func (c *Contributions) Has(tombstones erasure.Tombstones) bool {
	for _, s := range c.series {
		for _, tombstone := range tombstones[c.Measures[s.measure].Subject.Domain] {
			person := personOf(tombstone)
			for _, members := range s.cells {
				if members.find(person) >= 0 {
					return true
				}
			}
		}
	}
	return false
}

// Erase takes out the digests and the amounts of the people with some tombstones, and reports whether it found any.
//
// The released values still count them. So each leaves a stand-in, with a random number and no values, by which a later
// release is seen to differ from these.
func (c *Contributions) Erase(tombstones erasure.Tombstones) (found bool) {
	for _, s := range c.series {
		standIns := map[uint64]uint64{}
		for _, tombstone := range tombstones[c.Measures[s.measure].Subject.Domain] {
			standIns[personOf(tombstone)] = rand.Uint64()
		}
		for _, members := range s.cells {
			if members.replace(standIns) {
				found = true
			}
		}
	}
	return found
}

// replace puts stand-ins in the place of some people, and reports whether the cell had any of those.
func (c cell) replace(standIns map[uint64]uint64) (found bool) {
	for i, m := range c {
		standIn, isErased := standIns[m.person]
		if !isErased {
			continue
		}
		found = true
		c[i] = member{person: standIn, rows: 1, isStandIn: true}
		if m.amount != 0 {
			c[i].amount = 1
		}
	}
	if found {
		c.sort() // a stand-in's position would tell of the digest that it replaces
	}
	return found
}
