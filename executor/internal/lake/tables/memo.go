package tables

import (
	"context"
	"sync"
)

// maxMemoBytes bounds the stored size of the files that a memo has. Decoded, they take a few times as much.
const maxMemoBytes = 64 << 20

// memo has decoded metadata files, manifest lists and manifests by their location. Those never change.
type memo struct {
	lock    sync.Mutex
	decoded map[string]any
	bytes   int
}

type memoKey struct{}

// Memoize returns a context under which each metadata file is read and decoded only once. It is for work that goes
// through a table's whole history several times.
func Memoize(ctx context.Context) context.Context {
	if memoOf(ctx) != nil {
		return ctx
	}
	return context.WithValue(ctx, memoKey{}, &memo{decoded: map[string]any{}})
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
	if m.bytes+bytes > maxMemoBytes {
		clear(m.decoded)
		m.bytes = 0
	}
	m.decoded[location] = decoded
	m.bytes += bytes
}
