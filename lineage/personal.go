package lineage

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Personal returns where the personal data of some datasets goes: along the columns that carry it, up to
// those that anonymize it; into the tables whose rows it shapes; and to whatever is reported to read one that holds it.
func Personal(ctx context.Context, store catalog.Store, datasets []catalog.Key, asOf time.Time) (Graph, error) {
	hop := func(from []catalog.Key, backward bool, kinds ...string) ([]catalog.Edge, error) {
		return store.Walk(ctx, catalog.Walk{Start: from, Kinds: kinds, Backward: backward, Depth: 1, AsOf: asOf})
	}
	labels, err := hop(datasets, false, catalog.EdgeHasColumn)
	var start, holders []catalog.Key
	var edges, onward []catalog.Edge
	seen := map[catalog.Key]bool{}
	for first := true; len(labels) > 0 && err == nil; first = false {
		var carriers, reached []catalog.Key
		for _, label := range labels {
			// An external column has no classes, and carries whatever reaches it.
			if !seen[label.To] && (isPersonal(label.Note) || label.Note == "" && !first) {
				seen[label.To], carriers, holders = true, append(carriers, label.To), append(holders, label.From)
			}
		}
		if first {
			start = carriers
		}
		if onward, err = hop(carriers, false, catalog.EdgeDirect, catalog.EdgeIndirect); err != nil {
			break
		}
		for _, e := range onward {
			edges, reached = append(edges, e), append(reached, e.To)
		}
		labels, err = hop(reached, true, catalog.EdgeHasColumn)
	}
	for len(holders) > 0 && err == nil {
		onward, err = hop(holders, false, catalog.EdgeFeeds)
		holders = nil
		for _, e := range onward {
			if !strings.HasPrefix(e.Owner, catalog.ReportedBy) {
				continue
			}
			if edges = append(edges, e); !seen[e.To] {
				seen[e.To], holders = true, append(holders, e.To)
			}
		}
	}
	if err != nil {
		return Graph{}, err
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
