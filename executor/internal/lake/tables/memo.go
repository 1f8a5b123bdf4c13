package tables

import (
	"context"
	"sync"
)

// These bound the stored size of the files that a memo has. Decoded, they take a few times as much.
const (
	historyMemoBytes = 64 << 20
	recentMemoBytes  = 4 << 20
)

// memo has decoded metadata files, manifest lists and manifests by their location. Those never change.
type memo struct {
	maxBytes int

	lock    sync.Mutex
	decoded map[string]any
	bytes   int
}

type memoKey struct{}

// Memoize returns a context under which each metadata file is read and decoded only once. It is for work that goes
// through a table's whole history several times.
func Memoize(ctx context.Context) context.Context {
	return withMemo(ctx, historyMemoBytes)
}

// MemoizeRecent is like Memoize, with room for far fewer files. It is for a run, whose steps and micro-batches read
// what the ones before them have read.
func MemoizeRecent(ctx context.Context) context.Context {
	return withMemo(ctx, recentMemoBytes)
}

func withMemo(ctx context.Context, maxBytes int) context.Context {
	if outer := memoOf(ctx); outer != nil && outer.maxBytes >= maxBytes {
		return ctx
	}
	return context.WithValue(ctx, memoKey{}, &memo{maxBytes: maxBytes, decoded: map[string]any{}})
}

// memoOf returns a context's memo, or nil, which remembers nothing.
func memoOf(ctx context.Context) *memo {
	m, _ := ctx.Value(memoKey{}).(*memo)
	return m
}

func (m *memo) get(location string) any {
	if m == nil {
		return nil
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	return m.decoded[location]
}

func (m *memo) put(location string, decoded any, bytes int) {
	if m == nil {
		return
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.bytes+bytes > m.maxBytes {
		clear(m.decoded)
		m.bytes = 0
	}
	m.decoded[location] = decoded
	m.bytes += bytes
}
