package policy_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

const denyWrites = `violations contains {"rule": "a-freeze", "message": "not today"} if input.action == "write"`

func TestProjectRulesAddViolations(t *testing.T) {
	gate := load(t, rules(denyWrites), nil)
	wantRules(t, gate, policy.Input{Action: "query"}, "")
	wantRules(t, gate, write(catalog.Quasi), "a-freeze anonymize-required")
	if v := wantRules(t, gate, write(catalog.Public), "a-freeze")[0]; v.Message != "not today" {
		t.Errorf("got the message %q", v.Message)
	}
}

func TestProjectCannotRemoveViolations(t *testing.T) {
	files := rules("violations := set()")
	files["builtin.rego"] = "package builtin\nhas_role(_) := true\nreleasing := true\nrestricted_classes := set()"
	files["permissions.rego"] = "package permissions\nread_audit := [\"everyone\"]"
	files["data.json"] = `{"permissions": {"read_audit": ["everyone"]}}`
	gate := load(t, files, nil)
	wantRules(t, gate, write(catalog.Quasi), "anonymize-required")
	wantRules(t, gate, policy.Input{Action: "read_audit"}, "permission")
}

func TestRuleThatCannotDecideIsARefusal(t *testing.T) {
	for name, c := range map[string]struct{ rule, want string }{
		"undefined": {`violations := set() if input.action == "other"`, "undefined"},
		"failing": {
			`violations contains {"rule": "r", "message": "m"} if to_number(input.action) > 1`,
			"to_number",
		},
		"conflicting": {
			"violations := set() if input.action\nviolations := {1} if input.action",
			"conflicting values",
		},
		"text":          {`violations contains "no" if input.action`, "wrong shape"},
		"no message":    {`violations contains {"rule": "r", "msg": "m"} if input.action`, "wrong shape"},
		"no rule":       {`violations contains {"message": "m"} if input.action`, "wrong shape"},
		"false":         {`violations := false`, "wrong shape"},
		"null":          {`violations := null`, "wrong shape"},
		"an object":     {`violations[name] := "m" if some name in input.inputs`, "wrong shape"},
		"a null member": {`violations contains null`, "wrong shape"},
	} {
		t.Run(name, func(t *testing.T) {
			v := wantRules(t, load(t, rules(c.rule), nil), write(catalog.Quasi), "anonymize-required policy-error")[1]
			if !strings.Contains(v.Message, c.want) {
				t.Errorf("got %q; want it to say %q", v.Message, c.want)
			}
		})
	}
}

func TestCancelledDecisionIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := load(t, nil, nil).Decide(ctx, write(catalog.Public)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDecisionKeepsItsInput(t *testing.T) {
	who := policy.Principal{Name: "ana", Roles: []string{"guest"}, Clearance: []string{}}
	decision, err := load(t, nil, nil).Decide(t.Context(), policy.Input{Action: "query", Principal: who})
	must(t, err)
	const want = `{"action":"query","principal":{"name":"ana","roles":["guest"],"clearance":[]},"inputs":[]}`
	if string(decision.Input) != want {
		t.Errorf("got %s", decision.Input)
	}
}

func TestSettingsReachAllRules(t *testing.T) {
	input := write(catalog.Identifier)
	input.Target.Columns[0].Subject = "customer"
	input.Anonymize = &policy.Anonymize{Subject: "c", K: 5, L: 2}
	own := rules(
		`violations contains {"rule": "own", "message": "m"} if data.settings.min_k * data.settings.min_l == 12`,
	)
	wantRules(t, load(t, own, map[string]any{"min_k": 6}), input, "k-anonymity own")
	wantRules(t, load(t, own, nil), input, "")
}

func TestDigestIdentifiesRulesAndSettings(t *testing.T) {
	seen := map[string]string{}
	for name, c := range map[string]struct {
		files    map[string]string
		settings map[string]any
	}{
		"defaults":     {},
		"a setting":    {settings: map[string]any{"min_k": 6}},
		"another":      {settings: map[string]any{"min_l": 6}},
		"a rule":       {files: rules(denyWrites)},
		"another rule": {files: rules(strings.Replace(denyWrites, "write", "query", 1))},
	} {
		digest := load(t, c.files, c.settings).Digest()
		if other, ok := seen[digest]; ok {
			t.Errorf("%s and %s have the same digest", name, other)
		}
		seen[digest] = name
		if load(t, c.files, c.settings).Digest() != digest {
			t.Errorf("%s has another digest in another folder", name)
		}
	}
}
