package symlink

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// View is the catalog as lineage shows it: the datasets that symlinks join are one node, and the lake's sources and
// sinks have edges to the datasets that they name. A View serves one request, and is not safe for concurrent use.
type View struct {
	catalog.Store
	asOf        time.Time
	hasSymlinks bool
	// groups has the group of each dataset that has been loaded. It is nil for one without a symlink.
	groups map[string]*group
}

// NewView returns the view of the symlinks at a past time or, for the zero time, of the current ones.
func NewView(ctx context.Context, store catalog.Store, asOf time.Time) (*View, error) {
	hasSymlinks, err := anyExist(ctx, store)
	return &View{Store: store, asOf: asOf, hasSymlinks: hasSymlinks, groups: map[string]*group{}}, err
}

// locate returns the group of a loaded dataset or column, which is nil if it has no symlink.
func (v *View) locate(key catalog.Key) (g *group, dataset, column string) {
	switch key.Kind {
	case catalog.KindDataset:
		dataset = key.ID
	case catalog.KindColumn:
		dataset, column = catalog.SplitColumnID(key.ID)
	}
	return v.groups[dataset], dataset, column
}

// load reads the groups that some nodes belong to.
func (v *View) load(ctx context.Context, keys ...catalog.Key) error {
	if !v.hasSymlinks {
		return nil
	}
	var unknown []string
	for _, key := range keys {
		_, dataset, _ := v.locate(key)
		if _, isLoaded := v.groups[dataset]; !isLoaded && dataset != "" {
			v.groups[dataset] = nil
			unknown = append(unknown, dataset)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	groups, err := findGroups(ctx, v.Store, unknown, v.asOf)
	if err != nil || len(groups) == 0 {
		return err
	}
	datasets, err := catalog.ReadEach[catalog.Dataset](ctx, v.Store, catalog.DatasetKeys(slices.Concat(groups...)))
	if err != nil {
		return err
	}
	for _, names := range groups {
		g := newGroup(names, datasets[:len(names)])
		datasets = datasets[len(names):]
		for _, name := range names {
			v.groups[name] = g
		}
	}
	return nil
}

// members returns the stored nodes that are shown as one with a loaded node. The first is the one that is shown.
func (v *View) members(key catalog.Key) []catalog.Key {
	g, dataset, column := v.locate(key)
	if g == nil || has(g.sources, dataset) || has(g.sinks, dataset) {
		return []catalog.Key{key}
	}
	keys := keysIn(g.merged, column)
	if !slices.Contains(keys, key) {
		keys = append(keys, key) // a column that has been dropped, or a name that only a symlink has
	}
	return keys
}

// Shown returns the keys under which the view shows some datasets or columns.
func (v *View) Shown(ctx context.Context, keys ...catalog.Key) ([]catalog.Key, error) {
	if err := v.load(ctx, keys...); err != nil {
		return nil, err
	}
	shown := make([]catalog.Key, len(keys))
	for i, key := range keys {
		shown[i] = v.members(key)[0]
	}
	return shown, nil
}

// ShownKey is Shown for one key.
func (v *View) ShownKey(ctx context.Context, key catalog.Key) (catalog.Key, error) {
	if err := v.load(ctx, key); err != nil {
		return key, err
	}
	return v.members(key)[0], nil
}

// Origin is like ShownKey, but gives for a source the dataset that it loads, if the catalog has that. A walk downstream
// from there also finds the other readers of the source's data.
func (v *View) Origin(ctx context.Context, key catalog.Key) (catalog.Key, error) {
	shown, err := v.ShownKey(ctx, key)
	if g, dataset, column := v.locate(key); g != nil && has(g.sources, dataset) && len(g.mergedKey(column)) > 0 {
		return g.mergedKey(column)[0], err
	}
	return shown, err
}

// Names returns the other names outside the lake of those of some datasets that have any.
func (v *View) Names(ctx context.Context, datasets ...string) (map[string][]catalog.Name, error) {
	if err := v.load(ctx, catalog.DatasetKeys(datasets)...); err != nil {
		return nil, err
	}
	names := map[string][]catalog.Name{}
	for _, dataset := range datasets {
		g := v.groups[dataset]
		if g == nil {
			continue
		}
		for _, id := range g.names {
			if id != dataset && catalog.IsExternalID(id) {
				namespace, name := catalog.SplitID(id)
				names[dataset] = append(names[dataset], catalog.Name{Namespace: namespace, Name: name})
			}
		}
	}
	return names, nil
}

// Get is the store's, but a column belongs to the dataset that is shown.
func (v *View) Get(ctx context.Context, keys ...catalog.Key) ([]catalog.Node, error) {
	if err := v.load(ctx, keys...); err != nil {
		return nil, err
	}
	nodes, err := v.Store.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	for i, n := range nodes {
		g, dataset, _ := v.locate(n.Key)
		if g == nil || n.Kind != catalog.KindColumn || !has(g.merged, dataset) {
			continue
		}
		column, err := catalog.Decode[catalog.ColumnNode](n)
		if err != nil {
			return nil, err
		}
		column.Dataset = g.merged[0].Name
		if nodes[i].Body, err = json.Marshal(column); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// Walk is the store's, over the graph that the view shows. It goes level by level, since any node may have a symlink.
func (v *View) Walk(ctx context.Context, w catalog.Walk) ([]catalog.Edge, error) {
	if !v.hasSymlinks {
		return v.Store.Walk(ctx, w)
	}
	reached, err := v.Shown(ctx, w.Start...)
	if err != nil {
		return nil, err
	}
	var all []catalog.Edge
	seen := map[catalog.Key]bool{}
	for depth := 0; len(reached) > 0 && (w.Depth == 0 || depth < w.Depth); depth++ {
		var frontier []catalog.Key
		for _, key := range reached {
			if !seen[key] {
				seen[key] = true
				frontier = append(frontier, key)
			}
		}
		edges, err := v.step(ctx, frontier, w)
		if err != nil {
			return nil, err
		}
		all = append(all, edges...)
		reached = nil
		for _, e := range edges {
			reached = append(reached, e.From, e.To)
		}
	}
	return all, nil
}

// step returns the edges that a walk crosses from some loaded nodes.
func (v *View) step(ctx context.Context, frontier []catalog.Key, w catalog.Walk) ([]catalog.Edge, error) {
	w.Depth = 1
	w.Start = nil
	for _, key := range frontier {
		w.Start = append(w.Start, v.members(key)...)
	}
	edges, err := v.Store.Walk(ctx, w)
	if err != nil {
		return nil, err
	}
	var ends []catalog.Key
	for _, e := range edges {
		ends = append(ends, e.From, e.To)
	}
	if ends, err = v.Shown(ctx, ends...); err != nil {
		return nil, err
	}
	for i := range edges {
		edges[i].From, edges[i].To = ends[2*i], ends[2*i+1]
	}
	for _, key := range frontier {
		edges = append(edges, v.edgesInGroup(key, w)...)
	}
	return edges, nil
}

// edgesInGroup returns the edges between a node and the sources or sinks that name the same dataset.
func (v *View) edgesInGroup(key catalog.Key, w catalog.Walk) []catalog.Edge {
	g, dataset, column := v.locate(key)
	kind := catalog.EdgeFeeds
	if key.Kind == catalog.KindColumn {
		kind = catalog.EdgeDirect
	}
	if g == nil || !slices.Contains(w.Kinds, kind) {
		return nil
	}
	var edges []catalog.Edge
	for _, other := range g.neighbours(dataset, column, w.Backward) {
		e := catalog.Edge{Kind: kind, From: key, To: other, Owner: catalog.BySymlink}
		if w.Backward {
			e.From, e.To = e.To, e.From
		}
		edges = append(edges, e)
	}
	return edges
}
