package runner_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/search"
)

func TestAStepRunsOnlyWhenSomethingChanged(t *testing.T) {
	p := projecttest.NewChain(t)
	p.WantRun("ok ok ok ok")
	p.WriteFile("numbers.csv", "n\n1\n2\n")
	p.Edit("pipelines:", "# a comment\npipelines:")
	p.WantRun("unchanged unchanged unchanged unchanged")

	p.WriteFile("numbers.csv", "n\n1\n3\n")
	p.WantRun("ok ok ok unchanged")
	p.WantRows("from delivery.total", "8")

	p.Edit("n * 2", "n * 3")
	p.WantRun("unchanged ok ok unchanged")
	p.WantRows("from delivery.total", "12")

	p.WriteFile(
		"policies/own.rego",
		"package sluice\n\nviolations contains {\"rule\": \"own\", \"message\": \"no\"} if input.target.name == \"raw.other\"\n",
	)
	p.Reopen()
	p.WantRun("ok ok ok ok")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok ok")
	if version := p.Describe("delivery.total").Version; version != 5 {
		t.Errorf("version %d, want 5", version)
	}
}

func TestAStoppedStepKeepsItsTableAndBlocksOnlyItsDependents(t *testing.T) {
	for name, c := range map[string]struct {
		sql, policy, status string
		invalid             bool
	}{
		"failing as it runs": {sql: "('x' || n)::int", status: "failed"},
		"not binding":        {sql: "m", status: "failed", invalid: true},
		"denied before":      {policy: `input.phase == "before"`, status: "denied"},
		"denied after":       {policy: "input.measured.rows > 2", status: "denied"},
	} {
		t.Run(name, func(t *testing.T) {
			p := projecttest.NewChain(t)
			p.WantRun("ok ok ok ok")
			before := p.StateFiles("lake/open/harmonized")
			p.WriteFile("numbers.csv", "n\n1\n2\n3\n")
			if c.sql != "" {
				p.Edit("n * 2", c.sql)
			} else {
				p.WriteFile(
					"policies/own.rego",
					"package sluice\n\nviolations contains {\"rule\": \"own\", \"message\": \"no\"} if {\n"+
						"input.target.zone == \"harmonized\"\n"+c.policy+"\n}\n",
				)
			}
			p.Edit("select 1", "select 2")
			steps := p.WantRun("ok " + c.status + " blocked ok")
			projecttest.WantContains(t, steps[2].Error, "harmonized.doubled", "double")
			if steps[1].Invalid != c.invalid {
				t.Errorf("got %+v, want Invalid to be %t", steps[1], c.invalid)
			}
			p.WantRows("select sum(d.n), max(t.n) from harmonized.doubled d, delivery.total t", "6 6")
			if after := p.StateFiles("lake/open/harmonized"); len(before) == 0 || !maps.Equal(before, after) {
				t.Errorf("the table had %d files, and has %d", len(before), len(after))
			}
		})
	}
}

func TestCheckAndDryRunLeaveOnlyDecisions(t *testing.T) {
	p := projecttest.NewChain(t)
	report, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok ok ok ok")
	if steps := p.WantRunWith(executor.RunOptions{DryRun: true}, "ok ok ok ok"); steps[1].Rows != 2 {
		t.Errorf("a rehearsed step read %d rehearsed rows, want 2", steps[1].Rows)
	}
	page, err := p.Service().Datasets(
		t.Context(),
		projecttest.Owner,
		"",
		search.Filter{"kind": "table"},
		contract.Paging{Limit: 10},
	)
	tables := page.Items
	projecttest.Must(t, err)
	if files := p.StateFiles("lake"); len(tables)+len(files) > 0 {
		t.Errorf("left behind: %v and %v", tables, slices.Collect(maps.Keys(files)))
	}
	p.WantRun("ok ok ok ok")
	p.WantRun("unchanged unchanged unchanged unchanged")
	var outcomes []string
	for _, entry := range slices.Backward(p.AuditTrail()) {
		if entry.Object == "delivery.total" {
			outcomes = append(outcomes, entry.Outcome)
		}
	}
	if got, want := strings.Join(outcomes, " "), "checked staged rehearsed staged committed unchanged"; got != want {
		t.Errorf("the trail has %s, want %s", got, want)
	}
}

func TestACycleIsNamed(t *testing.T) {
	p := projecttest.NewChain(t)
	p.Edit("from raw.numbers", "from delivery.total")
	_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	if err == nil {
		t.Fatal("the cycle ran")
	}
	projecttest.WantContains(t, err.Error(), "delivery.total needs harmonized.doubled needs delivery.total")
}
