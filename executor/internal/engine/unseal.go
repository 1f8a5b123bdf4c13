package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake/memfile"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// unseal copies what the session needs of a file into memory. Where only the number of its rows is needed, it just
// counts them.
func (o *OpenInputs) unseal(
	ctx context.Context, options Options, table *OpenTable, location string, file storage.File,
) error {
	input := table.input
	excerpt, err := tables.Select(file, file.Size(), input.selection(table.rows))
	if err != nil {
		return errDamaged(input.Table, location, err)
	}
	table.rows += excerpt.Rows
	if excerpt.Rows == 0 && !input.NumbersFiles || len(input.Unread) == len(input.Columns) {
		return nil
	}
	blocks := blocksOf(excerpt.Ranges)
	o.UnsealedBytes += min(int64(len(blocks))*memfile.BlockBytes, file.Size())
	if options.MemoryLimit > 0 && o.UnsealedBytes > options.MemoryLimit*3/4 {
		return options.OutOfMemory("reading " + input.Table + " into memory")
	}
	borrowed, err := borrowCopy(options.Unsealed, location)
	if err != nil {
		return fmt.Errorf("making room in memory for %s: %w", input.Table, err)
	}
	o.toClose = append(o.toClose, borrowed)
	err = borrowed.fillWithExcerpt(ctx, file, excerpt, blocks)
	_, lacksMemory := errors.AsType[memfile.WriteError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case lacksMemory:
		return fmt.Errorf("%s does not fit in memory, where protected data is unsealed (%w); "+
			"run the step with more memory", input.Table, err)
	case err != nil:
		return errDamaged(input.Table, location, err)
	}
	o.attach(table, location, borrowed.File)
	return nil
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

// blocksOf returns the numbers of the blocks that some ranges lie in. The ranges must be in order.
func blocksOf(ranges []tables.Range) (blocks []int64) {
	for _, r := range ranges {
		for block := r.Start / memfile.BlockBytes; block*memfile.BlockBytes < r.End; block++ {
			blocks = append(blocks, block)
		}
	}
	return slices.Compact(blocks)
}

// borrowedCopy goes back to its cache when it is closed.
type borrowedCopy struct {
	*memfile.Copy
	location string
	cache    *memfile.Cache
}

func borrowCopy(cache *memfile.Cache, location string) (borrowedCopy, error) {
	borrowed := borrowedCopy{Copy: cache.Take(location), location: location, cache: cache}
	if borrowed.Copy != nil {
		return borrowed, nil
	}
	empty, err := newMemoryFile()
	borrowed.Copy = memfile.NewCopy(empty)
	return borrowed, err
}

func (b borrowedCopy) Close() error {
	b.cache.Keep(b.location, b.Copy)
	return nil
}

// fillWithExcerpt writes the footer and the blocks. Blocks from earlier queries may remain, unlisted in the footer.
func (b borrowedCopy) fillWithExcerpt(
	ctx context.Context, file io.ReaderAt, excerpt tables.Excerpt, blocks []int64,
) error {
	if err := b.EndWith(excerpt.Footer, excerpt.FooterOffset); err != nil {
		return err
	}
	return b.Fill(ctx, io.NewSectionReader(file, 0, excerpt.FooterOffset), blocks)
}
