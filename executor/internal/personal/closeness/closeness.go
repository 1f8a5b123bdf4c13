// Package closeness finds the groups that fail t-closeness: those whose sensitive values differ from the whole table's
// by an earth mover's distance above t. It sees codes, never values. Package measure checks the result independently.
package closeness

import (
	"context"
	"slices"
)

// tolerance lets a group pass that is exactly t away, whatever the rounding. The gate allows ten times as much.
const tolerance = 1e-10

// Table is a table of records, each of which stands for some equal rows. A group is a list of records.
type Table struct {
	T       float64
	Rows    []int64
	Columns []Column
	// Earlier are the records that were released before. They are part of the whole, and cannot be withheld.
	Earlier []int32
}

// Column is a sensitive column.
type Column struct {
	// Values has the code of each record's value. Codes count from 0, and are less than Codes.
	Values []int32
	Codes  int
	// Ordered is set if the codes lie on a line, on which those that occur in the whole are one step apart. Otherwise
	// any two are equally far apart.
	Ordered bool
}

// Whole is the distribution that groups are compared with.
type Whole struct {
	table   *Table
	columns []distribution
}

// WholeOf returns the distribution of the groups and the earlier records together.
func (t *Table) WholeOf(groups [][]int32) *Whole {
	whole := &Whole{table: t}
	for _, c := range t.Columns {
		counts := make([]int64, c.Codes)
		add := func(records []int32) {
			for _, record := range records {
				counts[c.Values[record]] += t.Rows[record]
			}
		}
		add(t.Earlier)
		for _, group := range groups {
			add(group)
		}
		whole.columns = append(whole.columns, newDistribution(c, counts))
	}
	return whole
}

// IsClose reports whether a group, which must be part of the whole, is within t of it in each column.
func (w *Whole) IsClose(group []int32) bool {
	for i := range w.columns {
		if w.columns[i].distance(group, w.table.Rows) > w.table.T+tolerance {
			return false
		}
	}
	return true
}

// Withhold divides groups into those that can be released together and the distant ones. Withholding a group changes
// the whole, so it judges the others again until all of them pass. It gives up, with groups that are not all close,
// once the distant ones have more than maxRows or the context has ended.
func (t *Table) Withhold(ctx context.Context, groups [][]int32, maxRows int64) (released, distant [][]int32) {
	released = slices.Clone(groups)
	for withheld := int64(0); withheld <= maxRows && ctx.Err() == nil; {
		whole := t.WholeOf(released)
		passing := released[:0]
		for _, group := range released {
			if withheld > maxRows || whole.IsClose(group) {
				passing = append(passing, group)
				continue
			}
			distant = append(distant, group)
			for _, record := range group {
				withheld += t.Rows[record]
			}
		}
		if len(passing) == len(released) {
			break
		}
		released = passing
	}
	return released, distant
}
