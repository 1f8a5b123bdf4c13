package executor

import (
	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Intercept returns the project with its files and its catalog wrapped in other stores. Close only one of the two.
func (p *Project) Intercept(files func(storage.Store) storage.Store, nodes func(catalog.Store) catalog.Store) *Project {
	l := p.shared.lake
	return newProject(
		&shared{lake: l.WithStores(files(l.Files), nodes(l.Catalog))},
		p.parts.definition,
		p.parts.guard.Policy,
	)
}
