package executor

import (
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/audit"
)

// Intercept returns the project with something between it and each of its stores. Close only one of the two.
func (p *Project) Intercept(files func(storage.Store) storage.Store, nodes func(catalog.Store) catalog.Store) *Project {
	s := &state{dir: p.dir, inNeo4j: p.inNeo4j, objects: p.objects, layout: p.layout, lakeRevision: p.lakeRevision}
	// The outer layer takes what is deferred, so files sees only what is really written.
	s.lake, s.store = storage.Deferring(files(p.lake)), nodes(p.store)
	s.trail = audit.New(s.store)
	return s.under(p.definition, p.guard.Gate)
}

// RunDue is one look at the triggers.
var RunDue = (*Project).runDue

// AbandonReadersAfter spares a test the thousand commits.
func AbandonReadersAfter(t *testing.T, versions int64) {
	usual := abandonedAfter
	abandonedAfter = versions
	t.Cleanup(func() { abandonedAfter = usual })
}
