package executor

import (
	"context"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/maintain"
	"github.com/sluice-data/sluice/policy"
)

// Intercept returns the project with something between it and each of its stores. Close only one of the two.
func (p *Project) Intercept(files func(storage.Store) storage.Store, nodes func(catalog.Store) catalog.Store) *Project {
	l := p.shared.lake
	return newProject(
		&shared{lake: l.WithStores(files(l.Files), nodes(l.Catalog))},
		p.parts.definition,
		p.parts.guard.Gate,
	)
}

// RunDue is one look at the triggers.
func RunDue(p *Project, ctx context.Context, who policy.Principal, o RunOptions) error {
	return p.parts.runner.RunDue(ctx, who, o.forRunner())
}

// AbandonReadersAfter spares a test the thousand commits.
func AbandonReadersAfter(t *testing.T, versions int64) {
	usual := maintain.AbandonedAfter
	maintain.AbandonedAfter = versions
	t.Cleanup(func() { maintain.AbandonedAfter = usual })
}
