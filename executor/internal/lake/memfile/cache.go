package memfile

import (
	"slices"
	"sync"
	"time"
)

const (
	// keepFor is how long a copy stays without being used. So the rows of a file that was deleted, as by an erasure,
	// leave the memory soon after.
	keepFor = time.Minute
	// maxCopies bounds the descriptors that a cache holds.
	maxCopies = 256
)

// Cache keeps copies of files that never change, so that a block is unsealed once for many queries. A copy has one user
// at a time, who may add blocks and replace its footer. It is safe for concurrent use, and nil keeps nothing.
type Cache struct {
	maxBytes int64

	lock sync.Mutex
	// kept has the copy that was used last at its end.
	kept  []*keptCopy
	bytes int64
}

type keptCopy struct {
	*Copy
	location string
	expiry   *time.Timer
}

// NewCache returns a cache whose copies take at most so many bytes.
func NewCache(maxBytes int64) *Cache { return &Cache{maxBytes: maxBytes} }

// Take removes the copy of the file at a location from the cache, and returns it, or nil if there is none.
func (c *Cache) Take(location string) *Copy {
	if c == nil {
		return nil
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	i := c.find(location)
	if i < 0 {
		return nil
	}
	return c.remove(i)
}

// Keep takes over a copy that is no longer read, and closes it when it has no room or use for it.
func (c *Cache) Keep(location string, unused *Copy) {
	if c == nil {
		discard(unused)
		return
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	// Two queries have read the file at once.
	if i := c.find(location); i >= 0 {
		other := c.remove(i)
		if other.Bytes() > unused.Bytes() {
			other, unused = unused, other
		}
		discard(other)
	}
	k := &keptCopy{Copy: unused, location: location}
	k.expiry = time.AfterFunc(keepFor, func() { c.expire(k) })
	c.kept = append(c.kept, k)
	c.bytes += unused.Bytes()
	for len(c.kept) > 0 && (c.bytes > c.maxBytes || len(c.kept) > maxCopies) {
		discard(c.remove(0))
	}
}

// Close discards all copies, and any that come later.
func (c *Cache) Close() {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.maxBytes = -1
	for len(c.kept) > 0 {
		discard(c.remove(0))
	}
}

func (c *Cache) expire(k *keptCopy) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if i := slices.Index(c.kept, k); i >= 0 {
		discard(c.remove(i))
	}
}

func (c *Cache) find(location string) int {
	return slices.IndexFunc(c.kept, func(k *keptCopy) bool { return k.location == location })
}

func (c *Cache) remove(i int) *Copy {
	k := c.kept[i]
	k.expiry.Stop()
	c.kept = slices.Delete(c.kept, i, i+1)
	c.bytes -= k.Bytes()
	return k.Copy
}

func discard(unused *Copy) {
	_ = unused.Close() // it only frees memory
}
