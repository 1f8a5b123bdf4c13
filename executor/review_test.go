package executor_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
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
func newCommitted(t *testing.T) *projecttest.Project {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	p := projecttest.New(t, twoWriters)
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
	p := newCommitted(t)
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
	p := newCommitted(t)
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
