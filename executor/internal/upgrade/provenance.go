package upgrade

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/lineage"
)

// RecordProvenance traces the provenance of the tables that an earlier release has written, unless that has been done.
// It must not wait until a tag needs it, since each later overwrite takes edges out of the catalog's lineage.
func RecordProvenance(ctx context.Context, l *lake.Lake, project *definition.Project) error {
	return once(ctx, l, provenance.InUseKey, func() error {
		tr := &tracer{lake: l, meantFor: project.SideTables(), histories: map[string]provenance.History{}}
		return l.EachTable(ctx, func(t *lake.Table) error { return tr.record(ctx, t.Name) })
	})
}

// tracer works out histories from two records, since neither is whole. The catalog's lineage outlasts the versions of a
// table, but lacks what joins have compared and what a restore has brought back. Derivations have those, and the
// versions that were read, but go with their rows.
type tracer struct {
	lake *lake.Lake
	// meantFor maps a table such as a quarantine to the one that its rows were meant for.
	meantFor map[string]string
	// histories has those that are traced. That of a table which is being traced has the spans so far.
	histories map[string]provenance.History
}

// record stores a table's history, if it has none.
func (tr *tracer) record(ctx context.Context, table string) error {
	_, revision, err := catalog.Read[struct{}](ctx, tr.lake.Catalog, provenance.Key(table))
	if err != nil || revision > 0 {
		return err
	}
	history, err := tr.history(ctx, table)
	if err != nil {
		return err
	}
	var change catalog.Change
	change.Expect(provenance.Key(table), 0)
	change.PutJSON(provenance.Key(table), history)
	return tr.lake.Catalog.Commit(ctx, change)
}

func (tr *tracer) history(ctx context.Context, table string) (provenance.History, error) {
	if known, isKnown := tr.histories[table]; isKnown {
		return known, nil
	}
	t, err := tr.lake.Table(ctx, table)
	if err != nil {
		return provenance.History{}, err
	}
	derivations, err := tr.lake.Derivations(ctx, table)
	if err != nil {
		return provenance.History{}, err
	}
	history := provenance.History{View: t.View != ""}
	var first int64
	for _, end := range append(overwrites(t, derivations), 0) {
		tr.histories[table] = history
		graph, err := tr.traceBefore(ctx, t, derivations, end)
		if err != nil {
			return provenance.History{}, err
		}
		history.Spans = append(history.Spans, provenance.Span{First: first, Graph: graph})
		first = end
	}
	tr.histories[table] = history
	return history, nil
}

// overwrites returns, in order, the versions that were made in another way than the kept version before them.
func overwrites(t *lake.Table, derivations lake.Derivations) (versions []int64) {
	for _, d := range derivations.All {
		if d.Ended > 0 && !d.IsGone(t) {
			versions = append(versions, d.Ended)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// traceBefore traces the version before the given one or, for 0, the current version.
func (tr *tracer) traceBefore(
	ctx context.Context, t *lake.Table, derivations lake.Derivations, end int64,
) (provenance.Graph, error) {
	version, replacedAt, err := tr.versionBefore(ctx, t, end)
	if err != nil {
		return nil, err
	}
	graph, err := provenance.Trace(ctx, tr.lake.Catalog, version.Relation, replacedAt)
	if err != nil {
		return nil, err
	}
	for _, d := range derivations.All {
		// A derivation does not say where its rows began, so it counts for every version before its end.
		if d.Ended == 0 || end > 0 && d.Ended >= end {
			graph.AddFlows(t.Name, d.Result.ColumnNames(), d.Analysis)
			if err := tr.addInputs(ctx, graph, d, version.Updated); err != nil {
				return nil, err
			}
		}
	}
	if main := tr.meantFor[t.Name]; main != "" {
		graph.AddTwin(version.Relation, main)
	}
	return graph.Of(version.Relation), nil
}

// versionBefore returns the version before the given one, and when it was replaced. For 0, it returns the current
// version and the zero time.
func (tr *tracer) versionBefore(ctx context.Context, t *lake.Table, end int64) (catalog.Dataset, time.Time, error) {
	if end == 0 {
		return t.Dataset, time.Time{}, nil
	}
	keys := []catalog.Key{catalog.VersionKey(t.Name, end-1), catalog.VersionKey(t.Name, end)}
	versions, err := catalog.ReadEach[catalog.Dataset](ctx, tr.lake.Catalog, keys)
	if err != nil {
		return catalog.Dataset{}, time.Time{}, err
	}
	versions[0].Name = t.Name // the version may no longer be kept
	return versions[0], versions[1].Updated, nil
}

// addInputs adds what a derivation's inputs were made from when it read them. They may have been overwritten since.
func (tr *tracer) addInputs(ctx context.Context, graph provenance.Graph, d lake.Derivation, readAt time.Time) error {
	for _, input := range d.Inputs {
		history, err := tr.history(ctx, input.Name)
		if err != nil {
			return err
		}
		graph.Merge(history.At(input.Version))
		then, err := provenance.Trace(ctx, tr.lake.Catalog, flowingFrom(input.Name, d.Analysis), readAt)
		if err != nil {
			return err
		}
		graph.Merge(then)
	}
	return nil
}

// flowingFrom returns an input with those of its columns that a statement's result is made from.
func flowingFrom(table string, a lineage.Analysis) catalog.Relation {
	input := catalog.Relation{Name: table}
	for _, output := range a.Outputs {
		for _, ref := range slices.Concat(output.Direct, output.Shared) {
			if ref.Column != "" && lineage.Unversioned(ref.Table) == table {
				input.Columns = append(input.Columns, catalog.Column{Name: ref.Column})
			}
		}
	}
	return input
}
