package policies_test

import (
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/tester"
)

// TestRego does what `opa test policies` does, in strict mode.
func TestRego(t *testing.T) {
	modules, store, err := tester.Load([]string{"."}, nil)
	if err != nil {
		t.Fatal(err)
	}
	runner := tester.NewRunner().
		SetCompiler(ast.NewCompiler().WithStrict(true)).
		SetStore(store).
		SetModules(modules).
		RaiseBuiltinErrors(true).
		SetTimeout(time.Minute)
	results, err := runner.RunTests(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for result := range results {
		ran++
		t.Run(result.Name, func(t *testing.T) {
			if !result.Pass() {
				t.Errorf("%s does not hold (error: %v); `opa test -v policies` shows why",
					result.Location, result.Error)
			}
		})
	}
	if ran == 0 {
		t.Error("found no Rego tests")
	}
}
