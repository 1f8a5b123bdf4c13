package tables

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

// A Snappy block is its length followed by elements, each of which is either literal bytes or a reference to earlier
// ones. So the parts of a page can be compressed apart, or left as they are, and then put end to end.
const (
	// fragmentBytes is how much is compressed at once, and so how far back a reference reaches.
	fragmentBytes = 64 << 10
	// leastShareBytes is the least work for which another thread is worth waking.
	leastShareBytes = 4 * fragmentBytes
	probeBytes      = 32 << 10
	// longLiteralTag begins literal bytes. Their number, less one, follows in four bytes.
	longLiteralTag = 63 << 2
)

// compressor compresses one page at a time with Snappy. DuckDB has one codec for all columns of a file, and spends the
// most time on those that gain the least from it, such as pseudonyms and UUIDs.
type compressor struct {
	buffers [][]byte // one for each thread
}

// compress returns the pieces of a Snappy block. They are valid until the next call, and may be parts of content.
func (c *compressor) compress(content []byte) [][]byte {
	length := binary.AppendUvarint(nil, uint64(len(content)))
	if len(content) == 0 {
		return [][]byte{length}
	}
	if c.buffers == nil {
		c.buffers = make([][]byte, runtime.GOMAXPROCS(0))
	}
	if !c.isWorthCompressing(content) {
		literal := binary.LittleEndian.AppendUint32([]byte{longLiteralTag}, uint32(len(content)-1))
		return [][]byte{length, literal, content}
	}
	threads := min(max(len(content)/leastShareBytes, 1), len(c.buffers))
	shares := slices.Collect(slices.Chunk(content, (len(content)+threads-1)/threads))
	var others sync.WaitGroup
	for i := 1; i < len(shares); i++ {
		others.Go(func() { c.buffers[i] = appendElements(c.buffers[i][:0], shares[i]) })
	}
	c.buffers[0] = appendElements(c.buffers[0][:0], shares[0])
	others.Wait()
	return append([][]byte{length}, c.buffers[:len(shares)]...)
}

// isWorthCompressing reports whether a page is small, or a sample of it shrinks by an eighth. The sample is from the
// middle, since a page begins with the positions of its NULLs.
func (c *compressor) isWorthCompressing(content []byte) bool {
	if len(content) < 2*probeBytes {
		return true
	}
	c.buffers[0] = appendElements(c.buffers[0][:0], content[len(content)/2:][:probeBytes])
	return len(c.buffers[0]) <= probeBytes*7/8
}

// appendElements appends a Snappy block without its length.
func appendElements(elements, content []byte) []byte {
	for fragment := range slices.Chunk(content, fragmentBytes) {
		elements = slices.Grow(elements, s2.MaxEncodedLen(len(fragment)))
		block := s2.EncodeSnappy(elements[len(elements):cap(elements)], fragment)
		_, lengthBytes := binary.Uvarint(block)
		elements = append(elements, block[lengthBytes:]...)
	}
	return elements
}
