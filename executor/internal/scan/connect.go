package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/lineage"
)

// connect fills in the flows: those that scans have found, those that events have reported, those between the lake's
// sources and sinks and their datasets, and those within the lake that no label follows.
func (v *survey) connect(ctx context.Context) error {
	sources, err := v.Lake.Sources(ctx)
	if err != nil {
		return err
	}
	for id, source := range sources {
		v.inLake[id] = &catalog.Dataset{Relation: source, Kind: catalog.Source}
	}
	targets := slices.Concat(v.ids, slices.Sorted(maps.Keys(sources)))
	for _, id := range targets {
		for _, s := range v.sightings(id) {
			if s.Lineage != nil {
				v.connectScanned(v.dataset(id), s.Lineage)
			}
		}
	}
	if err := v.connectStored(ctx, targets); err != nil {
		return err
	}
	isFedFromOutside := func(source string) bool { return len(v.inputs[source]) > 0 }
	if !slices.ContainsFunc(targets[len(v.ids):], isFedFromOutside) {
		return nil
	}
	return v.Lake.EachTable(ctx, func(t *lake.Table) error { return v.connectInLake(ctx, t) })
}

func columnKeys(d *catalog.Dataset) []catalog.Key {
	keys := make([]catalog.Key, len(d.Columns))
	for i, c := range d.Columns {
		keys[i] = catalog.ColumnKey(d.Name, c.Name)
	}
	return keys
}

// columnKey returns the key of a column as its dataset spells it. It fails if either is not known.
func (v *survey) columnKey(dataset, column string) (key catalog.Key, exists bool) {
	d := v.dataset(dataset)
	if d == nil {
		return key, false
	}
	c, exists := d.ExactColumn(column)
	return catalog.ColumnKey(dataset, c.Name), exists
}

// endsOf returns the columns that a flow into a dataset joins. It fails unless both are known, and differ.
func (v *survey) endsOf(f flow, dataset string) (from, into catalog.Key, exist bool) {
	from, fromExists := v.columnKey(f.Table, f.Column)
	into, intoExists := v.columnKey(dataset, f.Into)
	return from, into, fromExists && intoExists && from != into
}

// node returns a column's node in the graph.
func (v *survey) node(column catalog.Key) string { return cmp.Or(v.shownAs[column.ID], column.ID) }

// addArrow adds a flow between two columns. In the lake it leads only into a column without a label, since the gate
// is in charge of the others.
func (v *survey) addArrow(from string, to catalog.Key, coarse bool) {
	dataset, name := catalog.SplitColumnID(to.ID)
	if d := v.inLake[dataset]; d != nil {
		if c, _ := d.Column(name); !slices.Equal(c.Classes, []catalog.Class{catalog.Public}) {
			return
		}
	}
	v.graph.addArrow(from, v.node(to), coarse)
}

func (v *survey) addInput(to, from string) {
	if from != to && !slices.Contains(v.inputs[to], from) {
		v.inputs[to] = append(v.inputs[to], from)
	}
}

func (v *survey) connectScanned(to *catalog.Dataset, l *jobLineage) {
	for _, f := range l.Flows {
		if from, into, exist := v.endsOf(f, to.Name); exist && !f.Counted {
			v.addArrow(v.node(from), into, false)
		}
	}
	for _, input := range l.Inputs {
		if v.datasets[input] != nil {
			v.addInput(to.Name, input)
		}
	}
	from, into := v.coarseEnds(to, l)
	through := junction(l.Job, to.Name)
	for _, column := range from {
		v.graph.addArrow(v.node(column), through, true)
	}
	for _, column := range into {
		v.addArrow(through, column, true)
	}
}

// coarseEnds returns the columns between which a job's lineage is coarse: each of the first may flow into each of the
// second.
func (v *survey) coarseEnds(to *catalog.Dataset, l *jobLineage) (from, into []catalog.Key) {
	if l.Coarse == "" {
		return nil, nil
	}
	for _, input := range l.Inputs {
		// A dataset may read itself, as for a generated column. Its coarse columns are no inputs then.
		isInput := func(column string) bool { return input != to.Name || !l.isCoarseFor(column) }
		if d := v.datasets[input]; d != nil {
			from = append(from, currentColumns(d, isInput)...)
		}
	}
	return from, currentColumns(to, l.isCoarseFor)
}

func currentColumns(d *catalog.Dataset, isWanted func(name string) bool) (keys []catalog.Key) {
	for _, c := range d.Columns {
		if c.Gone.IsZero() && isWanted(c.Name) {
			keys = append(keys, catalog.ColumnKey(d.Name, c.Name))
		}
	}
	return keys
}

// connectStored adds the flows into some datasets that the catalog has from events and symlinks.
func (v *survey) connectStored(ctx context.Context, targets []string) error {
	upstream := catalog.Walk{
		Start:    catalog.DatasetKeys(targets),
		Kinds:    []string{catalog.EdgeFeeds},
		Backward: true,
		Depth:    1,
	}
	feeds, err := v.view.Walk(ctx, upstream)
	if err != nil {
		return err
	}
	// A scan's own edges have a note, and may be out of date.
	feeds = slices.DeleteFunc(feeds, func(e catalog.Edge) bool { return e.Note != "" || v.dataset(e.To.ID) == nil })
	if err := v.readLakeInputs(ctx, feeds); err != nil {
		return err
	}
	owners := map[string]bool{}
	upstream.Start = nil
	upstream.Kinds = []string{catalog.EdgeDirect}
	for _, e := range feeds {
		owners[e.Owner] = true
		upstream.Start = append(upstream.Start, columnKeys(v.dataset(e.To.ID))...)
	}
	direct, err := v.view.Walk(ctx, upstream)
	if err != nil {
		return err
	}
	namesColumns := map[string]bool{catalog.BySymlink: true}
	for _, e := range direct {
		if owners[e.Owner] {
			namesColumns[e.Owner] = true
			v.addArrow(e.From.ID, e.To, false)
		}
	}
	for _, e := range feeds {
		isScannedToo := slices.Contains(v.inputs[e.To.ID], e.From.ID)
		if !namesColumns[e.Owner] && !isScannedToo {
			v.connectByName(e.From.ID, v.dataset(e.To.ID))
		}
		v.addInput(e.To.ID, e.From.ID)
	}
	return nil
}

// readLakeInputs reads the lake's tables and sinks that some edges lead from.
func (v *survey) readLakeInputs(ctx context.Context, edges []catalog.Edge) error {
	var keys []catalog.Key
	for _, e := range edges {
		if v.dataset(e.From.ID) == nil {
			keys = append(keys, e.From)
		}
	}
	datasets, err := catalog.ReadEach[catalog.Dataset](ctx, v.Lake.Catalog, keys)
	for i := range datasets {
		v.inLake[keys[i].ID] = &datasets[i]
	}
	return err
}

// connectByName is for a job that has reported no columns. It takes those of the same name to be copies.
func (v *survey) connectByName(input string, to *catalog.Dataset) {
	for _, c := range to.Columns {
		if from, exists := v.columnKey(input, c.Name); exists {
			v.addArrow(v.node(from), catalog.ColumnKey(to.Name, c.Name), true)
		}
	}
}

// connectInLake adds the flows into the current rows of one of the lake's tables or sinks.
func (v *survey) connectInLake(ctx context.Context, t *lake.Table) error {
	v.inLake[t.Name] = &t.Dataset
	derivations, err := v.Lake.Derivations(ctx, t.Name)
	for _, d := range derivations.All {
		for i, output := range d.Analysis.Outputs {
			into, exists := v.columnKey(t.Name, d.Result.Columns[i].Name)
			if !exists || d.Ended > 0 {
				continue
			}
			for _, ref := range output.Direct {
				v.addArrow(catalog.ColumnID(lineage.Unversioned(ref.Table), ref.Column), into, false)
			}
		}
	}
	return err
}
