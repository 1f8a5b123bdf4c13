package executor_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/search"
)

// chain is written against its order: load, double and total depend on each other, and aside on nothing.
const chain = `
sources: {numbers: {file: numbers.csv}}
pipelines:
  main:
    steps:
      - {name: total, sql: select sum(n) as n from harmonized.doubled, to: delivery.total}
      - {name: double, sql: select n * 2 as n from raw.numbers, to: harmonized.doubled}
      - {name: load, from: numbers, to: raw.numbers}
      - {name: aside, sql: select 1 as n, to: raw.aside}
`

func newChain(t *testing.T) *project {
	t.Helper()
	p := newProject(t, chain)
	p.write("numbers.csv", "n\n1\n2\n")
	return p
}

func TestAStepRunsOnlyWhenSomethingChanged(t *testing.T) {
	p := newChain(t)
	p.run("ok ok ok ok")
	p.write("numbers.csv", "n\n1\n2\n")
	p.edit("pipelines:", "# a comment\npipelines:")
	p.run("unchanged unchanged unchanged unchanged")

	p.write("numbers.csv", "n\n1\n3\n")
	p.run("ok ok ok unchanged")
	p.wantRows("from delivery.total", "8")

	p.edit("n * 2", "n * 3")
	p.run("unchanged ok ok unchanged")
	p.wantRows("from delivery.total", "12")

	p.write(
		"policies/own.rego",
		"package sluice\n\nviolations contains {\"rule\": \"own\", \"message\": \"no\"} if input.target.name == \"raw.other\"\n",
	)
	p.reopen()
	p.run("ok ok ok ok")
	p.runWith(executor.RunOptions{Full: true}, "ok ok ok ok")
	if version := p.describe("delivery.total").Version; version != 5 {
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
			p := newChain(t)
			p.run("ok ok ok ok")
			before := p.files("lake/open/harmonized")
			p.write("numbers.csv", "n\n1\n2\n3\n")
			if c.sql != "" {
				p.edit("n * 2", c.sql)
			} else {
				p.write(
					"policies/own.rego",
					"package sluice\n\nviolations contains {\"rule\": \"own\", \"message\": \"no\"} if {\n"+
						"input.target.zone == \"harmonized\"\n"+c.policy+"\n}\n",
				)
			}
			p.edit("select 1", "select 2")
			steps := p.run("ok " + c.status + " blocked ok")
			wantIn(t, steps[2].Error, "harmonized.doubled", "double")
			if steps[1].Invalid != c.invalid {
				t.Errorf("got %+v, want Invalid to be %t", steps[1], c.invalid)
			}
			p.wantRows("select sum(d.n), max(t.n) from harmonized.doubled d, delivery.total t", "6 6")
			if after := p.files("lake/open/harmonized"); len(before) == 0 || !maps.Equal(before, after) {
				t.Errorf("the table had %d files, and has %d", len(before), len(after))
			}
		})
	}
}

func TestCheckAndDryRunLeaveOnlyDecisions(t *testing.T) {
	p := newChain(t)
	report, err := p.Check(t.Context(), owner, "")
	must(t, err)
	wantStatuses(t, report, "ok ok ok ok")
	if steps := p.runWith(executor.RunOptions{DryRun: true}, "ok ok ok ok"); steps[1].Rows != 2 {
		t.Errorf("a rehearsed step read %d rehearsed rows, want 2", steps[1].Rows)
	}
	page, err := p.Service().Datasets(
		t.Context(),
		owner,
		"",
		search.Filter{"kind": "table"},
		contract.Paging{Limit: 10},
	)
	tables := page.Items
	must(t, err)
	if files := p.files("lake"); len(tables)+len(files) > 0 {
		t.Errorf("left behind: %v and %v", tables, slices.Collect(maps.Keys(files)))
	}
	p.run("ok ok ok ok")
	p.run("unchanged unchanged unchanged unchanged")
	var outcomes []string
	for _, entry := range slices.Backward(p.audit()) {
		if entry.Object == "delivery.total" {
			outcomes = append(outcomes, entry.Outcome)
		}
	}
	if got, want := strings.Join(outcomes, " "), "checked staged rehearsed staged committed unchanged"; got != want {
		t.Errorf("the trail has %s, want %s", got, want)
	}
}

func TestACycleIsNamed(t *testing.T) {
	p := newChain(t)
	p.edit("from raw.numbers", "from delivery.total")
	_, err := p.Run(t.Context(), owner, executor.RunOptions{})
	if err == nil {
		t.Fatal("the cycle ran")
	}
	wantIn(t, err.Error(), "delivery.total needs harmonized.doubled needs delivery.total")
}
