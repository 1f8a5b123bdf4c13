package executor

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/internal/openlineage"
)

func (p *Project) emits() bool {
	return p.definition.OpenLineage.URL != "" || p.definition.OpenLineage.File != ""
}

func (p *Project) inFolder(path string) string {
	if filepath.IsAbs(path) || objects.Is(path) {
		return path
	}
	return filepath.Join(p.dir, path)
}

// tell queues an OpenLineage event about a step. Its plan is nil if there has been none.
func (r *run) tell(change *catalog.Change, t task, p *plan, event func(openlineage.Step) openlineage.Event) {
	if !r.emits() || !r.commits() {
		return
	}
	step := openlineage.Step{
		Namespace: r.definition.OpenLineage.Namespace,
		Job:       strings.TrimPrefix(t.Pipeline+"."+t.Name, "."),
		Run:       r.report.ID,
		Output:    catalog.Relation{Name: t.To},
	}
	if t.Pipeline == "" {
		step.Job += "." + t.To
	}
	if p != nil {
		step.Output, step.Edges = p.output, p.edges()
		for _, input := range p.inputs {
			step.Inputs = append(step.Inputs, input.Relation)
		}
		if p.load != nil {
			step.Inputs = []catalog.Relation{p.load.relation}
		}
		// A definition's path is public, but the one that is given to an ingest may name a protected file.
		if p.load != nil && t.source.File != "" && (t.Pipeline != "" || !p.load.protected) {
			step.File = r.inFolder(t.source.File)
		}
	}
	openlineage.Queue(change, event(step))
}

// deliver sends the queued events, unless this process is doing so already.
func (p *Project) deliver(ctx context.Context) error {
	if !p.emits() || !p.delivering.TryLock() {
		return nil
	}
	defer p.delivering.Unlock()
	to := p.definition.OpenLineage
	return openlineage.Receiver{URL: to.URL, File: p.inFolder(to.File)}.Deliver(ctx, p.store)
}

func (l lakeView) Deliver(ctx context.Context) error { return l.deliver(ctx) }
