// Package steptest runs the unit tests of a project's steps: a step's SQL and expectations over some given rows, in a
// confined session that reads no table and no file.
package steptest

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

// suite is what the tests of one call share.
type suite struct {
	runner  *runner.Runner
	project *definition.Project
	planner *engine.Planner
	// planned tells the columns of the tables that the tested steps read, as far as they can be found out.
	planned runner.Planned
}

// Run runs the tests of the steps that a pipeline's name and some selectors choose. The runner only plans, to find the
// types of the given tables. A test that does not pass is no error, but shows in the report.
func Run(ctx context.Context, r *runner.Runner, pipeline string, selectors []string) (contract.TestReport, error) {
	report := contract.TestReport{Status: contract.TestPassed, Tests: []contract.TestResult{}}
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return report, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	selected, err := r.SelectSteps(ctx, planner, pipeline, selectors)
	if err != nil {
		return report, err
	}
	var tests []*definition.Test
	var tested []*definition.Step
	for _, test := range r.Definition.Tests {
		if slices.Contains(selected, test.Step) {
			tests = append(tests, test)
			tested = append(tested, test.Step)
		}
	}

	s := &suite{runner: r, project: r.Definition, planner: planner}
	if s.planned, err = r.PlanEach(ctx, authz.System(r.Definition, "test"), tested); err != nil {
		return report, err
	}
	report.FromSnapshot = s.planned.FromSnapshot
	for _, test := range tests {
		result := s.run(ctx, test)
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		if result.Status != contract.TestPassed {
			report.Status = contract.TestFailed
		}
		report.Tests = append(report.Tests, result)
	}
	return report, nil
}

func (s *suite) run(ctx context.Context, test *definition.Test) contract.TestResult {
	t := &trial{suite: s, test: test, result: contract.TestResult{
		Name:     test.Name,
		Pipeline: test.Step.Pipeline,
		Step:     test.Step.Name,
		Target:   test.Step.To,
		At:       test.At.String(),
		Status:   contract.TestPassed,
	}}
	err := t.run(ctx)
	if err != nil {
		t.result.Error = err.Error()
	}
	switch {
	case fault.KindOf(err) == fault.Invalid:
		t.result.Status = contract.TestInvalid
	case err != nil || t.result.MissingRows+t.result.UnexpectedRows > 0:
		t.result.Status = contract.TestFailed
	}
	return t.result
}
