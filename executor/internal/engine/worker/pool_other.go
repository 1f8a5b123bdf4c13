//go:build !linux

package worker

// Main does nothing. Workers need memory files, which only Linux has.
func Main() {}

// Pool gives engines in this process, where a query that ignores its limits cannot be stopped.
type Pool struct{}

// NewPool starts nothing.
func NewPool(int, int64) (*Pool, error) { return &Pool{}, nil }

// Take returns an engine in this process.
func (*Pool) Take() (*Engine, error) { return InProcess(), nil }

// Close does nothing.
func (*Pool) Close() {}
