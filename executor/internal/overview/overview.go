// Package overview describes the lake to the catalog's service, without reading a row: its tables' files, its sources'
// quality, and its architecture. The service asks the gate before it calls any of this.
package overview

import (
	"context"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/overview/architecture"
	"github.com/sluice-data/sluice/executor/internal/overview/quality"
	"github.com/sluice-data/sluice/internal/contract"
)

// qualityVersions is how many of a table's latest versions count for its source's characteristics.
const qualityVersions = 100

// Overview describes a lake under one version of the project's definition.
type Overview struct {
	Lake       *lake.Lake
	Definition *definition.Project
	// StreamStatus returns how each stream step stands.
	StreamStatus func(ctx context.Context) ([]contract.Stream, error)
}

// Streams returns how each stream step stands.
func (o *Overview) Streams(ctx context.Context) ([]contract.Stream, error) {
	return o.StreamStatus(ctx)
}

// Aspects reports on the lake's architecture.
func (o *Overview) Aspects(ctx context.Context) ([]contract.Aspect, error) {
	return architecture.Report(ctx, o.Definition, o.Lake.Catalog, o.Lake.InNeo4j)
}

// Characteristics compares what source.NAME states with what its loads have shown. It returns nil for no such source.
func (o *Overview) Characteristics(ctx context.Context, id string) ([]contract.Characteristic, error) {
	declared := &definition.Source{}
	for _, s := range o.Definition.Sources {
		if lake.SourceID(s.Name) == id {
			declared = s
		}
	}
	loaded, err := o.Lake.Table(ctx, id)
	if err != nil || declared.Name == "" && loaded.Kind != catalog.Source {
		return nil, err
	}
	targets, err := o.loadedTables(ctx, id)
	if err != nil {
		return nil, err
	}
	return quality.Compare(declared, loaded.Relation, targets), nil
}

// loadedTables returns the latest versions of each table that a source is loaded into.
func (o *Overview) loadedTables(ctx context.Context, sourceID string) ([]quality.Table, error) {
	// A quarantine's rows are counted by its table's expectations, and dead letters are no load.
	skip := map[string]bool{}
	for _, s := range o.Definition.Steps() {
		if s.Quarantine || s.DeadLetters {
			skip[s.To] = true
		}
	}
	edges, err := o.Lake.Feeds(ctx, sourceID)
	if err != nil {
		return nil, err
	}
	var loaded []quality.Table
	for _, e := range edges {
		if skip[e.To.ID] || strings.HasPrefix(e.Owner, catalog.ReportedBy) {
			continue
		}
		skip[e.To.ID] = true
		versions, err := catalog.ReadAll[catalog.Dataset](ctx, o.Lake.Catalog,
			catalog.Range{Kind: catalog.KindVersion, Prefix: e.To.ID + "@", Descending: true, Limit: qualityVersions})
		if err != nil {
			return nil, err
		}
		if len(versions) > 0 {
			loaded = append(loaded, versions)
		}
	}
	return loaded, nil
}
