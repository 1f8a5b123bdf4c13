package upgrade

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/provenance"
)

// RecordProvenance traces the provenance of the tables that an earlier release has written, unless that has been done.
// It must not wait until a tag needs it, since each later overwrite takes edges out of the catalog's lineage.
func RecordProvenance(ctx context.Context, l *lake.Lake, project *definition.Project) error {
	return once(ctx, l, provenance.InUseKey, func() error {
		meantFor := map[string]string{}
		for _, s := range project.Steps() {
			if s.Main() != s.To {
				meantFor[s.To] = s.Main()
			}
		}
		return l.EachTable(ctx, func(t *lake.Table) error { return traceTable(ctx, l, t, meantFor[t.Name]) })
	})
}

// traceTable stores a table's history, if it has none. MeantFor is set for a table such as a quarantine.
func traceTable(ctx context.Context, l *lake.Lake, t *lake.Table, meantFor string) error {
	_, revision, err := catalog.Read[struct{}](ctx, l.Catalog, provenance.Key(t.Name))
	if err != nil || revision > 0 {
		return err
	}
	ends, err := overwrites(ctx, l, t)
	if err != nil {
		return err
	}
	history := provenance.History{View: t.View != ""}
	var first int64
	for _, end := range append(ends, 0) {
		graph, err := traceBefore(ctx, l, t, end)
		if err != nil {
			return err
		}
		if meantFor != "" {
			graph.AddTwin(t.Relation, meantFor)
		}
		history.Spans = append(history.Spans, provenance.Span{First: first, Graph: graph})
		first = end
	}
	var change catalog.Change
	change.Expect(provenance.Key(t.Name), 0)
	change.PutJSON(provenance.Key(t.Name), history)
	return l.Catalog.Commit(ctx, change)
}

// overwrites returns, in order, the versions that were made in another way than the kept version before them.
func overwrites(ctx context.Context, l *lake.Lake, t *lake.Table) (versions []int64, err error) {
	derivations, err := l.Derivations(ctx, t.Name)
	for _, d := range derivations.All {
		if d.Ended > 0 && !d.IsGone(t) {
			versions = append(versions, d.Ended)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions), err
}

// traceBefore traces the version before the given one, by the lineage of the moment in which it was replaced.
// For 0, it traces the current version.
func traceBefore(ctx context.Context, l *lake.Lake, t *lake.Table, end int64) (provenance.Graph, error) {
	if end == 0 {
		return provenance.Trace(ctx, l.Catalog, t.Relation, time.Time{})
	}
	replaced, _, err := catalog.Read[catalog.Dataset](ctx, l.Catalog, catalog.VersionKey(t.Name, end-1))
	if err != nil {
		return nil, err
	}
	next, _, err := catalog.Read[catalog.Dataset](ctx, l.Catalog, catalog.VersionKey(t.Name, end))
	if err != nil {
		return nil, err
	}
	return provenance.Trace(ctx, l.Catalog, catalog.Relation{Name: t.Name, Columns: replaced.Columns}, next.Updated)
}
