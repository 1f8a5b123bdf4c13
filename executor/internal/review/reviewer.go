package review

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// Reviewer shows stewards what the policy does, and what a change to it would do. It changes nothing.
type Reviewer struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
	Runners    runner.Factory
	// WithRegistered adds the sources that are registered in the lake to a definition that was read from files.
	WithRegistered func(context.Context, *lake.Lake, *definition.Project) (*definition.Project, error)
}

// TestPolicy runs the Rego tests in the project's policies folder.
func (r *Reviewer) TestPolicy(ctx context.Context) ([]policy.TestResult, error) {
	return policy.RunTests(ctx, r.Lake.Dir, authz.Settings(r.Definition.Policy))
}

// Explain returns the gate's decision on a step, with all that it rests on.
// The step is named as NAME, as PIPELINE/NAME, or by its table.
func (r *Reviewer) Explain(ctx context.Context, who policy.Principal, name string) (contract.Explanation, error) {
	if err := r.Guard.Permit(ctx, who, "validate", name); err != nil {
		return contract.Explanation{}, err
	}
	pipeline, _, _ := strings.Cut(name, "/")
	stepRunner, err := r.Runners.WithStored(ctx, pipeline)
	if err != nil {
		return contract.Explanation{}, err
	}
	report, plans, err := stepRunner.Plans(ctx, who)
	if err != nil {
		return contract.Explanation{}, err
	}
	checked, err := findStep(report, name)
	if err != nil {
		return contract.Explanation{}, err
	}
	explanation := contract.Explanation{
		Step:       checked.Name,
		Status:     string(checked.Status),
		Error:      checked.Error,
		Violations: checked.Violations,
		Warnings:   checked.Warnings,
		Waived:     []catalog.Violation{},
	}
	if plan := plans[checked.FullName()]; plan != nil {
		err = r.addDecision(ctx, who, plan, &explanation)
	}
	return explanation, err
}

func findStep(report runner.Report, name string) (step.Report, error) {
	var names []string
	var found []step.Report
	for _, s := range report.Steps {
		names = append(names, s.Name)
		if name == s.Name || name == s.FullName() || strings.EqualFold(name, s.Target) {
			found = append(found, s)
		}
	}
	switch len(found) {
	case 0:
		return step.Report{}, fault.New(fault.NotFound, "there is no step %q%s", name, suggest.Hint(name, names))
	case 1:
		return found[0], nil
	default:
		return step.Report{}, fault.Invalidf(
			"%d steps are called %s; name one as %s/%[2]s", len(found), name, found[0].Pipeline)
	}
}

// addDecision adds the gate's input, and the violations and warnings that show only without the step's waivers.
func (r *Reviewer) addDecision(
	ctx context.Context,
	who policy.Principal,
	plan *step.Plan,
	e *contract.Explanation,
) error {
	input := plan.PolicyInput
	input.Principal = who
	input.Phase = "before"
	decision, _, err := r.Guard.JudgePlanned(ctx, input, plan.Provenance)
	if err != nil {
		return err
	}
	e.Input = decision.Input
	e.Output = plan.Output.Columns

	input.Waivers = nil
	withoutWaivers, _, err := r.Guard.JudgePlanned(ctx, input, plan.Provenance)
	if err != nil {
		return err
	}
	shown := slices.Concat(e.Violations, e.Warnings)
	for _, v := range slices.Concat(withoutWaivers.Violations, withoutWaivers.Warnings) {
		if !slices.ContainsFunc(shown, func(other catalog.Violation) bool { return other.Message == v.Message }) {
			e.Waived = append(e.Waived, v)
		}
	}
	return nil
}
