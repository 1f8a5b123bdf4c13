// Package profile counts nulls and distinct values from the hashes of the values that are written.
package profile

import (
	"math/bits"
	"sync"

	"github.com/axiomhq/hyperloglog"

	"github.com/sluice-data/sluice/catalog"
)

// precision gives sketches of at most 4 KiB, with a standard error of 1.6%.
const precision = 12

// exactInserts is how many inserts a sketch may take in its sparse, exact form, in which an insert is ten times slower.
const exactInserts = 50_000

type column struct {
	nulls  int64
	sketch *hyperloglog.Sketch
	// recent caches recent hashes, so that a column of few values, whose sketch stays sparse, causes few inserts.
	recent  [1024]uint64
	inserts int
	// ranks mirrors the registers of the sketch once it is dense, so that inserts that change nothing are skipped.
	ranks *[1 << precision]uint8
}

func (c *column) add(null uint64, hashes []uint64) {
	if c.ranks != nil {
		c.addRanked(null, hashes)
		return
	}
	for _, hash := range hashes {
		switch slot := &c.recent[hash%uint64(len(c.recent))]; hash {
		case null:
			c.nulls++
		case *slot:
		default:
			*slot = hash
			c.sketch.InsertHash(hash)
			c.inserts++
		}
	}
	if c.inserts > exactInserts {
		dense, _ := hyperloglog.NewSketch(precision, false)
		_ = c.sketch.Merge(dense) // both fail only for a wrong precision
		c.ranks = new([1 << precision]uint8)
	}
}

func (c *column) addRanked(null uint64, hashes []uint64) {
	ranks := c.ranks
	for _, hash := range hashes {
		register := &ranks[hash>>(64-precision)]
		rank := uint8(bits.LeadingZeros64(hash<<precision) + 1)
		if hash == null {
			c.nulls++
		} else if rank > *register {
			*register = rank
			c.sketch.InsertHash(hash)
		}
	}
}

// Collector profiles one table. It is safe for concurrent use.
type Collector struct {
	width int
	lock  sync.Mutex
	idle  [][]column // sets of counters that no thread is using; Finish merges them
}

// New returns a collector for rows with the given number of columns.
func New(width int) *Collector { return &Collector{width: width} }

// take returns a set of counters for the caller's use alone.
func (c *Collector) take() []column {
	c.lock.Lock()
	defer c.lock.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		columns := c.idle[last]
		c.idle = c.idle[:last]
		return columns
	}
	columns := make([]column, c.width)
	for i := range columns {
		columns[i].sketch, _ = hyperloglog.NewSketch(precision, true) // fails only for a precision out of range
		columns[i].recent[0] = 1                                      // or the hash 0 would seem seen
	}
	return columns
}

// Add counts some rows, given as each column's hashes.
func (c *Collector) Add(null uint64, hashes [][]uint64) {
	columns := c.take()
	for i := range columns {
		columns[i].add(null, hashes[i])
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.idle = append(c.idle, columns)
}

// Sketches holds each column's encoded sketch, from which a later append goes on counting. A sketch can confirm a
// guessed value, so it needs the same protection as the values.
type Sketches map[string][]byte

// Finish returns the profile of the rows that were added together with those of an earlier version, if given.
func (c *Collector) Finish(
	names []string,
	rows int64,
	earlier map[string]catalog.Counts,
	sketches Sketches,
) (map[string]catalog.Counts, Sketches, error) {
	counts, merged := map[string]catalog.Counts{}, Sketches{}
	total := c.take()
	for i, name := range names {
		sketch := total[i].sketch
		nulls := total[i].nulls + earlier[name].Nulls
		for _, columns := range c.idle {
			nulls += columns[i].nulls
			if err := sketch.Merge(columns[i].sketch); err != nil {
				return nil, nil, err
			}
		}
		if encoded, ok := sketches[name]; ok {
			var old hyperloglog.Sketch
			if err := old.UnmarshalBinary(encoded); err != nil {
				return nil, nil, err
			}
			if err := sketch.Merge(&old); err != nil {
				return nil, nil, err
			}
		}
		counts[name] = catalog.Counts{Nulls: nulls, Distinct: min(int64(sketch.Estimate()), rows-nulls)}
		encoded, err := sketch.MarshalBinary()
		if err != nil {
			return nil, nil, err
		}
		merged[name] = encoded
	}
	return counts, merged, nil
}
