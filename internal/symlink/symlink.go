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

// anyExist reports whether the catalog has ever had a symlink.
func anyExist(ctx context.Context, store catalog.Store) (bool, error) {
	names, err := store.List(ctx, catalog.Range{Kind: nameKind, Limit: 1, KeysOnly: true})
	return len(names) > 0, err
}

// findGroups returns, for each of some names that has a symlink, the sorted group of all names that mean the same.
func findGroups(ctx context.Context, store catalog.Store, names []string, asOf time.Time) ([][]string, error) {
	neighbours, err := findNeighbours(ctx, store, names, asOf)
	if err != nil {
		return nil, err
	}
	var groups [][]string
	isGrouped := map[string]bool{}
	for first := range neighbours {
		if isGrouped[first] {
			continue
		}
		isGrouped[first] = true
		group := []string{first}
		for i := 0; i < len(group); i++ {
			for _, next := range neighbours[group[i]] {
				if !isGrouped[next] {
					isGrouped[next] = true
					group = append(group, next)
				}
			}
		}
		slices.Sort(group)
		groups = append(groups, group)
	}
	return groups, nil
}

// findNeighbours follows symlinks both ways from some names, and returns those that each name it meets is joined to.
func findNeighbours(
	ctx context.Context, store catalog.Store, names []string, asOf time.Time,
) (map[string][]string, error) {
	keys := make([]catalog.Key, len(names))
	for i, name := range names {
		keys[i] = catalog.Key{Kind: nameKind, ID: name}
	}
	nodes, err := store.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	var frontier []catalog.Key
	seen := map[catalog.Key]bool{}
	visit := func(key catalog.Key) {
		if !seen[key] {
			seen[key] = true
			frontier = append(frontier, key)
		}
	}
	for _, n := range nodes {
		if n.Revision > 0 {
			visit(n.Key)
		}
	}
	neighbours := map[string][]string{}
	for len(frontier) > 0 {
		walk := catalog.Walk{Start: frontier, Kinds: []string{edgeKind}, Depth: 1, AsOf: asOf}
		frontier = nil
		for _, backward := range []bool{false, true} {
			walk.Backward = backward
			edges, err := store.Walk(ctx, walk)
			if err != nil {
				return nil, err
			}
			for _, e := range edges {
				neighbours[e.From.ID] = append(neighbours[e.From.ID], e.To.ID)
				neighbours[e.To.ID] = append(neighbours[e.To.ID], e.From.ID)
				visit(e.From)
				visit(e.To)
			}
		}
	}
	return neighbours, nil
}
