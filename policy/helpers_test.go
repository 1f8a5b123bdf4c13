package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// project writes the files into the policies folder of a new project.
func project(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, "policies", name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func rules(text string) map[string]string {
	return map[string]string{"own.rego": "package sluice\n" + text}
}

func load(t *testing.T, files map[string]string, settings map[string]any) *policy.Gate {
	t.Helper()
	gate, err := policy.Load(t.Context(), project(t, files), settings)
	must(t, err)
	return gate
}

// write is a step that puts one column of this class into an open table.
func write(class catalog.Class) policy.Input {
	return policy.Input{
		Action: "write", Phase: "before", Principal: policy.Principal{Name: "eve", Roles: []string{"engineer"}},
		Zones: map[string]catalog.Zone{"delivery": {Writers: []string{"engineer"}}},
		Target: &policy.Target{
			Name: "delivery.t",
			Zone: "delivery",
			Area: catalog.Open,
			Columns: []policy.Column{
				{Column: catalog.Column{Name: "c", Type: "VARCHAR", Classes: []catalog.Class{class}}},
			},
		},
	}
}

// wantRules checks which rules deny an input, given in order with spaces between them.
func wantRules(t *testing.T, gate *policy.Gate, input policy.Input, want string) []catalog.Violation {
	t.Helper()
	decision, err := gate.Decide(t.Context(), input)
	must(t, err)
	var got []string
	for _, v := range decision.Violations {
		got = append(got, v.Rule)
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %+v; want the rules %q", decision.Violations, want)
	}
	return decision.Violations
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
