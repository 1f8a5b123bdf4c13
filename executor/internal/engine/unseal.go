package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// unseal copies what the session needs of a file into memory, and returns how many rows that has. It returns no file
// if there are no such rows, or if only their number is needed. The input's earlier files have given rowsBefore.
func (o *OpenInputs) unseal(
	ctx context.Context, options Options, input Input, location string, file storage.File, rowsBefore int64,
) (memory *os.File, rows int64, err error) {
	excerpt, err := tables.Select(file, file.Size(), input.selection(rowsBefore))
	if err != nil {
		return nil, 0, errDamaged(input.Table, location, err)
	}
	if excerpt.Rows == 0 || len(input.Unread) == len(input.Columns) {
		return nil, excerpt.Rows, nil
	}
	o.UnsealedBytes += excerpt.Bytes()
	if options.MemoryLimit > 0 && o.UnsealedBytes > options.MemoryLimit*3/4 {
		return nil, 0, options.OutOfMemory("reading " + input.Table + " into memory")
	}
	if memory, err = newMemoryFile(); err != nil {
		return nil, 0, fmt.Errorf("making room in memory for %s: %w", input.Table, err)
	}
	o.toClose = append(o.toClose, memory)
	c := excerptCopy{table: input.Table, location: location, from: file, to: memory}
	if err := c.write(excerpt.Footer, excerpt.FooterOffset); err != nil {
		return nil, 0, err
	}
	return memory, excerpt.Rows, c.copyRanges(ctx, excerpt.Ranges)
}

func (in Input) selection(rowsBefore int64) tables.Selection {
	s := tables.Selection{Unread: in.Unread, Conditions: in.Conditions, Types: map[string]iceberg.Type{}}
	if in.RowLimit > 0 {
		s.Rows = in.RowLimit - rowsBefore
	}
	for _, column := range in.Columns {
		if !slices.ContainsFunc(in.Conditions, func(c tables.Condition) bool { return c.IsAbout(column.Name) }) {
			continue
		}
		// A column whose type is not found has no statistics that could be used.
		if stored, err := coltype.Parse(column.Type); err == nil {
			s.Types[column.Name], _ = stored.Iceberg(func() int { return 0 })
		}
	}
	return s
}

// excerptCopy copies parts of a data file to the same offsets of a memory file.
type excerptCopy struct {
	table, location string
	from            io.ReaderAt
	to              io.WriterAt
}

// blockBytes is a multiple of the size in which files are sealed, so no sealed chunk is decrypted for two blocks.
const blockBytes = 256 << 10

// copyRanges decrypts on every core.
func (c excerptCopy) copyRanges(ctx context.Context, ranges []tables.Range) error {
	var blocks []tables.Range
	var longest int64
	for _, r := range ranges {
		for start := r.Start; start < r.End; {
			end := min(r.End, (start/blockBytes+1)*blockBytes)
			blocks = append(blocks, tables.Range{Start: start, End: end})
			longest = max(longest, end-start)
			start = end
		}
	}
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(blocks)/4+1) {
		group.Go(func() error {
			buffer := make([]byte, longest)
			for ctx.Err() == nil {
				next := int(taken.Add(1)) - 1
				if next >= len(blocks) {
					return nil
				}
				if err := c.copyBlock(blocks[next], buffer); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (c excerptCopy) copyBlock(block tables.Range, buffer []byte) error {
	content := buffer[:block.End-block.Start]
	if n, err := c.from.ReadAt(content, block.Start); n < len(content) {
		return errDamaged(c.table, c.location, err)
	}
	return c.write(content, block.Start)
}

func (c excerptCopy) write(content []byte, offset int64) error {
	if _, err := c.to.WriteAt(content, offset); err != nil {
		return fmt.Errorf("%s does not fit in memory, where protected data is unsealed (%w); "+
			"run the step with more memory", c.table, err)
	}
	return nil
}
