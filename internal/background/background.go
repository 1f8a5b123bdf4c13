// Package background has the two helpers that long-running loops share.
package background

import (
	"context"
	"sync"
	"time"
)

// Sleep waits for a length of time. It returns false if ctx ends first.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Start runs work in a goroutine. The returned function cancels the work and waits until it has ended.
func Start(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })
	return func() {
		cancel()
		working.Wait()
	}
}
