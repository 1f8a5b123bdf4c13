package lineage

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Personal returns where the personal data of some datasets goes. It follows the columns that carry the data, up to
// the columns that anonymize it. It includes the tables whose rows the data shapes, and whatever outside jobs are
// reported to make from a dataset that holds it.
func Personal(ctx context.Context, store catalog.Store, datasets []catalog.Key, asOf time.Time) (Graph, error) {
	hop := func(from []catalog.Key, backward bool, kinds ...string) ([]catalog.Edge, error) {
		return store.Walk(ctx, catalog.Walk{Start: from, Kinds: kinds, Backward: backward, Depth: 1, AsOf: asOf})
	}
	// The note of an edge from a dataset to its column holds the column's classes.
	labels, err := hop(datasets, false, catalog.EdgeHasColumn)
	if err != nil {
		return Graph{}, err
	}
	var start []catalog.Key
	var holders []catalog.Key // the datasets that hold personal data
	var edges []catalog.Edge
	seen := map[catalog.Key]bool{}
	for first := true; len(labels) > 0; first = false {
		var carriers, reached []catalog.Key
		for _, label := range labels {
			// An external column has no classes, and carries whatever reaches it.
			if !seen[label.To] && (isPersonal(label.Note) || label.Note == "" && !first) {
				seen[label.To] = true
				carriers = append(carriers, label.To)
				holders = append(holders, label.From)
			}
		}
		if first {
			start = carriers
		}
		onward, err := hop(carriers, false, catalog.EdgeDirect, catalog.EdgeIndirect)
		if err != nil {
			return Graph{}, err
		}
		edges = append(edges, onward...)
		for _, e := range onward {
			reached = append(reached, e.To)
		}
		if labels, err = hop(reached, true, catalog.EdgeHasColumn); err != nil {
			return Graph{}, err
		}
	}
	for len(holders) > 0 {
		onward, err := hop(holders, false, catalog.EdgeFeeds)
		if err != nil {
			return Graph{}, err
		}
		holders = nil
		for _, e := range onward {
			if !strings.HasPrefix(e.Owner, catalog.ReportedBy) {
				continue
			}
			edges = append(edges, e)
			if !seen[e.To] {
				seen[e.To] = true
				holders = append(holders, e.To)
			}
		}
	}
	g, err := assemble(ctx, store, start, edges, asOf)
	g.Start = ""
	return g, err
}

func isPersonal(classes string) bool {
	return slices.ContainsFunc(strings.Fields(classes), func(class string) bool {
		return catalog.Class(class).Restricted() || catalog.Class(class) == catalog.Pseudonym
	})
}
