package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
)

// allTasks returns the steps of the project's files, if it has any.
func (p *Project) allTasks(ctx context.Context, planner *engine.Planner) ([]task, error) {
	if len(p.definition.Pipelines) == 0 {
		return nil, nil
	}
	return p.tasks(ctx, planner, "")
}

// tidyUp catches up Delta logs, empties the buffers that the run has read, and tells of the tables that are still closed. A failure harms no step.
func (r *run) tidyUp(ctx context.Context, ran []task) {
	buffers := map[string]bool{}
	for _, t := range ran {
		for _, failure := range r.catchUp(ctx, t.To) {
			r.report.Notes = append(r.report.Notes, failure.Error())
		}
		for _, name := range append(slices.Clone(t.statement.Tables), t.To) {
			if r.definition.Retention(name).Loaded {
				buffers[name] = true
			}
		}
	}
	all := sync.OnceValues(func() ([]task, error) { return r.allTasks(ctx, r.planner) })
	for _, name := range slices.Sorted(maps.Keys(buffers)) {
		tasks, err := all()
		if err == nil {
			_, err = r.drain(ctx, r.system("retention"), name, tasks)
		}
		if err != nil {
			r.report.Notes = append(r.report.Notes, name+" could not be emptied: "+masked(err.Error()))
		}
	}
	for _, closed := range r.closed {
		if now, err := r.readTables(ctx, closed.Table); err != nil || len(now[0].Closed) > 0 {
			r.report.Notes = append(
				r.report.Notes,
				closed.Table+" is closed, since it breaks the policy under the new labels; "+closed.Fix,
			)
		}
	}
}

// refill loads an emptied buffer again, for a step that has to run again.
func (r *run) refill(ctx context.Context, emptied *table) error {
	tasks, err := r.allTasks(ctx, r.planner)
	i := slices.IndexFunc(tasks, func(t task) bool { return t.To == emptied.Name })
	switch {
	case err != nil:
		return err
	case emptied.Emptied == expired:
		return fault.Invalidf(
			"the rows of %s have expired, and this step would lose what it made of them; write that table again first, with --full",
			emptied.Name,
		)
	case i < 0:
		return fault.Invalidf("%s was emptied once it had been loaded; ingest its files again", emptied.Name)
	}
	outer, outputs := r.refilling, r.programOutputs
	r.refilling = emptied.Name
	report := r.unit(ctx, tasks[i:i+1])[0]
	if r.refilling, r.programOutputs = outer, outputs; report.Status != OK {
		return fmt.Errorf(
			"%s was emptied once it had been loaded, and its step is %s now: %s",
			emptied.Name,
			report.Status,
			report.Error,
		)
	}
	return nil
}
