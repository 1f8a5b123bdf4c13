// Package symlink records that several names mean one dataset, and shows the catalog's graph with those names joined.
//
// A symlink joins two names, and not two datasets. So it does not matter which comes first: the symlink, the scan that
// finds a table, or the event that mentions it. Anyone who reports lineage can make a symlink, so nothing that the
// gate enforces may depend on one.
package symlink

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

const (
	// nameKind is the kind of node at both ends of a symlink. Its id is that of a dataset, which need not exist.
	nameKind = "name"
	edgeKind = "symlink"
)

// The owners of symlinks.
const (
	ByLake   = "the lake" // of its sources and sinks
	ByEvents = "events"
	ByScans  = "scans"
)

// Put has a change replace the other names that an owner has given to a dataset.
func Put(change *catalog.Change, owner, dataset string, others []string) {
	from := catalog.Key{Kind: nameKind, ID: dataset}
	set := catalog.EdgeSet{Owner: "symlinks by " + owner + " of " + dataset, Replace: true}
	for _, other := range others {
		if other != dataset {
			to := catalog.Key{Kind: nameKind, ID: other}
			change.PutJSON(to, struct{}{})
			set.Edges = append(set.Edges, catalog.Edge{Kind: edgeKind, From: from, To: to})
		}
	}
	if len(set.Edges) > 0 {
		change.PutJSON(from, struct{}{})
	}
	change.Link = append(change.Link, set)
}

// loadGroups returns, for each name that has a symlink, the group of all names that mean the same.
func loadGroups(ctx context.Context, store catalog.Store, asOf time.Time) (map[string]*group, error) {
	names, err := store.List(ctx, catalog.Range{Kind: nameKind, KeysOnly: true})
	if err != nil || len(names) == 0 {
		return nil, err
	}
	walk := catalog.Walk{Kinds: []string{edgeKind}, Depth: 1, AsOf: asOf}
	for _, name := range names {
		walk.Start = append(walk.Start, name.Key)
	}
	edges, err := store.Walk(ctx, walk)
	if err != nil {
		return nil, err
	}
	neighbours := map[string][]string{}
	for _, e := range edges {
		neighbours[e.From.ID] = append(neighbours[e.From.ID], e.To.ID)
		neighbours[e.To.ID] = append(neighbours[e.To.ID], e.From.ID)
	}
	groups := map[string]*group{}
	for first := range neighbours {
		if groups[first] != nil {
			continue
		}
		g := &group{names: []string{first}}
		groups[first] = g
		for i := 0; i < len(g.names); i++ {
			for _, next := range neighbours[g.names[i]] {
				if groups[next] == nil {
					groups[next] = g
					g.names = append(g.names, next)
				}
			}
		}
		slices.Sort(g.names)
	}
	return groups, nil
}
