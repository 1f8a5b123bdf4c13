package architecture

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/metadata"
)

// facts is what the report knows of a project: its definition, and what its catalog holds.
type facts struct {
	*definition.Project
	inNeo4j                  bool
	tables                   []table
	externals, terms, stored int
	// delivered holds the sinks that have been written.
	delivered []string
}

type table struct {
	catalog.Dataset
	about metadata.About
}

func gather(ctx context.Context, project *definition.Project, store catalog.Store) (f facts, err error) {
	f.Project = project
	for kind, count := range map[string]*int{metadata.KindTerm: &f.terms, "pipeline": &f.stored} {
		nodes, err := store.List(ctx, catalog.Range{Kind: kind, KeysOnly: true})
		if err != nil {
			return f, err
		}
		*count = len(nodes)
	}
	for after := ""; ; {
		page, err := catalog.ReadAll[catalog.Dataset](
			ctx,
			store,
			catalog.Range{Kind: catalog.KindDataset, After: after, Limit: 1000},
		)
		if err != nil || len(page) == 0 {
			return f, err
		}
		for _, d := range page {
			after = d.Name
			if d.Kind == catalog.External {
				f.externals++
			}
			if d.Kind == catalog.Sink && d.Version > 0 {
				f.delivered = append(f.delivered, d.Name)
			}
			if d.Kind != catalog.Table {
				continue
			}
			abouts, err := metadata.ReadAbouts(ctx, store, d.Name)
			if err != nil {
				return f, err
			}
			f.tables = append(f.tables, table{d, abouts.Of(d.Name, "")})
		}
	}
}

func (f facts) tablesThat(hold func(table) bool) (names []string) {
	for _, t := range f.tables {
		if hold(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// countSteps counts the steps for which hold is true. It leaves out those that Sluice adds itself, for quarantines,
// dead letters and held rows.
func (f facts) countSteps(hold func(*definition.Step) bool) (n int) {
	for _, step := range f.Steps() {
		if step.Main() == step.To && hold(step) {
			n++
		}
	}
	return n
}

// isSetAside reports whether a table is for quarantined rows, dead letters or held rows, so that being empty is no
// defect.
func (f facts) isSetAside(t table) bool {
	return slices.ContainsFunc(
		f.Steps(),
		func(step *definition.Step) bool { return step.To == t.Name && step.Main() != step.To },
	)
}

func (f facts) zonesThat(hold func(catalog.Zone) bool) (names []string) {
	for _, zone := range f.Zones {
		if hold(zone) {
			names = append(names, zone.Name)
		}
	}
	return names
}

func (t table) has(classes ...catalog.Class) bool {
	return slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.Has(classes...) })
}

func (t table) personal() bool { return t.Restricted() || t.has(catalog.Pseudonym) }
