package runner

import (
	"context"
	"sync"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/openlineage"
)

// Events sends the OpenLineage events that runs have queued in the catalog.
type Events struct {
	Lake       *lake.Lake
	Definition *definition.Project
	// Sending keeps a process from sending an event twice. All versions of a project share it.
	Sending *sync.Mutex
}

// Deliver sends the queued events, unless this process is doing so already.
func (e *Events) Deliver(ctx context.Context) error {
	to := e.Definition.OpenLineage
	if to.URL == "" && to.File == "" {
		return nil
	}
	if !e.Sending.TryLock() {
		return nil
	}
	defer e.Sending.Unlock()
	return openlineage.Receiver{URL: to.URL, File: e.Lake.Resolve(to.File)}.Deliver(ctx, e.Lake.Catalog)
}
