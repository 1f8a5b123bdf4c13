package executor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// recentRuns is how far back a stream's last outcome is looked for.
const recentRuns = 200

func (l lakeView) Streams(ctx context.Context) (all []contract.Stream, err error) {
	r := l.newRun(policy.Principal{}, RunOptions{})
	if r.planner, err = engine.NewPlanner(ctx); err != nil {
		return nil, err
	}
	defer r.release(ctx)
	tasks, err := l.allTasks(ctx, r.planner)
	runs, unread := l.recordedRuns(ctx, catalog.Range{Kind: kindRun, Limit: recentRuns, Descending: true})
	if err = cmp.Or(err, unread); err != nil {
		return nil, err
	}
	all = []contract.Stream{}
	for _, t := range slices.DeleteFunc(tasks, func(t task) bool { return !t.Streamed || t.Main() != t.To }) {
		current, err := l.readTables(ctx, t.To)
		if err != nil {
			return nil, err
		}
		s := contract.Stream{
			Pipeline: t.Pipeline,
			Step:     t.Name,
			Target:   t.To,
			From:     t.streamed(),
			Status:   "waiting",
			Rows:     current[0].Rows,
			Updated:  current[0].Updated,
		}
		if t.source != nil {
			s.From = sourceID(t.source)
		}
		if last, found := lastOutcome(runs, t); found {
			switch s.Status, s.Error = string(last.Status), last.Error; last.Status {
			case Unchanged:
				s.Status = string(OK)
			case Denied:
				s.Error = (&policy.DeniedError{Violations: last.Violations}).Error()
			}
		}
		if current[0].exists() {
			s.Lag = r.lag(ctx, t)
		}
		all = append(all, s)
	}
	return all, nil
}

func lastOutcome(runs []Report, t task) (StepReport, bool) {
	for _, run := range runs {
		if i := slices.IndexFunc(
			run.Steps,
			func(s StepReport) bool { return s.Pipeline == t.Pipeline && s.Name == t.Name },
		); i >= 0 &&
			!run.DryRun {
			return run.Steps[i], true
		}
	}
	return StepReport{}, false
}

// lag is nil if it cannot be found out, which the step's own error explains.
func (r *run) lag(ctx context.Context, t task) *int64 {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	t.Step = new(*t.Step)
	t.Trigger.Rows = 1 // has the backlog counted
	waiting, err := r.backlog(ctx, t)
	if err != nil {
		return nil
	}
	return &waiting
}
