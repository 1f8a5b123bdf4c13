package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/policy"
)

// Planned has the outcome of PlanEach.
type Planned struct {
	// Plans has the plan of each step that has one, and Errors says for each other step why it has none.
	Plans  map[*definition.Step]*step.Plan
	Errors map[*definition.Step]string
	// FromSnapshot lists the sources whose columns have come from the project's snapshot.
	FromSnapshot []string

	tableErrors map[string]string
}

// PlanEach plans some steps and all that they need, to find the columns of their tables. Unlike in a check, a step
// that the gate denies holds up no other. It records nothing.
func (r *Runner) PlanEach(ctx context.Context, who policy.Principal, steps []*definition.Step) (Planned, error) {
	planned := Planned{
		Plans:       map[*definition.Step]*step.Plan{},
		Errors:      map[*definition.Step]string{},
		tableErrors: map[string]string{},
	}
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return planned, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	tasks, err := r.allTasks(ctx, planner)
	if err != nil {
		return planned, err
	}
	g := newGraph(r.Definition, tasks)
	wanted := unitSet{}
	for i, u := range g.units {
		if slices.ContainsFunc(u, func(t step.Task) bool { return slices.Contains(steps, t.Step) }) {
			wanted[i] = true
		}
	}

	run := r.newRun(who, Options{})
	run.shared.Mode = step.Check
	run.shared.Journal = &step.Journal{}
	run.shared.Planner = planner
	run.sources = r.NewSources(r.Snapshot)
	defer run.sources.Close()
	for _, u := range unitsOf(g.tasks(g.upstream(wanted, func(string) bool { return true }))) {
		run.planUnit(ctx, u, planned)
	}
	planned.FromSnapshot = run.sources.FromSnapshot()
	return planned, ctx.Err()
}

// planUnit adds a unit's steps to planned, and lets later steps see their tables, whatever the gate says.
func (r *run) planUnit(ctx context.Context, u unit, planned Planned) {
	defer r.sources.FreeFiles()
	attempt := r.shared.NewAttempt(r.sources.For, r.refill)
	var failure string
	for _, t := range u {
		// A step has no plan if one that it needs, or an earlier one of its unit, has none.
		for _, table := range t.Needs() {
			failure = cmp.Or(failure, planned.tableErrors[table])
		}
		if failure == "" {
			failure = r.planTask(ctx, attempt, t, planned)
		}
		if failure != "" {
			planned.Errors[t.Step] = failure
			planned.tableErrors[t.To] = failure
		}
	}
}

// planTask returns why the task has no plan, or "".
func (r *run) planTask(ctx context.Context, attempt *step.Attempt, t step.Task, planned Planned) (failure string) {
	r.shared.OnPlan = func(p *step.Plan) {
		planned.Plans[t.Step] = p
		r.shared.Assume(p.NextVersion())
	}
	report := step.NewReport(t)
	if err := attempt.Step(ctx, t, step.Sampled, &report); err != nil {
		return describeFailure(ctx, t, err, r.shared.AliasFileNames(t.To, err.Error()))
	}
	return ""
}
