package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// checkEnforced refuses a name under the setting `enforce` that no warning can have, since it would enforce nothing.
func (s sources) checkEnforced() error {
	if !s.enforcesOwnWarning() {
		return nil
	}
	own, err := s.projectWarningNames()
	if err != nil {
		return err
	}
	builtin := texts(s.data["warnings"]["rules"])
	known := slices.Concat(builtin, own)
	for _, rule := range texts(s.data["settings"]["enforce"]) {
		if !slices.Contains(known, rule) {
			return fault.Invalidf(
				"policy.enforce takes %s, or a name from the project's own `warnings`; there is no warning %q%s",
				strings.Join(builtin, ", "), rule, suggest.Hint(rule, known))
		}
	}
	return nil
}

// enforcesOwnWarning reports whether the setting `enforce` names a rule that is not built in.
func (s sources) enforcesOwnWarning() bool {
	builtin := texts(s.data["warnings"]["rules"])
	isOwn := func(rule string) bool { return !slices.Contains(builtin, rule) }
	return slices.ContainsFunc(texts(s.data["settings"]["enforce"]), isOwn)
}

// projectWarningNames returns the names that the project's warnings may have. A name can reach a warning through a
// helper or a constant, so every string counts that its `warnings` or the rules behind them contain.
func (s sources) projectWarningNames() ([]string, error) {
	if len(s.project) == 0 {
		return nil, nil
	}
	compiler, err := s.compileProject()
	if err != nil {
		return nil, err
	}
	var names []string
	rules := compiler.GetRulesWithPrefix(ast.MustParseRef(projectQuery(warningsSet)))
	for i := 0; i < len(rules); i++ {
		ast.WalkTerms(rules[i], func(term *ast.Term) bool {
			if text, isString := term.Value.(ast.String); isString {
				names = append(names, string(text))
			}
			_, isRef := term.Value.(ast.Ref)
			return isRef // the parts of `input.target.zone` are no names
		})
		for dependency := range compiler.Graph.Dependencies(rules[i]) {
			if rule, isRule := dependency.(*ast.Rule); isRule && !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// texts returns a setting that is a list, whether it was given in Go or read from JSON.
func texts(setting any) []string {
	if list, isTexts := setting.([]string); isTexts {
		return list
	}
	items, _ := setting.([]any)
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = fmt.Sprint(item)
	}
	return list
}
