// Package lifecycle deals with tables whose steps have changed or gone: it finds the ones that no step writes any more,
// drops them, and renames them.
package lifecycle

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Lifecycle acts under one version of the project's rules.
type Lifecycle struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
	// WithStored returns the definition, with the named pipelines that were stored over the API.
	WithStored func(ctx context.Context, names ...string) (*definition.Project, error)
}

// IsOrphaned reports whether a dataset is a table that a pipeline wrote, and that no step writes any more. Its rows
// grow old, and an erasure cannot make it anew.
func (l *Lifecycle) IsOrphaned(ctx context.Context, d catalog.Dataset) (bool, error) {
	if d.Kind != catalog.Table || d.Pipeline == "" || l.hasStep(d.Name) {
		return false, nil
	}
	_, storedOwner, err := catalog.Read[lake.Owner](ctx, l.Lake.Catalog, lake.OwnerKey(d.Name))
	return storedOwner == 0, err
}

func (l *Lifecycle) hasStep(table string) bool {
	return slices.ContainsFunc(l.Definition.Steps(), func(s *definition.Step) bool { return s.To == table })
}

// Orphans returns the names of all tables that are orphaned.
func (l *Lifecycle) Orphans(ctx context.Context) ([]string, error) {
	nodes, err := l.Lake.Catalog.List(ctx, catalog.Range{Kind: lake.KindMemory, KeysOnly: true})
	if err != nil {
		return nil, err
	}
	written := map[string]bool{}
	for _, s := range l.Definition.Steps() {
		written[s.To] = true
	}
	var orphans []string
	for _, n := range nodes {
		if written[n.ID] {
			continue
		}
		d, _, err := catalog.Read[catalog.Dataset](ctx, l.Lake.Catalog, catalog.DatasetKey(n.ID))
		if err != nil {
			return nil, err
		}
		isOrphaned, err := l.IsOrphaned(ctx, d)
		if err != nil {
			return nil, err
		}
		if isOrphaned {
			orphans = append(orphans, n.ID)
		}
	}
	return orphans, nil
}

// policyInput describes a drop or a rename to the gate. The table is its target, so that rules see its tags and owners.
func policyInput(action string, who policy.Principal, t *lake.Table) policy.Input {
	return policy.Input{
		Action:    action,
		Principal: who,
		Object:    t.Name,
		Author:    t.Author,
		Target:    authz.Target(t.Relation, t.Area),
	}
}

// settledDirectives returns the directives, unless an erasure is under way. That goes by the tables' names, and would
// lose track of one that changes its own.
func (l *Lifecycle) settledDirectives(ctx context.Context) (lake.Directives, error) {
	directives, err := l.Lake.Directives(ctx)
	if err == nil && len(directives.Pending) > 0 {
		err = fault.New(fault.Conflict, "an erasure is not finished; wait for it, or finish it with `sluice maintain`")
	}
	return directives, err
}
