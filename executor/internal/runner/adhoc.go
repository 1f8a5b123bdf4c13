package runner

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// UnownedTable checks the name of a table that is to be written by hand, and returns it as the catalog spells it.
// No step of the definition, and no stored pipeline, may write that table.
func (r *Runner) UnownedTable(ctx context.Context, name string) (string, error) {
	table, err := r.Definition.TableName(name)
	if err != nil {
		return "", err
	}
	for _, s := range r.Definition.Steps() {
		if s.To == table {
			return "", fault.Invalidf(
				"%s belongs to the step %s (%s); write to another table, or change that step", table, s.Name, s.At)
		}
	}
	owner, revision, err := catalog.Read[lake.Owner](ctx, r.Lake.Catalog, lake.OwnerKey(table))
	if err != nil {
		return "", err
	}
	if revision > 0 {
		return "", fault.Invalidf(
			"%s belongs to the pipeline %s; write to another table, or change that pipeline", table, owner.Pipeline)
	}
	return table, nil
}

// IngestStep returns the step that loads files into a table by hand. The area defaults to protected in a protected
// zone, and otherwise to that of the table if it exists, or to open.
func (r *Runner) IngestStep(
	ctx context.Context,
	table string,
	area catalog.Area,
	appends bool,
) (*definition.Step, error) {
	to, err := r.UnownedTable(ctx, table)
	if err != nil {
		return nil, err
	}
	switch area {
	case catalog.Open, catalog.Protected:
	case "":
		current, err := r.Lake.Table(ctx, to)
		if err != nil {
			return nil, err
		}
		area = r.areaToKeep(current)
	default:
		return nil, fault.Invalidf("there is no area %q; use open or protected", area)
	}
	ingest := &definition.Step{Name: "ingest", To: to, Spelling: table, Area: area, Mode: "overwrite", ByHand: true}
	if appends {
		ingest.Mode = "append"
	}
	return ingest, nil
}

// areaToKeep returns the area in which a table stays if it is written by hand. It cannot stay open in a protected zone.
func (r *Runner) areaToKeep(current *lake.Table) catalog.Area {
	if current.Area == catalog.Protected {
		return catalog.Protected
	}
	return r.Definition.DefaultArea(current.Name)
}

// Ingest loads a source with a step from IngestStep, as a run of that one step.
// If there are uploaded files, they are the source's.
func (r *Runner) Ingest(
	ctx context.Context,
	who policy.Principal,
	ingest *definition.Step,
	from *definition.Source,
	uploaded []source.File,
	o Options,
) (Report, error) {
	ingest.Submitted = len(uploaded) > 0
	task := step.NewTask(ctx, nil, r.Definition, ingest)
	task.Source = from
	task.Uploaded = uploaded
	task.Refill = true
	run := r.newRun(who, o)
	run.given = []step.Task{task}
	return run.executeAndReveal(ctx)
}

// Saving is a query whose result is to become a table.
type Saving struct {
	SQL, To string
	// Protected protects the table even if the query reads no protected data.
	Protected bool
	// Force says that the table is to be replaced even if it has another author.
	Force bool
}

// Save writes a query's result to a table that no step owns, as a run of one step.
func (r *Runner) Save(ctx context.Context, who policy.Principal, saving Saving) (Report, error) {
	to, err := r.UnownedTable(ctx, saving.To)
	if err != nil {
		return Report{}, err
	}
	save := &definition.Step{
		Name:      lake.SaveStep,
		SQL:       saving.SQL,
		To:        to,
		Spelling:  saving.To,
		Area:      r.Definition.DefaultArea(to),
		Mode:      "overwrite",
		Guarded:   true,
		Submitted: true,
		ByHand:    true,
		Force:     saving.Force,
	}
	if saving.Protected {
		save.Area = catalog.Protected
	}
	return r.RunStep(ctx, who, save)
}

// RunStep runs one SQL step that the definition does not have.
func (r *Runner) RunStep(ctx context.Context, who policy.Principal, s *definition.Step) (Report, error) {
	task, err := r.parseTask(ctx, s)
	if err != nil {
		return Report{}, err
	}
	return r.runTask(ctx, who, task)
}

// Restore makes the rows of an old version the table's current ones, as a new version. Force is as in Saving.
func (r *Runner) Restore(
	ctx context.Context, who policy.Principal, table string, version int64, force bool,
) (Report, error) {
	to, err := r.Definition.TableName(table)
	if err != nil {
		return Report{}, err
	}
	current, err := r.Lake.Table(ctx, to)
	if err != nil {
		return Report{}, err
	}
	input := policy.Input{Action: "restore_version", Principal: who, Object: to, Release: current.Anonymized}
	if err := r.Guard.Precheck(ctx, input, "restore", fault.Invalid); err != nil {
		return Report{}, err
	}
	task, err := r.parseTask(ctx, &definition.Step{
		Name:  "restore",
		SQL:   fmt.Sprintf("FROM %s AT (VERSION => %d)", sqltext.Table(to), version),
		To:    to,
		Area:  r.areaToKeep(current),
		Mode:  "overwrite",
		Force: force,
	})
	if err != nil {
		return Report{}, err
	}
	task.Restores = true
	return r.runTask(ctx, who, task)
}

func (r *Runner) parseTask(ctx context.Context, s *definition.Step) (step.Task, error) {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return step.Task{}, err
	}
	task := step.NewTask(ctx, planner, r.Definition, s)
	return task, planner.Close()
}

func (r *Runner) runTask(ctx context.Context, who policy.Principal, task step.Task) (Report, error) {
	task.Refill = true // whoever writes a table by hand wants its rows, even if they had been emptied
	run := r.newRun(who, Options{})
	run.given = []step.Task{task}
	return run.execute(ctx)
}
