package profile

import (
	"math"
	"math/bits"
	"slices"
)

// exactValues is how many distinct hashes a column keeps. A sketch is exact in its sparse form, which holds fewer.
const exactValues = 1 << precision

// column gathers what a column's sketch needs of its hashes. Inserting them all would take ten times as long.
type column struct {
	null  uint64 // the hash of NULL
	nulls int64
	// distinct is a hash table of all hashes so far, and count how many it has. A free slot holds the hash of NULL.
	distinct []uint64
	count    int
	// ranks takes over once there are more than exactValues. It has the registers of a dense sketch.
	ranks *[1 << precision]uint8
}

func (c *column) add(null uint64, hashes []uint64) {
	c.null = null
	for len(hashes) > 0 && c.ranks == nil {
		if c.count >= c.capacity() {
			c.grow()
			continue
		}
		hashes = c.addDistinct(hashes)
	}
	c.addRanks(hashes)
}

// capacity leaves the table so empty that most hashes are found in the first slot that is tried.
func (c *column) capacity() int { return len(c.distinct) / 8 }

// grow moves the hashes to a larger table, or to ranks.
func (c *column) grow() {
	hashes := c.hashes()
	c.count = 0
	if len(hashes) >= exactValues {
		c.distinct = nil
		c.ranks = new([1 << precision]uint8)
	} else {
		c.distinct = slices.Repeat([]uint64{c.null}, max(2*len(c.distinct), 64))
	}
	c.add(c.null, hashes)
}

// addDistinct adds hashes until the table is at its capacity, and returns the rest.
func (c *column) addDistinct(hashes []uint64) (rest []uint64) {
	slots, null := c.distinct, c.null
	mask := uint64(len(slots) - 1)
	for i, hash := range hashes {
		if hash == null {
			c.nulls++
			continue
		}
		at := hash & mask
		for slots[at] != hash && slots[at] != null {
			at = (at + 1) & mask
		}
		if slots[at] == hash {
			continue
		}
		slots[at] = hash
		c.count++
		if c.count == c.capacity() {
			return hashes[i+1:]
		}
	}
	return nil
}

// addRanks does what a dense sketch does: a hash's first bits choose a register, which keeps the furthest place at
// which the other bits have had their first 1.
func (c *column) addRanks(hashes []uint64) {
	ranks, null := c.ranks, c.null
	for _, hash := range hashes {
		register := &ranks[hash>>(64-precision)]
		rest := hash << precision
		// Comparing is several times quicker than counting zeros, and few hashes raise a register.
		if hash == null {
			c.nulls++
		} else if rest <= math.MaxUint64>>(*register%64) {
			*register = uint8(bits.LeadingZeros64(rest|1<<(precision-1)) + 1)
		}
	}
}

// hashes returns hashes that give the same sketch as those that were added. With ranks, that sketch must be dense.
func (c *column) hashes() (hashes []uint64) {
	if c.ranks == nil {
		return slices.DeleteFunc(slices.Clone(c.distinct), func(hash uint64) bool { return hash == c.null })
	}
	const firstBit = uint64(1) << (64 - precision)
	for register, rank := range c.ranks {
		if rank > 0 {
			hashes = append(hashes, uint64(register)*firstBit|firstBit>>rank)
		}
	}
	return hashes
}
