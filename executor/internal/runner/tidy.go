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
// The argument closed lists the tables that relabelling closed at the start of the run.
func (r *run) tidyUp(ctx context.Context, tasks []step.Task, closed []contract.ClosedTable) {
	logs := r.runner.Lake.DeltaLogs(r.runner.Definition)
	for _, t := range tasks {
		if err := logs.Sync(ctx, t.To); err != nil {
			r.note(err.Error())
		}
	}
	r.emptyLoadedTables(ctx, tasks)
	for _, c := range closed {
		table, err := r.runner.Lake.Table(ctx, c.Table)
		if err != nil || len(table.Closed) > 0 {
			r.note(c.Table + " is closed, since it breaks the policy under the new labels; " + c.Fix)
		}
	}
	r.noteDoubtfulTombstones(ctx)
	if r.given == nil {
		r.noteStaleTables(ctx)
	}
}

// emptyLoadedTables empties the tables that the run has read or written, and that are kept only until they are loaded.
func (r *run) emptyLoadedTables(ctx context.Context, tasks []step.Task) {
	var tables []string
	for _, t := range tasks {
		for _, name := range append(slices.Clone(t.Statement.Tables), t.To) {
			if r.runner.Definition.Retention(name).Loaded {
				tables = append(tables, name)
			}
		}
	}
	if len(tables) == 0 {
		return
	}
	slices.Sort(tables)
	tables = slices.Compact(tables)
	failures := r.runner.Upkeep.EmptyLoaded(ctx, r.shared.Gate, r.shared.Planner, tables)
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
