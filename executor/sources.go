package executor

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/connector/snapshot"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/load"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/executor/internal/streaming"
)

// sources is the runner.Sources of one run. It picks the package that makes a task's source.
type sources struct {
	loads   *load.Sources
	streams *streaming.Sources
}

func newSources(l *lake.Lake, declared *definition.Project, use *snapshot.Use) sources {
	s := sources{loads: load.NewSources(l), streams: streaming.NewSources(l, declared)}
	if use != nil {
		s.loads.UseSnapshot(*use)
	}
	return s
}

func (s sources) For(t step.Task) step.Source {
	switch {
	case t.Streamed:
		return s.streams.For(t)
	case t.Source != nil:
		return s.loads.For(t)
	case t.Command != nil:
		return step.Command{}
	default:
		return step.SQL{}
	}
}

func (s sources) Backlog(ctx context.Context, t step.Task, countRows bool) (int64, error) {
	return s.streams.Backlog(ctx, t, countRows)
}

func (s sources) FromSnapshot() []string {
	return s.loads.FromSnapshot()
}

func (s sources) FreeFiles() {
	s.loads.FreeFiles()
}

func (s sources) Close() {
	s.loads.Close()
	s.streams.Close()
}
