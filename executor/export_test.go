package executor

import "testing"

// AbandonReadersAfter spares a test the thousand commits.
func AbandonReadersAfter(t *testing.T, versions int64) {
	usual := abandonedAfter
	abandonedAfter = versions
	t.Cleanup(func() { abandonedAfter = usual })
}
