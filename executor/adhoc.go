package executor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// unowned checks the name of a table that is written by hand.
func (p *Project) unowned(ctx context.Context, name string) (string, error) {
	to, err := p.definition.TableName(name)
	if err != nil {
		return "", err
	}
	for _, step := range p.definition.Steps() {
		if step.To == to {
			return "", fault.Invalidf(
				"%s belongs to the step %s (%s); write to another table, or change that step",
				to,
				step.Name,
				step.At,
			)
		}
	}
	owner, revision, err := catalog.Read[writtenBy](ctx, p.store, ownerKey(to))
	if revision > 0 {
		err = fault.Invalidf(
			"%s belongs to the pipeline %s; write to another table, or change that pipeline",
			to,
			owner.Pipeline,
		)
	}
	return to, err
}

const saveStep = "save"

// saved reports whether a table holds a saved query's result.
func (t *table) saved() bool { return t.Pipeline == "" && t.Step == saveStep }

// Save writes a query's result to a table that no step owns, as a run of one step.
// The table is protected if that is asked for, or if the query reads protected data.
func (p *Project) Save(ctx context.Context, who policy.Principal, sql, table string, protected bool) (Report, error) {
	to, err := p.unowned(ctx, table)
	if err != nil {
		return Report{}, err
	}
	step := &definition.Step{
		Name:      saveStep,
		SQL:       sql,
		To:        to,
		Area:      catalog.Open,
		Mode:      "overwrite",
		Guarded:   true,
		Submitted: true,
	}
	if protected {
		step.Area = catalog.Protected
	}
	return p.runOne(ctx, who, step, false)
}

// Restore makes the rows of an old version the table's current ones, as a new version.
func (p *Project) Restore(ctx context.Context, who policy.Principal, table string, version int64) (Report, error) {
	to, err := p.definition.TableName(table)
	if err != nil {
		return Report{}, err
	}
	current, err := p.readTables(ctx, to)
	if err != nil {
		return Report{}, err
	}
	// Its rows would be written as a plain table's, whose groups no erasure keeps at k.
	if current[0].Anonymized {
		return Report{}, fault.Invalidf(
			"%s is a release, and keeps only its current version; restore the tables that it is made from, and run its step",
			to,
		)
	}
	sql := fmt.Sprintf("FROM %s AT (VERSION => %d)", sqltext.Table(to), version)
	return p.runOne(
		ctx,
		who,
		&definition.Step{
			Name: "restore",
			SQL:  sql,
			To:   to,
			Area: cmp.Or(current[0].Area, catalog.Open),
			Mode: "overwrite",
		},
		true,
	)
}

func (p *Project) runOne(
	ctx context.Context,
	who policy.Principal,
	step *definition.Step,
	restores bool,
) (Report, error) {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return Report{}, err
	}
	t := p.newTask(ctx, planner, step)
	if err := planner.Close(); err != nil {
		return Report{}, err
	}
	t.restores = restores
	r := p.newRun(who, RunOptions{})
	r.refilling = t.To
	return r.execute(ctx, []task{t})
}
