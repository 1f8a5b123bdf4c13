package lineage

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Among returns the given datasets and the flows out of them. For a past time, it leaves out the datasets that had no
// flow then.
func Among(ctx context.Context, store catalog.Store, datasets []catalog.Key, asOf time.Time) (Graph, error) {
	flows := catalog.Walk{Start: datasets, Kinds: []string{catalog.EdgeFeeds}, Depth: 1, AsOf: asOf}
	edges, err := store.Walk(ctx, flows)
	if err != nil {
		return Graph{}, err
	}
	if !asOf.IsZero() {
		datasets = nil
	}
	g, err := assemble(ctx, store, datasets, edges, asOf)
	g.Start = ""
	return g, err
}
