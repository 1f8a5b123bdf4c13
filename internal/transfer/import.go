package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sluice-data/sluice/catalog"
)

// A batch is one transaction, which the store holds in memory.
const (
	batchItems = 10_000
	batchBytes = 16 << 20
)

// Import fills an empty store from an export. A file that proves damaged leaves the store empty.
// After any other failure Unfinished reports the store, until an Import succeeds.
func Import(ctx context.Context, store catalog.Store, r io.Reader) (nodes, edges int, err error) {
	return ImportThen(ctx, store, r, func() error { return nil })
}

// ImportThen is like Import, but calls last once the whole catalog is loaded. The import counts as unfinished until
// last has succeeded.
func ImportThen(
	ctx context.Context,
	store catalog.Store,
	r io.Reader,
	last func() error,
) (nodes, edges int, err error) {
	file, err := newReader(r)
	if err != nil {
		return 0, 0, err
	}
	c, err := begin(ctx, store)
	if err != nil {
		return 0, 0, err
	}
	err = c.load(ctx, file)
	// Read on even if loading has failed. The cause may be an edit to the file, which only the end line reveals.
	for ctx.Err() == nil && file.err == nil {
		file.next()
	}
	if errors.Is(file.err, errDamaged) {
		return 0, 0, errors.Join(file.err, c.abandon(ctx))
	}
	if err := c.finishAfter(ctx, err, last); err != nil {
		return 0, 0, fmt.Errorf("the import did not finish: %w", err)
	}
	return file.nodes, file.edges, nil
}

// finishAfter calls last and ends the claim, unless loading has failed.
func (c claim) finishAfter(ctx context.Context, loadErr error, last func() error) error {
	if loadErr != nil {
		return loadErr
	}
	if err := last(); err != nil {
		return err
	}
	return c.finish(ctx)
}

func (c claim) load(ctx context.Context, file *reader) error {
	for file.err == nil {
		nodes, edges := readBatch(file)
		if file.err != nil && !errors.Is(file.err, io.EOF) {
			return file.err
		}
		if err := c.check(ctx); err != nil {
			return err
		}
		if err := c.store.Restore(ctx, nodes, edges); err != nil {
			return err
		}
	}
	return nil
}

func readBatch(file *reader) (nodes []catalog.Node, edges []catalog.Edge) {
	for bytes := 0; file.err == nil && bytes < batchBytes && len(nodes)+len(edges) < batchItems; {
		l, size := file.next()
		bytes += size
		if l.Node != nil {
			nodes = append(nodes, l.Node.decode())
		} else if l.Edge != nil {
			edges = append(edges, *l.Edge)
		}
	}
	return nodes, edges
}
