package executor

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

func (l lakeView) Maintain(ctx context.Context, who policy.Principal) (m contract.Maintenance, err error) {
	err = l.guard.Attempt(ctx, policy.Input{Action: "maintain", Principal: who}, func() error {
		m, err = l.maintain(ctx, who)
		return err
	})
	return m, err
}

func (l lakeView) maintain(ctx context.Context, who policy.Principal) (m contract.Maintenance, err error) {
	if m.Erasures, err = l.resumeErasures(ctx, l.system("erasure")); err != nil {
		return m, err
	}
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return m, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	tasks, err := l.allTasks(ctx, planner)
	if err != nil {
		return m, err
	}
	m.Tables = []contract.MaintainedTable{}
	var waived []string
	err = l.eachTable(ctx, func(t *table) error {
		if t.memory.Waived {
			waived = append(waived, t.Name)
		}
		done := contract.MaintainedTable{Table: t.Name}
		if err := l.maintainTable(ctx, who, tasks, &done); err != nil {
			done = contract.MaintainedTable{Table: t.Name, Error: err.Error()}
		}
		if done != (contract.MaintainedTable{Table: t.Name}) {
			m.Tables = append(m.Tables, done)
		}
		return ctx.Err()
	})
	if err != nil {
		return m, err
	}
	relabelled, err := l.relabel(ctx, planner, func(r *relabelling) error {
		r.queue = slices.Clone(waived)
		return r.addSources(ctx)
	})
	if m.Closed = relabelled.Closed; err != nil {
		return m, err
	}
	// A backup that is running may need what looks like an orphan.
	if held, err := l.removeSpared(ctx); err != nil || held {
		return m, err
	}
	since, err := l.writingSince(ctx)
	if err == nil {
		m.Orphans, err = l.sweep(ctx, policy.Input{Action: "maintain", Principal: who}, since)
	}
	return m, err
}

func (p *Project) maintainTable(
	ctx context.Context,
	who policy.Principal,
	tasks []task,
	done *contract.MaintainedTable,
) (err error) {
	if err = p.expire(ctx, who, done); err == nil && p.definition.Retention(done.Table).Loaded {
		done.RowsExpired, err = p.drain(ctx, who, done.Table, tasks)
	}
	if err == nil {
		done.FilesCompacted, err = p.compact(ctx, who, done.Table, false)
	}
	if err == nil {
		err = p.publish(ctx, done.Table)
	}
	return err
}

// writingSince returns a time before any file that a running run has written.
func (p *Project) writingSince(ctx context.Context) (time.Time, error) {
	since := time.Now()
	runs, err := p.recordedRuns(ctx, catalog.Range{Kind: kindRun, Limit: 1000, Descending: true})
	for _, r := range runs {
		// File systems round their times.
		if started := r.Started.Add(-2 * time.Second); r.Status == Running && started.Before(since) {
			since = started
		}
	}
	return since, err
}
