package executor

import "testing"

// RunDue is one look at the triggers.
var RunDue = (*Project).runDue

// AbandonReadersAfter spares a test the thousand commits.
func AbandonReadersAfter(t *testing.T, versions int64) {
	usual := abandonedAfter
	abandonedAfter = versions
	t.Cleanup(func() { abandonedAfter = usual })
}
