package executor_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const twoWriters = `
sources:
  people: {file: people.csv, columns: {id: {class: identifier, subject: person}, n: public}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
      - {name: first, sql: select n from raw.people, to: harmonized.numbers, mode: append}
      - {name: second, sql: select 2::bigint as n, to: harmonized.numbers, mode: append}
`

// newCommitted returns a project whose definition is committed to git.
func newCommitted(t *testing.T, definition string) *projecttest.Project {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	p := projecttest.New(t, definition)
	p.WriteFile("people.csv", "id,n\n1,1\n")
	for _, arguments := range [][]string{
		{"init", "-q"},
		{"add", "sluice.yaml"},
		{"-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "first"},
	} {
		git := exec.CommandContext(t.Context(), "git", arguments...)
		git.Dir = p.Dir
		projecttest.Must(t, git.Run())
	}
	return p
}

func changesSinceCommit(t *testing.T, p *projecttest.Project) []contract.Difference {
	t.Helper()
	diff, err := p.Service().Reviewer.Diff(t.Context(), projecttest.Owner, "HEAD", "")
	projecttest.Must(t, err)
	return diff.Changes
}

func TestARegisteredSourceIsNoChangeToReview(t *testing.T) {
	p := newCommitted(t, twoWriters)
	_, err := p.Service().Registrar.Register(t.Context(), projecttest.Owner, contract.Registration{
		SourceName:     "sensors",
		DataType:       "semi-structured",
		OtherStructure: &contract.RegisteredCollection{CollectionName: "Trips", IDField: "trip"},
	})
	projecttest.Must(t, err)
	p.Reopen()
	if changes := changesSinceCommit(t, p); len(changes) > 0 {
		t.Errorf("nothing was edited, and the diff has %+v", changes)
	}
}

func TestAReviewSeesEachStepOfASharedTable(t *testing.T) {
	p := newCommitted(t, twoWriters)
	explanation, err := p.Service().Reviewer.Explain(t.Context(), projecttest.Owner, "first")
	projecttest.Must(t, err)
	var input policy.Input
	projecttest.Must(t, json.Unmarshal(explanation.Input, &input))
	if input.Step.Name != "first" {
		t.Errorf("the explanation of the first step has the input of the %s", input.Step.Name)
	}

	p.Edit("select n from raw.people", "select id as n from raw.people")
	projecttest.WantContains(t, fmt.Sprint(changesSinceCommit(t, p)), "loss main/first -> harmonized.numbers ok denied")
}

const twoAggregates = `
sources:
  people: {file: people.csv, columns: {id: {class: identifier, subject: person}, n: quasi}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
      - name: report
        sql: select n, count(*) as people from raw.people group by n
        to: delivery.report
        anonymize: {k: 5}
      - name: block
        sql: select id, n from raw.people
        to: delivery.block
        anonymize: {k: 6, aggregate: {by: [n], measures: {total: sum(n)}}}
`

func TestAReviewSeesChangesToMaxShareAndSmallGroups(t *testing.T) {
	const report, block = "main/report -> delivery.report", "main/block -> delivery.block"
	p := newCommitted(t, twoAggregates)
	for _, c := range []struct{ old, added, effect, step, before, after string }{
		{"k: 5", "max_share: 0.9", "gain", report, "max_share = 0.85", "max_share = 0.9"},
		{"k: 5", "max_share: 0.5", "loss", report, "max_share = 0.85", "max_share = 0.5"},
		{"k: 6", "max_share: 0.9", "loss", block, "no max_share", "max_share = 0.9"},
		{"k: 5", "small_groups: other", "gain", report, "small_groups = withhold", "small_groups = other"},
		{"k: 6", "small_groups: other", "gain", block, "small_groups = withhold", "small_groups = other"},
	} {
		edited := c.old + ", " + c.added
		p.Edit(c.old, edited)
		want := contract.Difference{Kind: "step", Effect: c.effect, Object: c.step, Before: c.before, After: c.after}
		if changes := changesSinceCommit(t, p); !slices.Contains(changes, want) {
			t.Errorf("with %s, got %+v; want %+v among them", edited, changes, want)
		}
		p.Edit(edited, c.old)
	}
}

func TestAReviewSeesChangesToTAndRecoding(t *testing.T) {
	p := newCommitted(t, projecttest.People+`      - name: rows
        sql: select id, zip, illness from raw.people
        to: delivery.rows
        anonymize: {t: 0.2, columns: {zip: {prefix: auto}}}
`)
	p.WriteFile("people.csv", "id,zip,age,born,illness\n1,70173,30,1990-01-01,flu\n")
	for edited, want := range map[string]string{
		"t: 0.1, ":                  "loss main/rows -> delivery.rows t = 0.2 t = 0.1",
		"k: 5, ":                    "gain main/rows -> delivery.rows t = 0.2 t = 1",
		"t: 0.2, recoding: local, ": "gain main/rows -> delivery.rows recoding = global recoding = local",
	} {
		p.Edit("t: 0.2, ", edited)
		changes := fmt.Sprint(changesSinceCommit(t, p))
		projecttest.WantContains(t, changes, want)
		if strings.Count(changes, "t = 0.2") > 1 {
			t.Errorf("the change to t is listed twice: %s", changes)
		}
		p.Edit(edited, "t: 0.2, ")
	}
}
