package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/contract"
)

// tidyUp does what follows a run's steps. A failure here harms no step, so it only becomes a note in the report.
// Closed has the tables that stricter labels closed when the run began.
func (r *run) tidyUp(ctx context.Context, tasks []step.Task, closed []contract.ClosedTable) {
	logs := r.runner.Lake.DeltaLogs(r.runner.Definition)
	for _, t := range tasks {
		if err := logs.Sync(ctx, t.To); err != nil {
			r.note(err.Error())
		}
	}
	r.drainBuffers(ctx, tasks)
	for _, c := range closed {
		table, err := r.runner.Lake.Table(ctx, c.Table)
		if err != nil || len(table.Closed) > 0 {
			r.note(c.Table + " is closed, since it breaks the policy under the new labels; " + c.Fix)
		}
	}
	r.noteDoubtfulTombstones(ctx)
}

// drainBuffers empties the tables that the run has read or written, and that are kept only until they are loaded.
func (r *run) drainBuffers(ctx context.Context, tasks []step.Task) {
	var buffers []string
	for _, t := range tasks {
		for _, name := range append(slices.Clone(t.Statement.Tables), t.To) {
			if r.runner.Definition.Retention(name).Loaded {
				buffers = append(buffers, name)
			}
		}
	}
	if len(buffers) == 0 {
		return
	}
	slices.Sort(buffers)
	buffers = slices.Compact(buffers)
	failures := r.runner.Upkeep.Drain(ctx, r.steps.Gate, r.steps.Planner, buffers)
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		r.note(name + " could not be emptied: " + Mask(failures[name].Error()))
	}
}

// noteDoubtfulTombstones warns of rows that may be missing. If it cannot find out, the steps that need the tombstones
// have failed, and say why.
func (r *run) noteDoubtfulTombstones(ctx context.Context) {
	directives, err := r.runner.Lake.Directives(ctx)
	if err != nil {
		return
	}
	erasures, err := r.runner.Lake.CachedErasures(ctx, directives)
	if err != nil {
		return
	}
	var ids []string
	for _, e := range erasures {
		if len(e.Doubtful) > 0 {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) > 0 {
		r.note(fmt.Sprintf("the erasure %s went by values that were not the person's alone, "+
			"and may have deleted other rows; `sluice erase lift` removes those tombstones, "+
			"and names the tables to load again", strings.Join(ids, ", ")))
	}
}
