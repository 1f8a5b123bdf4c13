package policy_test

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const warnOfWrites = `warnings contains {"rule": "late-write", "message": "it is late"} if input.action == "write"`

// wantWarnings checks which rules warn of an input, given in order with spaces between them.
func wantWarnings(t *testing.T, gate *policy.Gate, input policy.Input, want string) {
	t.Helper()
	decision, err := gate.Decide(t.Context(), input)
	must(t, err)
	var got []string
	for _, w := range decision.Warnings {
		got = append(got, w.Rule)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got the warnings %+v; want the rules %q", decision.Warnings, want)
	}
}

func enforcing(rules ...string) map[string]any {
	return map[string]any{"enforce": rules}
}

func TestProjectMayHaveWarningsWithOrWithoutViolations(t *testing.T) {
	for text, denials := range map[string]string{warnOfWrites: "", warnOfWrites + "\n" + denyWrites: "a-freeze"} {
		gate := load(t, rules(text), nil)
		wantRules(t, gate, write(catalog.Public), denials)
		wantWarnings(t, gate, write(catalog.Public), "late-write")
		wantWarnings(t, gate, policy.Input{Action: "query"}, "")
	}
}

func TestProjectsWarningCanBeEnforced(t *testing.T) {
	const throughHelper = `name := "late-write"
		finding(rule) := {"rule": rule, "message": "it is late"}
		warnings contains finding(name) if input.action == "write"`
	for _, text := range []string{warnOfWrites, throughHelper} {
		gate := load(t, rules(text), enforcing("late-write"))
		wantRules(t, gate, write(catalog.Public), "late-write")
		wantWarnings(t, gate, write(catalog.Public), "")
	}
}

func TestEnforcingAnUnknownWarningIsInvalid(t *testing.T) {
	both := rules(warnOfWrites + "\n" + denyWrites)
	for _, c := range []struct {
		files      map[string]string
		rule, want string
	}{
		{nil, "unmesured", `did you mean "unmeasured"`},
		{nil, "k-anonymity", `no warning "k-anonymity"`},
		{both, "late-writ", `did you mean "late-write"`},
		{both, "a-freeze", `no warning "a-freeze"`},
	} {
		_, err := policy.Load(t.Context(), project(t, c.files), enforcing("dominance", c.rule))
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got the error %v; want invalid input that says %q", c.rule, err, c.want)
		}
	}
}

func TestWarningsThatCannotDecideDenyOnlyIfOneIsEnforced(t *testing.T) {
	for want, rule := range map[string]string{
		"warnings is undefined":        `warnings := {"late"} if input.action == "other"`,
		"to_number":                    `warnings contains {"rule": "late", "message": "m"} if to_number(input.action) > 1`,
		"warnings has the wrong shape": `warnings contains "late" if input.action`,
		"warnings is no set":           `warnings(action) := [action, "late"]`,
	} {
		t.Run(want, func(t *testing.T) {
			files := rules(rule + "\n" + denyWrites)
			for _, settings := range []map[string]any{nil, enforcing("unmeasured")} {
				gate := load(t, files, settings)
				wantRules(t, gate, write(catalog.Public), "a-freeze")
				wantWarnings(t, gate, write(catalog.Public), "policy-error")
			}

			gate := load(t, files, enforcing("unmeasured", "late"))
			wantWarnings(t, gate, write(catalog.Public), "")
			failure := wantRules(t, gate, write(catalog.Public), "a-freeze policy-error")[1]
			if !strings.Contains(failure.Message, want) {
				t.Errorf("got %q; want it to say %q", failure.Message, want)
			}
		})
	}
}

func TestWarningsOfAnotherPackageAreIgnored(t *testing.T) {
	files := rules(denyWrites)
	files["team.rego"] = "package team\n" + warnOfWrites
	gate := load(t, files, nil)
	wantRules(t, gate, write(catalog.Public), "a-freeze")
	wantWarnings(t, gate, write(catalog.Public), "")
}

func TestProjectCanTestItsWarnings(t *testing.T) {
	files := rules(warnOfWrites)
	files["own_test.rego"] = `package sluice
		test_a_write_warns if count(warnings) == 1 with input as {"action": "write"}
		test_b_query_warns if count(warnings) == 1 with input as {"action": "query"}`
	results, err := policy.RunTests(t.Context(), project(t, files), enforcing("late-write"))
	must(t, err)
	if len(results) != 2 || results[0].Status != "passed" || results[1].Status != "failed" {
		t.Errorf("got %+v; want one test to pass and one to fail", results)
	}
}
