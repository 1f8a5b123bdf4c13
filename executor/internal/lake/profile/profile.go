// Package profile counts nulls and distinct values from the hashes of the values that are written.
package profile

import (
	"errors"
	"math/bits"
	"sync"

	"github.com/axiomhq/hyperloglog"

	"github.com/sluice-data/sluice/catalog"
)

// precision gives sketches of at most 4 KiB, with a standard error of 1.6%.
const precision = 12

// exactInserts is how long a sketch may stay in its exact form, in which an insert takes ten times as long.
const exactInserts = 50_000

type column struct {
	nulls  int64
	sketch *hyperloglog.Sketch
	// recent spares the sketch a column of few values, for which it stays in its slow, exact form.
	recent  [1024]uint64
	inserts int
	// ranks mirrors the registers of a sketch that has left that form, and spares it nearly every insert.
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
		if register, rank := &ranks[hash>>(64-precision)], uint8(bits.LeadingZeros64(hash<<precision)+1); hash == null {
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
	idle  [][]column // one for each thread that has been at work
}

// New returns a collector for rows of a width.
func New(width int) *Collector { return &Collector{width: width} }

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

// Sketches lets a later append go on counting. They can confirm a guessed value, so keep them as the values are kept.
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
	var err error
	for i, name := range names {
		sketch, nulls := total[i].sketch, total[i].nulls+earlier[name].Nulls
		for _, columns := range c.idle {
			nulls, err = nulls+columns[i].nulls, errors.Join(err, sketch.Merge(columns[i].sketch))
		}
		if encoded, ok := sketches[name]; ok {
			var old hyperloglog.Sketch
			if err = errors.Join(err, old.UnmarshalBinary(encoded)); err == nil {
				err = sketch.Merge(&old)
			}
		}
		if err != nil {
			return nil, nil, err
		}
		counts[name] = catalog.Counts{Nulls: nulls, Distinct: min(int64(sketch.Estimate()), rows-nulls)}
		merged[name], err = sketch.MarshalBinary()
	}
	return counts, merged, err
}
