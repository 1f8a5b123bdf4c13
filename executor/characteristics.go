package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/overview/quality"
	"github.com/sluice-data/sluice/internal/contract"
)

func (l lakeView) Characteristics(ctx context.Context, name string) ([]contract.Characteristic, error) {
	declared := &definition.Source{}
	for _, s := range l.definition.Sources {
		if sourceID(s) == name {
			declared = s
		}
	}
	found, err := l.readTables(ctx, name)
	if err != nil || declared.Name == "" && found[0].Kind != catalog.Source {
		return nil, err
	}
	edges, err := l.store.Walk(
		ctx,
		catalog.Walk{Start: []catalog.Key{catalog.DatasetKey(name)}, Kinds: []string{catalog.EdgeFeeds}, Depth: 1},
	)
	if err != nil {
		return nil, err
	}
	var loaded []quality.Table
	for _, e := range edges {
		// A quarantine's rows are counted by its table's expectations, and dead letters are no load.
		if strings.HasPrefix(e.Owner, catalog.ReportedBy) ||
			slices.ContainsFunc(
				l.definition.Steps(),
				func(s *definition.Step) bool { return (s.Quarantine || s.DeadLetters) && s.To == e.To.ID },
			) {
			continue
		}
		versions, err := catalog.ReadAll[catalog.Dataset](
			ctx,
			l.store,
			catalog.Range{Kind: catalog.KindVersion, Prefix: e.To.ID + "@", Descending: true, Limit: 100},
		)
		if err != nil {
			return nil, err
		}
		if len(versions) > 0 &&
			!slices.ContainsFunc(loaded, func(t quality.Table) bool { return t[0].Name == e.To.ID }) {
			loaded = append(loaded, versions)
		}
	}
	return quality.Compare(declared, found[0].Relation, loaded), nil
}

func constraintsOf(schema definition.Schema) (all []catalog.Constraint) {
	for _, check := range schema.Checks {
		all = append(all, catalog.Constraint{Kind: "check", On: check.Name})
	}
	for _, columns := range schema.Unique {
		all = append(all, catalog.Constraint{Kind: "unique", On: strings.Join(columns, ", ")})
	}
	for _, c := range schema.Columns {
		if c.NotNull {
			all = append(all, catalog.Constraint{Kind: "not_null", On: c.Name})
		}
		if c.Table != "" {
			all = append(all, catalog.Constraint{Kind: "references", On: c.Name})
		}
	}
	return all
}
