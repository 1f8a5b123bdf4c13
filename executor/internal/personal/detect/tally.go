package detect

import (
	"slices"

	"github.com/sluice-data/sluice/policy"
)

// rowsKept is how many row numbers a finding gives.
const rowsKept = 5

// Tally counts the matches in one column. It holds no value.
type Tally [kindCount][evidenceCount]struct {
	count, lookAlikes int64
	rows              []int64
}

// Add counts a match. Rows are numbered from 1, and 0 is one whose number is not known.
func (t *Tally) Add(m Match, row int64) {
	cell := &t[m.Kind][m.Evidence]
	if m.LookAlike {
		cell.lookAlikes++
		return
	}
	cell.count++
	if row > 0 && len(cell.rows) < rowsKept && !slices.Contains(cell.rows, row) {
		cell.rows = append(cell.rows, row)
	}
}

// Merge adds the counts of other rows.
func (t *Tally) Merge(other *Tally) {
	for kind := range t {
		for evidence, theirs := range other[kind] {
			cell := &t[kind][evidence]
			cell.count += theirs.count
			cell.lookAlikes += theirs.lookAlikes
			cell.rows = append(cell.rows, theirs.rows...)
			slices.Sort(cell.rows)
			cell.rows = cell.rows[:min(len(cell.rows), rowsKept)]
		}
	}
}

// Exceeds reports whether there are more matches of some kind than in another tally.
func (t *Tally) Exceeds(other *Tally) bool {
	for kind := range t {
		for evidence := range t[kind] {
			if t[kind][evidence].count > other[kind][evidence].count {
				return true
			}
		}
	}
	return false
}

// Findings returns the counts as findings for a column. It leaves out kinds that had only look-alikes.
func (t *Tally) Findings(column string) (findings []policy.Finding) {
	for kind := range t {
		for evidence, cell := range t[kind] {
			if cell.count > 0 {
				findings = append(findings, policy.Finding{
					Column: column, Kind: Kind(kind).String(), Evidence: Evidence(evidence).String(),
					Count: cell.count, LookAlikes: cell.lookAlikes, Rows: append([]int64{}, cell.rows...),
				})
			}
		}
	}
	return findings
}
