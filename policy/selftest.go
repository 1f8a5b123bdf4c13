package policy

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/tester"

	"github.com/sluice-data/sluice/internal/fault"
)

// TestResult is the outcome of one of a project's Rego tests.
type TestResult struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	// Status is passed, failed or skipped.
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
	// Output is what the test printed.
	Output string `json:"output,omitempty"`
}

// RunTests runs the tests in a project's policies folder, with the settings and the functions that its rules have.
func RunTests(ctx context.Context, projectDir string, settings map[string]any) ([]TestResult, error) {
	s, err := readSources(projectDir, settings)
	if err != nil {
		return nil, err
	}
	files, err := readRules(os.DirFS(projectDir), "policies", true)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	outcomes, err := s.startTests(ctx, files)
	if err != nil {
		return nil, fault.Invalidf("the policy's tests are not valid: %w", err)
	}
	var results []TestResult
	for outcome := range outcomes {
		result := TestResult{
			Name:     outcome.Name,
			Location: outcome.Location.String(),
			Status:   "failed",
			Output:   string(outcome.Output),
		}
		switch {
		case outcome.Skip:
			result.Status = "skipped"
		case outcome.Pass():
			result.Status = "passed"
		case outcome.Error != nil:
			result.Error = outcome.Error.Error()
		}
		results = append(results, result)
	}
	if len(results) == 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return nil, fault.Invalidf(
			"the project has no Rego tests; write rules named test_... in a file such as policies/rules_test.rego",
		)
	}
	slices.SortFunc(results, func(a, b TestResult) int { return cmp.Compare(a.Name, b.Name) })
	return results, ctx.Err()
}

// startTests compiles Rego files and starts their tests. The channel is closed after the last result.
func (s sources) startTests(ctx context.Context, files map[string]string) (chan *tester.Result, error) {
	modules, err := parseRules(files)
	if err != nil {
		return nil, err
	}
	compiler := ast.NewCompiler().WithCapabilities(capabilities()).WithEnablePrintStatements(true)
	return tester.NewRunner().SetCompiler(compiler).SetStore(s.store()).SetModules(modules).
		CapturePrintOutput(true).RaiseBuiltinErrors(true).SetTimeout(decisionTimeout).RunTests(ctx, nil)
}
