package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/policy"
)

// Lifecycle deals with tables whose steps have changed or gone.
type Lifecycle interface {
	// Rename gives a table the rows of the one that it is renamed from, and reports whether that still existed.
	Rename(ctx context.Context, gate *lake.Gate, who policy.Principal, table string) (bool, error)
	// AsRenamed returns what Rename would make of a table, or nil.
	AsRenamed(ctx context.Context, table string) (*lake.Table, error)
	// Orphans lists the tables whose step is gone.
	Orphans(ctx context.Context) ([]string, error)
}

// maxNamedOrphans bounds the note on orphaned tables.
const maxNamedOrphans = 10

// renameTables carries out the renames of the tables that some tasks read or write. A failure only becomes a note,
// since the steps that need the table then fail by themselves, and the others can run.
func (r *run) renameTables(ctx context.Context, tasks []step.Task) {
	var names []string
	for _, t := range tasks {
		names = append(names, t.To)
		names = append(names, t.TablesRead()...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		former := r.runner.Definition.Tables[name].RenamedFrom
		if former == "" {
			continue
		}
		isRenamed, err := r.renameTable(ctx, name)
		switch {
		case err != nil:
			r.note(fmt.Sprintf("%s cannot be renamed to %s: %v", former, name, err))
		case isRenamed && r.commits():
			r.note(fmt.Sprintf("%s is renamed to %s", former, name))
		case isRenamed:
			r.note(fmt.Sprintf("the next run renames %s to %s", former, name))
		}
	}
}

func (r *run) renameTable(ctx context.Context, name string) (bool, error) {
	if r.commits() {
		return r.runner.Lifecycle.Rename(ctx, r.shared.Gate, r.shared.Principal, name)
	}
	renamed, err := r.runner.Lifecycle.AsRenamed(ctx, name)
	if err != nil || renamed == nil {
		return false, err
	}
	r.shared.AssumeRenamed(r.runner.Definition.Tables[name].RenamedFrom, renamed)
	return true, nil
}

// noteOrphans tells of the tables whose step is gone, after a run or a check of the project's own steps.
func (r *run) noteOrphans(ctx context.Context) {
	if r.given != nil || r.only != nil || ctx.Err() != nil {
		return
	}
	orphans, err := r.runner.Lifecycle.Orphans(ctx)
	if err != nil {
		r.note("orphaned tables could not be looked for: " + Mask(err.Error()))
		return
	}
	for _, settings := range r.runner.Definition.Tables {
		orphans = slices.DeleteFunc(orphans, func(name string) bool { return name == settings.RenamedFrom })
	}
	if len(orphans) == 0 {
		return
	}
	if more := len(orphans) - maxNamedOrphans; more > 0 {
		orphans = append(orphans[:maxNamedOrphans], fmt.Sprintf("%d more, which `sluice describe` lists", more))
	}
	r.note("orphaned, since no step writes it any more: " + strings.Join(orphans, ", ") +
		"; delete a table with `sluice drop`, or give its successor `renamed_from` under `tables`")
}
