package runner

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/contract"
)

const (
	// statusRuns is how many runs back a stream's last outcome is looked for.
	statusRuns = 200
	// lagTimeout keeps a broker that is down from holding up the status of all streams.
	lagTimeout = 3 * time.Second
)

// Streams returns how each stream step stands.
func (r *Runner) Streams(ctx context.Context) ([]contract.Stream, error) {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return nil, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	tasks, err := r.allTasks(ctx, planner)
	if err != nil {
		return nil, err
	}
	runs, err := r.latestRuns(ctx, statusRuns)
	if err != nil {
		return nil, err
	}
	sources := r.NewSources(nil)
	defer sources.Close()

	streams := []contract.Stream{}
	for _, t := range tasks {
		if !t.Streamed || t.Main() != t.To {
			continue
		}
		table, err := r.Lake.Table(ctx, t.To)
		if err != nil {
			return nil, err
		}
		s := contract.Stream{
			Pipeline: t.Pipeline,
			Step:     t.Name,
			Target:   t.To,
			From:     t.StreamedTable(),
			Rows:     table.Rows,
			Updated:  table.Updated,
		}
		if t.Source != nil {
			s.From = lake.SourceID(t.Source.Name)
		}
		s.Replayable = checkReplayable(t) == nil && !r.Definition.Retention(t.StreamedTable()).Loaded
		s.Status, s.Error = lastOutcome(runs, t)
		if table.Exists() {
			s.Lag = lagOf(ctx, sources, t)
		}
		streams = append(streams, s)
	}
	return streams, nil
}

func lastOutcome(runs []Report, t step.Task) (status, failure string) {
	for _, run := range runs {
		report, found := run.stepOf(t)
		switch {
		case !found || run.DryRun:
			continue
		case report.Passed():
			return string(step.OK), ""
		case report.Status == step.Denied:
			return string(step.Denied), report.Denial().Error()
		default:
			return string(report.Status), report.Error
		}
	}
	return "waiting", ""
}

// lagOf returns nil if the backlog cannot be found out. The step's own error then says why.
func lagOf(ctx context.Context, sources Sources, t step.Task) *int64 {
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	waiting, err := sources.Backlog(ctx, t, true)
	if err != nil {
		return nil
	}
	return &waiting
}
