package access

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/policy"
)

// Planned is the provenance that the catalog does not have yet.
type Planned struct {
	// Target is that of the result which is about to be written.
	Target provenance.Graph
	// Versions has that of the inputs which are not committed, as in a check, by their catalog.VersionKey.
	Versions map[catalog.Key]provenance.Graph
}

// NewSnapshot returns a reader of what the catalog says about datasets, with the tags that follow lineage.
func (g *Guard) NewSnapshot() *metadata.Snapshot {
	return metadata.NewSnapshot(g.Store, g.FollowingTags)
}

// Provenance returns what a version of a table was made from. It is nil if nothing in the project follows lineage.
func (g *Guard) Provenance(ctx context.Context, table string, version int64) (provenance.Graph, error) {
	if len(g.FollowingTags) == 0 && len(g.Purposes) == 0 {
		return nil, nil
	}
	return provenance.OfVersion(ctx, g.Store, table, version)
}

// annotate adds to an input what the catalog says of its tables and their columns, and their purposes. It leaves the
// caller's tables as they are, since a step is judged several times with the same ones.
func (g *Guard) annotate(ctx context.Context, input *policy.Input, planned Planned, said *metadata.Snapshot) error {
	input.Inputs = slices.Clone(input.Inputs)
	for i := range input.Inputs {
		if err := g.annotateInput(ctx, &input.Inputs[i], planned, said); err != nil {
			return err
		}
	}
	if input.Target == nil {
		return nil
	}
	input.Target = new(*input.Target)
	return g.annotateTarget(ctx, input.Target, planned.Target, said)
}

func (g *Guard) annotateInput(
	ctx context.Context, table *policy.Table, planned Planned, said *metadata.Snapshot,
) (err error) {
	graph, isPlanned := planned.Versions[catalog.VersionKey(table.Name, table.Version)]
	if !isPlanned {
		if graph, err = g.Provenance(ctx, table.Name, table.Version); err != nil {
			return err
		}
	}
	table.Purposes, table.PurposesFrom = g.PurposesOf(graph, table.Name)
	table.OriginPurposes = map[string][]string{}
	for _, origin := range table.MadeFrom {
		if purposes, _ := g.PurposesOf(graph, origin); purposes != nil {
			table.OriginPurposes[origin] = purposes
		}
	}
	if table.About, err = aboutOf(ctx, said, graph, table.Name, ""); err != nil {
		return err
	}
	table.Columns = slices.Clone(table.Columns)
	for i, c := range table.Columns {
		if table.Columns[i].About, err = aboutOf(ctx, said, graph, table.Name, c.Name); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) annotateTarget(
	ctx context.Context, target *policy.Target, graph provenance.Graph, said *metadata.Snapshot,
) (err error) {
	target.Purposes, target.PurposesFrom = g.PurposesOf(graph, target.Name)
	if target.About, err = aboutOf(ctx, said, graph, target.Name, ""); err != nil {
		return err
	}
	target.Columns = slices.Clone(target.Columns)
	for i, c := range target.Columns {
		if target.Columns[i].About, err = aboutOf(ctx, said, graph, target.Name, c.Name); err != nil {
			return err
		}
	}
	return nil
}

// aboutOf gives empty lists and not nil, since in Rego `not "x" in tags` is undefined if there is no list.
func aboutOf(
	ctx context.Context, said *metadata.Snapshot, graph provenance.Graph, table, column string,
) (policy.About, error) {
	about, err := said.About(ctx, graph, table, column)
	return policy.About{
		Tags:       append([]string{}, about.Tags...),
		Terms:      append([]string{}, about.Terms...),
		Owners:     append([]string{}, about.Owners...),
		Purpose:    about.Purpose,
		LegalBasis: about.LegalBasis,
	}, err
}

// PurposesOf returns the purposes that a table shares with all that it was made from, and the tables that declare any.
// The purposes are nil if no table does, and empty if those tables have none in common.
func (g *Guard) PurposesOf(graph provenance.Graph, table string) (purposes, from []string) {
	for _, name := range graph.Upstream(table, nil) {
		declared := g.Purposes[name]
		if len(declared) == 0 {
			continue
		}
		if from == nil {
			purposes = slices.Clone(declared)
		}
		purposes = slices.DeleteFunc(purposes, func(purpose string) bool { return !HasPurpose(declared, purpose) })
		from = append(from, name)
	}
	return purposes, from
}

// HasPurpose reports whether a purpose is among some, without regard to case.
func HasPurpose(purposes []string, purpose string) bool {
	return slices.ContainsFunc(purposes, func(other string) bool { return strings.EqualFold(other, purpose) })
}
