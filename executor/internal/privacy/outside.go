package privacy

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/symlink"
)

// addOutside lists the datasets outside the lake that may hold the person, given the datasets that their data has
// reached: those that the sources among them were loaded from, and all that was made from either.
func (r *reach) addOutside(ctx context.Context, store catalog.Store, reached []string) error {
	view, err := symlink.NewView(ctx, store, time.Time{})
	if err != nil {
		return err
	}
	start := catalog.DatasetKeys(reached)
	sources := slices.DeleteFunc(slices.Clone(start), func(key catalog.Key) bool { return !lake.IsSource(key.ID) })
	upstream, err := outsideDatasets(ctx, view, catalog.Walk{Start: sources, Backward: true})
	if err != nil {
		return err
	}
	loaded, err := outsideDatasets(ctx, view, catalog.Walk{Start: sources, Backward: true, Depth: 1})
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	list := func(d catalog.Dataset, kind, reason string) {
		if !listed[d.Name] {
			listed[d.Name] = true
			namespace, name := catalog.SplitID(d.Name)
			place := contract.Unreached{Kind: kind, Name: name + " in " + namespace, Reason: reason, Outside: true}
			r.unreached = append(r.unreached, place)
		}
	}
	// Further up, a scanned table without any restricted column has only been joined in, as a list of products is.
	upstream = slices.DeleteFunc(upstream, func(d catalog.Dataset) bool { return d.Scanned != nil && !d.Restricted() })
	for _, d := range slices.Concat(loaded, upstream) {
		start = append(start, catalog.DatasetKey(d.Name))
		list(d, "source", "a source that may have held the person comes from it, and Sluice does not change it")
	}
	downstream, err := outsideDatasets(ctx, view, catalog.Walk{Start: start})
	for _, d := range downstream {
		list(d, "sink", whyDownstream(d))
	}
	return err
}

func whyDownstream(d catalog.Dataset) string {
	if d.Scanned != nil && slices.Contains(d.Scanned.Types, string(database.View)) {
		return "it is a view, which stores nothing, and shows the person until its tables have lost them"
	}
	return "it is made from a table that may have held the person"
}

// outsideDatasets returns the datasets outside the lake that a walk along flows reaches, unless they have gone.
func outsideDatasets(ctx context.Context, view *symlink.View, walk catalog.Walk) ([]catalog.Dataset, error) {
	walk.Kinds = []string{catalog.EdgeFeeds}
	edges, err := view.Walk(ctx, walk)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, e := range edges {
		far := e.To
		if walk.Backward {
			far = e.From
		}
		if catalog.IsExternalID(far.ID) {
			ids = append(ids, far.ID)
		}
	}
	slices.Sort(ids)
	datasets, err := catalog.ReadEach[catalog.Dataset](ctx, view, catalog.DatasetKeys(slices.Compact(ids)))
	isGone := func(d catalog.Dataset) bool { return d.Scanned != nil && !d.Scanned.Gone.IsZero() }
	return slices.DeleteFunc(datasets, isGone), err
}
