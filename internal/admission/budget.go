package admission

const maxResultBytes = 64 << 20

// ResultBudget counts one result's rows and bytes against the limits.
type ResultBudget struct {
	maxRows, rows, bytes int
}

// NewResultBudget returns the budget for one result. If the caller wants fewer rows than the limit allows, maxRows says
// how many; otherwise it is 0.
func (q *Queue) NewResultBudget(maxRows int) ResultBudget {
	if maxRows > 0 {
		return ResultBudget{maxRows: min(maxRows, q.limits.Rows)}
	}
	return ResultBudget{maxRows: q.limits.Rows}
}

// AddRow counts a row of the given size in bytes, and reports whether it still fits into the result.
func (b *ResultBudget) AddRow(size int) bool {
	b.bytes += size
	if b.rows == b.maxRows || b.bytes > maxResultBytes {
		return false
	}
	b.rows++
	return true
}
