package executor

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/contract"
)

// upkeepVersions is how many versions of a stream's table lie between two compactions.
const upkeepVersions = 16

// chains cuts units into the stretches that one micro-batch passes: a stream step without a trigger goes with the one that it reads.
func chains(units [][]task) (all [][][]task) {
	var written []string
	for _, unit := range units {
		joins := !unit[0].Trigger.Set() && unit[0].Sink == nil && slices.Contains(written, unit[0].streamed()) &&
			!slices.ContainsFunc(unit, func(t task) bool { return slices.Contains(written, t.To) || t.Shared })
		if !joins {
			all, written = append(all, nil), nil
		}
		all[len(all)-1] = append(all[len(all)-1], unit)
		for _, t := range unit {
			if t.Streamed {
				written = append(written, t.To)
			}
		}
	}
	return all
}

// chain runs a batch unit once, and a stream's until it has caught up.
func (r *run) chain(ctx context.Context, units [][]task) (reports []StepReport) {
	if !units[0][0].Streamed {
		return r.unit(ctx, units[0])
	}
	for r.behind = true; r.behind && (reports == nil || r.commits() && ctx.Err() == nil && reports[0].Status == OK); {
		r.behind = false
		for i, next := range r.microBatch(ctx, units) {
			if i == len(reports) {
				reports = append(reports, next)
			} else {
				reports[i] = reports[i].followedBy(next)
			}
		}
	}
	return reports
}

// followedBy sums up a step's micro-batches.
func (s StepReport) followedBy(next StepReport) StepReport {
	if next.Status == Unchanged && s.Status == OK {
		return s
	}
	next.Rows, next.Late, next.Seconds = s.Rows+next.Rows, s.Late+next.Late, s.Seconds+next.Seconds
	next.Expectations = slices.Clone(next.Expectations)
	for i := range min(len(s.Expectations), len(next.Expectations)) {
		next.Expectations[i].Rows += s.Expectations[i].Rows
		next.Expectations[i].Failed += s.Expectations[i].Failed
	}
	return next
}

// microBatch takes what is new through some units, with one commit. If one of them does not pass, those before it commit without it.
func (r *run) microBatch(ctx context.Context, units [][]task) []StepReport {
	tasks, within := slices.Concat(units...), ctx
	if r.commits() && tasks[0].source != nil {
		within = storage.Defer(ctx)
	}
	reports := r.unit(within, tasks)
	if len(units) > 1 && overallStatus(reports) != OK && ctx.Err() == nil {
		for _, t := range tasks {
			delete(r.stopped, t.To)
		}
		reports = nil
		for i := range units {
			reports = append(reports, r.microBatch(ctx, units[i:i+1])...)
		}
		return reports
	}
	for i, t := range tasks {
		if reports[i].Status != OK || !r.commits() {
			continue
		}
		r.announced[t.To] = true
		if err := r.keepFlat(ctx, t, reports[i].Version); err != nil && ctx.Err() == nil {
			reports[i].Notes = append(
				reports[i].Notes,
				"its upkeep failed, and is tried again later: "+masked(err.Error()),
			)
		}
	}
	return reports
}

// keepFlat lets go of what a stream no longer needs, and merges its small files.
func (r *run) keepFlat(ctx context.Context, t task, version int64) (err error) {
	if t.source != nil && t.source.Stream.HTTP && t.Main() == t.To {
		err = errors.Join(r.trimBuffer(ctx, t.source), r.recordAwaitedLineage(ctx, t.source.Name))
	}
	if version%upkeepVersions != 0 || t.Sink != nil || err != nil {
		return err
	}
	who := r.system("stream")
	if r.definition.Retention(t.To).Loaded {
		var tasks []task
		if tasks, err = r.allTasks(ctx, r.planner); err == nil {
			_, err = r.drain(ctx, who, t.To, tasks)
		}
	} else if version%(upkeepVersions*upkeepVersions) == 0 {
		err = r.expire(ctx, who, &contract.MaintainedTable{Table: t.To})
	}
	if err == nil {
		_, err = r.compact(ctx, who, t.To, true)
	}
	return err
}
