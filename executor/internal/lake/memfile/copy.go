package memfile

import (
	"context"
	"io"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// BlockBytes is the unit in which a Copy is filled. Files are sealed in chunks of this size.
const BlockBytes = 64 << 10

// maxRunBlocks is how many adjacent blocks are read at once.
const maxRunBlocks = 8

// Copy is a memory file with some blocks of another file, at the same offsets. Its holes take no memory.
type Copy struct {
	*os.File
	filled map[int64]bool
}

// NewCopy begins a copy in an empty memory file.
func NewCopy(empty *os.File) *Copy { return &Copy{File: empty, filled: map[int64]bool{}} }

// Bytes returns the memory that its blocks take.
func (c *Copy) Bytes() int64 { return int64(len(c.filled)) * BlockBytes }

// WriteError means that the memory file could not take more. Any other error of Fill is the original's.
type WriteError struct{ error }

// Fill copies the given blocks, except those that it has already. Their numbers must be in rising order.
// It reads on every core, since reading may mean decrypting.
func (c *Copy) Fill(ctx context.Context, original *io.SectionReader, blocks []int64) error {
	runs := c.missingRuns(blocks)
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(runs)) {
		group.Go(func() error {
			buffer := make([]byte, min(maxRunBlocks*BlockBytes, original.Size()))
			for ctx.Err() == nil {
				next := int(taken.Add(1)) - 1
				if next >= len(runs) {
					return nil
				}
				if err := c.copyRun(original, runs[next], buffer); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, block := range blocks {
		c.filled[block] = true
	}
	return nil
}

// run is some adjacent blocks.
type run struct{ first, count int64 }

func (c *Copy) missingRuns(blocks []int64) (runs []run) {
	for _, block := range blocks {
		last := len(runs) - 1
		switch {
		case c.filled[block]:
		case last >= 0 && runs[last].first+runs[last].count == block && runs[last].count < maxRunBlocks:
			runs[last].count++
		default:
			runs = append(runs, run{first: block, count: 1})
		}
	}
	return runs
}

func (c *Copy) copyRun(original *io.SectionReader, r run, buffer []byte) error {
	offset := r.first * BlockBytes
	content := buffer[:min(r.count*BlockBytes, original.Size()-offset)]
	if n, err := original.ReadAt(content, offset); n < len(content) {
		return err
	}
	if _, err := c.WriteAt(content, offset); err != nil {
		return WriteError{err}
	}
	return nil
}

// EndWith makes the file end in a tail that begins at an offset, past which no block may be filled.
func (c *Copy) EndWith(tail []byte, offset int64) error {
	if err := c.Truncate(offset); err != nil {
		return WriteError{err}
	}
	if _, err := c.WriteAt(tail, offset); err != nil {
		return WriteError{err}
	}
	return nil
}
