package scan

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/symlink"
)

// readSymlinks finds the other names of the datasets, and the outside columns that symlinks make one with another.
func (v *survey) readSymlinks(ctx context.Context) (err error) {
	if v.view, err = symlink.NewView(ctx, overlay{v.Lake.Catalog, v.datasets}, time.Time{}); err != nil {
		return err
	}
	datasets := slices.Clone(v.ids)
	for name := range v.Definition.Sources {
		datasets = append(datasets, lake.SourceID(name))
	}
	if v.otherNames, err = v.view.Names(ctx, datasets...); err != nil {
		return err
	}
	var columns []catalog.Key
	for _, id := range v.ids {
		if v.otherNames[id] != nil {
			columns = append(columns, columnKeys(v.datasets[id])...)
		}
	}
	shown, err := v.view.Shown(ctx, columns...)
	for i, key := range shown {
		v.shownAs[columns[i].ID] = key.ID
	}
	return err
}

// overlay is a store in which some datasets are as given.
type overlay struct {
	catalog.Store
	datasets map[string]*catalog.Dataset
}

func (o overlay) Get(ctx context.Context, keys ...catalog.Key) ([]catalog.Node, error) {
	nodes, err := o.Store.Get(ctx, keys...)
	for i, n := range nodes {
		if d := o.datasets[n.ID]; d != nil && n.Kind == catalog.KindDataset {
			var change catalog.Change
			change.PutJSON(n.Key, d)
			nodes[i].Body = change.Put[0].Body
			nodes[i].Revision++
		}
	}
	return nodes, err
}
