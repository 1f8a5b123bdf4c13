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
	// The project's rules are compiled apart from the built-in ones, so that they can only add denials and warnings.
	builtin                       pendingQuery
	project                       projectRules
	digest, stepDigest, ownDigest string
	actions                       []string
	// enforcesOwnWarning is set if the setting `enforce` names a rule that is not built in.
	enforcesOwnWarning bool
}

// Decision is the gate's answer. It allows the action if there are no violations.
type Decision struct {
	Violations []catalog.Violation
	// Warnings deny nothing. A warning that the project enforces is among the violations instead.
	Warnings []catalog.Violation
	// Access has an entry for each input of which the principal may see only a part. The caller must apply it.
	Access []catalog.Access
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
	ownDigest, err := sources.ownDigest()
	if err != nil {
		return nil, err
	}
	if ownDigest == g.ownDigest {
		return g, nil
	}
	digest, err := sources.digest()
	if err != nil {
		return nil, err
	}
	stepDigest, err := sources.forSteps().digest()
	if err != nil {
		return nil, err
	}
	gate := &Gate{
		builtin:    sources.prepareBuiltin(ctx),
		digest:     digest,
		stepDigest: stepDigest,
		ownDigest:  ownDigest,
		actions:    slices.Sorted(maps.Keys(sources.data["permissions"])),

		enforcesOwnWarning: sources.enforcesOwnWarning(),
	}
	if len(sources.project) > 0 {
		gate.project, err = sources.prepareProject(ctx)
		if err != nil {
			return nil, fault.Invalidf("the project's policy is not valid: %w", err)
		}
	}
	if err := sources.checkEnforced(); err != nil {
		return nil, err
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

// Decide judges an input. A rule that fails or is undefined is a violation of the rule "policy-error". If that
// is the project's `warnings`, and none of them is enforced, it is only a warning.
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
	own, raised := g.askProject(ctx, parsed)
	builtin := g.askBuiltin(ctx, parsed, raised)
	if ctx.Err() != nil {
		return Decision{}, ctx.Err()
	}
	return Decision{
		Violations: sorted(slices.Concat(builtin.Violations, own.Violations)),
		Warnings:   sorted(slices.Concat(builtin.Warnings, own.Warnings)),
		Access:     builtin.Access,
		Input:      encoded,
	}, nil
}

// answer is what one group of rules says of an input.
type answer struct {
	Violations []catalog.Violation `json:"violations"`
	Warnings   []catalog.Violation `json:"warnings"`
	Access     []catalog.Access    `json:"access"`
}

// askProject evaluates the project's own rules. Its answer is final, whereas the warnings that the rules have raised
// may still be waived or enforced.
func (g *Gate) askProject(ctx context.Context, input ast.Value) (own answer, raised []catalog.Violation) {
	var err error
	own.Violations, err = g.project.evaluate(ctx, violationsSet, input)
	if err != nil {
		own.Violations = []catalog.Violation{policyError(err)}
	}
	raised, err = g.project.evaluate(ctx, warningsSet, input)
	switch {
	case err == nil:
	case g.enforcesOwnWarning:
		own.Violations = append(own.Violations, policyError(err))
	default:
		// No denial can have been lost, and the project may use the name for something else.
		own.Warnings = []catalog.Violation{policyError(err)}
	}
	return own, raised
}

// askBuiltin evaluates the built-in rules. They also decide which of the project's warnings are waived or enforced.
func (g *Gate) askBuiltin(ctx context.Context, input ast.Value, projectWarnings []catalog.Violation) answer {
	failed := func(err error) answer { return answer{Violations: []catalog.Violation{policyError(err)}} }
	input, err := withProjectWarnings(input, projectWarnings)
	if err != nil {
		return failed(err)
	}
	query, err := g.builtin()
	if err != nil {
		return failed(fmt.Errorf("compile the built-in policy: %w", err))
	}
	encoded, err := evaluate(ctx, query, input)
	if err != nil {
		return failed(err)
	}
	var found answer
	if err := json.Unmarshal(encoded, &found); err != nil {
		return failed(fmt.Errorf("the built-in rules gave no decision: %w", err))
	}
	return found
}

func withProjectWarnings(input ast.Value, warnings []catalog.Violation) (ast.Value, error) {
	document, isObject := input.(ast.Object)
	if !isObject || len(warnings) == 0 {
		return input, nil
	}
	value, err := ast.InterfaceToValue(warnings)
	if err != nil {
		return nil, err
	}
	document = document.Copy()
	document.Insert(ast.StringTerm("project_warnings"), ast.NewTerm(value))
	return document, nil
}

// projectRules has a query for each set that a project's rules define, by the set's name.
type projectRules map[string]projectSet

// projectSet has the query for a set, or the reason why the rule of that name cannot be queried.
type projectSet struct {
	query rego.PreparedEvalQuery
	err   error
}

// evaluate returns the members of a set. A set that the project does not define is empty.
func (p projectRules) evaluate(ctx context.Context, set string, input ast.Value) ([]catalog.Violation, error) {
	prepared, isDefined := p[set]
	if !isDefined {
		return nil, nil
	}
	shape := "write each rule as: " + set + ` contains {"rule": "...", "message": "..."} if ...`
	if prepared.err != nil {
		return nil, fmt.Errorf("%s is no set; %s", set, shape)
	}
	encoded, err := evaluate(ctx, prepared.query, input)
	if err != nil {
		return nil, err
	}
	if encoded == nil {
		return nil, fmt.Errorf("%s is undefined; %s", set, shape)
	}
	var members []catalog.Violation
	err = json.Unmarshal(encoded, &members)
	isIncomplete := func(v catalog.Violation) bool { return v.Rule == "" || v.Message == "" }
	if err != nil || members == nil || slices.ContainsFunc(members, isIncomplete) {
		return nil, fmt.Errorf("%s has the wrong shape; %s", set, shape)
	}
	return members, nil
}

// evaluate returns a query's value as JSON, or nil if it is undefined.
func evaluate(ctx context.Context, query rego.PreparedEvalQuery, input ast.Value) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, decisionTimeout)
	defer cancel()
	results, err := query.Eval(ctx, rego.EvalParsedInput(input))
	if err != nil || len(results) != 1 {
		return nil, err
	}
	return json.Marshal(results[0].Expressions[0].Value)
}

func policyError(err error) catalog.Violation {
	return catalog.Violation{Rule: "policy-error", Message: "the policy could not decide: " + err.Error()}
}

// sorted puts violations in a stable order. It returns nil if there are none.
func sorted(violations []catalog.Violation) []catalog.Violation {
	return slices.SortedFunc(slices.Values(violations), func(a, b catalog.Violation) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
}
