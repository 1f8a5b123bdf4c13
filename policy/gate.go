// Package policy is the gate: it evaluates Rego rules with OPA to decide whether an action is allowed.
package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// decisionTimeout turns a runaway rule into a refusal.
const decisionTimeout = 30 * time.Second

// Gate holds compiled policies. It is safe for concurrent use.
type Gate struct {
	// The project's rules are compiled apart from the built-in ones, so that they can only add denials.
	queries            []rego.PreparedEvalQuery
	digest, stepDigest string
	actions            []string
}

// Decision is the gate's answer. It allows the action if there are no violations.
type Decision struct {
	Violations []catalog.Violation
	// Warnings deny nothing. A warning that the project enforces is among the violations instead.
	Warnings []catalog.Violation
	// Input is the JSON that was judged.
	Input json.RawMessage
}

// DeniedError reports that the gate has denied an action. A step's denial is not an error, but part of its run's
// report.
type DeniedError struct {
	Violations []catalog.Violation
}

func (e *DeniedError) Error() string {
	messages := make([]string, len(e.Violations))
	for i, v := range e.Violations {
		messages[i] = v.Rule + ": " + v.Message
	}
	return "denied by policy: " + strings.Join(messages, "; ")
}

// Load compiles the built-in rules and those in the project's policies folder, if a project is named.
// Settings replace the built-in thresholds of the same name.
func Load(ctx context.Context, projectDir string, settings map[string]any) (*Gate, error) {
	return new(Gate).Reload(ctx, projectDir, settings)
}

// Reload is like Load, but returns g itself if the rules and settings have not changed.
func (g *Gate) Reload(ctx context.Context, projectDir string, settings map[string]any) (*Gate, error) {
	sources, err := readSources(projectDir, settings)
	if err != nil {
		return nil, err
	}
	digest, err := sources.digest()
	if err != nil {
		return nil, err
	}
	if digest == g.digest {
		return g, nil
	}
	stepDigest, err := sources.forSteps().digest()
	if err != nil {
		return nil, err
	}
	builtin, err := sources.prepareBuiltin(ctx)
	if err != nil {
		return nil, fmt.Errorf("compile the built-in policy: %w", err)
	}
	gate := &Gate{
		queries:    []rego.PreparedEvalQuery{builtin},
		digest:     digest,
		stepDigest: stepDigest,
		actions:    slices.Sorted(maps.Keys(sources.data["permissions"])),
	}
	if len(sources.project) > 0 {
		own, err := sources.prepareProject(ctx)
		if err != nil {
			return nil, fault.Invalidf("the project's policy is not valid: %w", err)
		}
		gate.queries = append(gate.queries, own)
	}
	return gate, nil
}

// Digest identifies the rules and settings.
func (g *Gate) Digest() string { return g.digest }

// StepDigest is like Digest, but leaves out the built-in rules that never judge a step. A step runs again when it
// changes.
func (g *Gate) StepDigest() string { return g.stepDigest }

// Actions lists the actions that the policy knows.
func (g *Gate) Actions() []string { return slices.Clone(g.actions) }

// Decide judges an input. A rule that fails or is undefined is a violation of the rule "policy-error".
func (g *Gate) Decide(ctx context.Context, input Input) (Decision, error) {
	if input.Inputs == nil {
		input.Inputs = []Table{}
	}
	encoded, err := json.Marshal(input)
	if err != nil {
		return Decision{}, fmt.Errorf("encode the policy input: %w", err)
	}
	return g.Repeat(ctx, encoded)
}

// Repeat judges an input that is already JSON, as the audit trail stores it.
func (g *Gate) Repeat(ctx context.Context, encoded json.RawMessage) (Decision, error) {
	parsed, err := ast.InterfaceToValue(encoded)
	if err != nil {
		return Decision{}, fmt.Errorf("encode the policy input: %w", err)
	}
	decision := Decision{Input: encoded}
	for _, query := range g.queries {
		found, err := evaluate(ctx, query, parsed)
		if ctx.Err() != nil {
			return Decision{}, ctx.Err()
		}
		if err != nil {
			found = []catalog.Violation{{Rule: "policy-error", Message: "the policy could not decide: " + err.Error()}}
		}
		decision.Violations = append(decision.Violations, found...)
	}
	slices.SortFunc(decision.Violations, func(a, b catalog.Violation) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return decision, nil
}

func evaluate(ctx context.Context, query rego.PreparedEvalQuery, input ast.Value) ([]catalog.Violation, error) {
	ctx, cancel := context.WithTimeout(ctx, decisionTimeout)
	defer cancel()
	results, err := query.Eval(ctx, rego.EvalParsedInput(input))
	if err != nil {
		return nil, err
	}
	const shape = `write each rule as: violations contains {"rule": "...", "message": "..."} if ...`
	if len(results) != 1 {
		return nil, fmt.Errorf("violations is undefined; %s", shape)
	}
	encoded, err := json.Marshal(results[0].Expressions[0].Value)
	if err != nil {
		return nil, err
	}
	var violations []catalog.Violation
	err = json.Unmarshal(encoded, &violations)
	if err != nil || violations == nil ||
		slices.ContainsFunc(violations, func(v catalog.Violation) bool { return v.Rule == "" || v.Message == "" }) {
		return nil, fmt.Errorf("violations has the wrong shape; %s", shape)
	}
	return violations, nil
}
