package runner

import (
	"context"
	"errors"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// runBatch runs each chain once, and each stream until it has caught up. Chains that have no bearing on one another
// run side by side. The report has the steps in the chains' order all the same.
func (r *run) runBatch(ctx context.Context, chains []chain) {
	if r.commits() && len(chains) > 1 {
		r.shared.HasSeveralSteps = true
		// If the lake cannot even be read for the schedule, each step's report is the place to say so.
		if s, err := r.newScheduler(ctx, chains); err == nil {
			s.runAll(ctx)
			return
		}
	}
	for _, c := range chains {
		if ctx.Err() != nil {
			return
		}
		reports, _ := r.runChain(ctx, c) // it has all the memory
		reports = r.withoutUnselected(c, reports)
		r.report.Steps = append(r.report.Steps, reports...)
		r.callDone(reports)
	}
}

// runChain returns a report for each of a chain's tasks, or else says that its share of the memory is too little.
func (r *run) runChain(ctx context.Context, c chain) (reports []step.Report, needsAllMemory bool) {
	if c.first().Streamed {
		return r.runUntilCaughtUp(ctx, c), false
	}
	u := r.newUnitRun(c[0])
	err := u.try(ctx)
	if r.shared.MemoryShare > 0 && errors.Is(err, engine.ErrMemory) {
		return nil, true
	}
	return u.conclude(ctx, err), false
}

// withoutUnselected leaves out the steps that a check has planned only for the sake of others, if they have passed.
func (r *run) withoutUnselected(c chain, reports []step.Report) (selected []step.Report) {
	tasks := c.tasks()
	for i, report := range reports {
		if !r.unselected[tasks[i].Step] || !report.Passed() {
			selected = append(selected, report)
		}
	}
	return selected
}

func (r *run) callDone(reports []step.Report) {
	if r.options.Done == nil {
		return
	}
	for _, report := range reports {
		r.options.Done(report)
	}
}
