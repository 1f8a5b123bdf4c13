package lineage

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Among returns some datasets with the flows out of them. As of a past time, it leaves out those that had no flow then.
func Among(ctx context.Context, store catalog.Store, datasets []catalog.Key, asOf time.Time) (Graph, error) {
	edges, err := store.Walk(
		ctx,
		catalog.Walk{Start: datasets, Kinds: []string{catalog.EdgeFeeds}, Depth: 1, AsOf: asOf},
	)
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
