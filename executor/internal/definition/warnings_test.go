package definition

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/policies"
)

// loadStepWith loads a definition of one step, which has the given keys too.
func loadStepWith(t *testing.T, keys string) (*Step, error) {
	t.Helper()
	dir := t.TempDir()
	text := "version: 1\npipelines: {main: {steps: [{sql: from raw.t, to: delivery.t, " + keys + "}]}}"
	if err := os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	project, err := Load(dir)
	if err != nil {
		return nil, err
	}
	return project.Steps()[0], nil
}

func TestBlockTakesMaxShareAndSmallGroups(t *testing.T) {
	const counts = "aggregate: {measures: {n: count(*)}"
	type read struct {
		maxShare              float64
		other, aggregateOther bool
	}
	for block, want := range map[string]read{
		"":                                     {},
		"max_share: 1, small_groups: other":    {maxShare: 1, other: true},
		"small_groups: withhold":               {},
		"small_groups: other, " + counts + "}": {aggregateOther: true},
		"small_groups: other, " + counts + ", small_groups: other}": {aggregateOther: true},
	} {
		step, err := loadStepWith(t, "anonymize: {"+block+"}")
		if err != nil {
			t.Fatal(err)
		}
		a := step.Anonymize
		if got := (read{a.MaxShare, a.Other, a.Aggregate != nil && a.Aggregate.Other}); got != want {
			t.Errorf("{%s} is read as %+v, want %+v", block, got, want)
		}
	}
	for block, want := range map[string]string{
		"max_share: 0":   "max_share",
		"max_share: 1.5": "max_share",
		"small_groups: withhold, " + counts + ", small_groups: other}": "keep one of them",
	} {
		if _, err := loadStepWith(t, "anonymize: {"+block+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("{%s} gives the error %v; want it to say %q", block, err, want)
		}
	}
}

// The schema lists the rules whose waivers need columns, and must keep up with the policy's list.
func TestOnlyAWaiverAboutAWholeStepNeedsNoColumns(t *testing.T) {
	text, err := policies.Files.ReadFile("data.json")
	if err != nil {
		t.Fatal(err)
	}
	var data struct{ Waivers struct{ Rules []string } }
	if err := json.Unmarshal(text, &data); err != nil {
		t.Fatal(err)
	}
	aboutWholeStep := []string{"unmeasured", "uniqueness", "granularity", "open-copy", "differencing", "a-projects-own"}
	for _, rule := range append(data.Waivers.Rules, "a-projects-own") {
		_, err := loadStepWith(t, "waivers: [{rule: "+rule+", reason: r, approved_by: sam, expires: 2030-12-31}]")
		asksForColumns := err != nil && strings.Contains(err.Error(), "columns")
		if asksForColumns == slices.Contains(aboutWholeStep, rule) || err != nil && !asksForColumns {
			t.Errorf("a waiver of %s without columns gives the error %v", rule, err)
		}
	}
}
