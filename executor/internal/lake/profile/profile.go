// Package profile counts nulls and distinct values from the hashes of the values that are written.
package profile

import (
	"slices"
	"sync"

	"github.com/axiomhq/hyperloglog"

	"github.com/sluice-data/sluice/catalog"
)

// precision gives sketches of at most 4 KiB, with a standard error of 1.6%.
const precision = 12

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
	return make([]column, c.width)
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

// sketch returns the sketch of a column, and the number of its NULLs.
func (c *Collector) sketch(position int) (sketch *hyperloglog.Sketch, nulls int64) {
	hasMany := func(columns []column) bool { return columns[position].ranks != nil }
	sparse := !slices.ContainsFunc(c.idle, hasMany)
	sketch, _ = hyperloglog.NewSketch(precision, sparse) // fails only for a precision out of range
	for _, columns := range c.idle {
		nulls += columns[position].nulls
		for _, hash := range columns[position].hashes() {
			sketch.InsertHash(hash)
		}
	}
	return sketch, nulls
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
	for i, name := range names {
		sketch, nulls := c.sketch(i)
		nulls += earlier[name].Nulls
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
