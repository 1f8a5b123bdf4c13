package executor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const zonedDefinition = `
zones:
  - {name: raw, from: [sources], readers: [everyone], protected: false}
  - {name: mart, from: [raw], readers: [everyone]}
users: {kim: {roles: [data_scientist]}}
sources: {nums: {file: nums.csv, columns: {n: public}}}
pipelines:
  main:
    steps:
      - {from: nums, to: raw.nums}
      - {sql: "from raw.nums", to: mart.nums, mode: view}
`

func newZoned(t *testing.T) *projecttest.Project {
	p := projecttest.New(t, zonedDefinition)
	p.WriteFile("nums.csv", "n\n1\n")
	return p
}

func TestEveryWayIntoAProtectedZoneEndsInItsProtectedArea(t *testing.T) {
	p := newZoned(t)
	p.Edit("protected: false", "protected: true")
	p.WantRun("ok denied")
	p.MustSave("select 1 as n", "raw.saved")
	ingest := func(table string, area catalog.Area, statuses string) {
		ingestion := executor.Ingestion{File: "nums.csv", To: table, Area: area}
		report, err := p.Ingest(t.Context(), projecttest.Owner, ingestion, executor.RunOptions{})
		projecttest.Must(t, err)
		projecttest.WantStatuses(t, report, statuses)
	}
	ingest("raw.ingested", "", "ok")
	ingest("raw.refused", catalog.Open, "denied")
	for _, table := range []string{"raw.nums", "raw.saved", "raw.ingested"} {
		if area := p.Describe(table).Area; area != catalog.Protected {
			t.Errorf("%s is %s", table, area)
		}
	}
	p.Edit("to: raw.nums}", "to: raw.nums, area: open}")
	if rule := p.WantRun("denied blocked")[0].Violations[0].Rule; rule != "protected-zone" {
		t.Errorf("the step is denied by %s", rule)
	}
}

func TestATableThatIsLeftOpenInAProtectedZoneCountsAsProtected(t *testing.T) {
	p := newZoned(t)
	p.MustRun()
	p.MustSave("select 1 as n", "raw.saved")
	p.Edit("protected: false", "protected: true")
	wantQuery(p, "kim", "from raw.nums", "lies in the protected zone raw")
	wantQuery(p, "kim", "from mart.nums", "clearance")
	_, err := p.Service().LoadTable(t.Context(), projecttest.Owner, "raw.nums")
	projecttest.WantError(t, err, "protected-zone")
	grant(p, "kim", "raw.nums", "counting")
	wantQuery(p, "kim", "from raw.nums", "")

	p.WantRun("ok denied")
	if len(p.Describe("raw.saved").Closed) == 0 || p.Describe("raw.nums").Area != catalog.Protected {
		t.Error("the run has not closed the one table and moved the other")
	}
	verified, err := p.Verify(t.Context(), projecttest.Owner)
	projecttest.Must(t, err)
	if len(verified.Findings) != 1 || verified.Findings[0].Object != "raw.saved" {
		t.Errorf("verify finds %+v", verified.Findings)
	}
	p.MustSave("from raw.saved", "raw.saved")
	p.WantVerified()
}

func TestAStepThatBreaksItsZonesGranularityIsWarnedOf(t *testing.T) {
	for step, warning := range map[string]string{
		`{sql: "select sum(n) as total from raw.nums", to: raw.x}`:                             "sums up several rows in total",
		`{sql: "select n, count(*) + 1 as c from raw.nums group by 1", to: harmonized.x}`:      "sums up several rows in c",
		`{sql: "from raw.nums union all select max(n) from raw.nums", to: raw.x}`:              "sums up several rows in n",
		`{sql: "from raw.nums where n > 0", to: distilled.x}`:                                  "only copies raw rows",
		`{sql: "select distinct n from raw.nums", to: harmonized.x}`:                           "",
		`{sql: "select n, any_value(n) as m from raw.nums group by 1", to: harmonized.x}`:      "",
		`{sql: "from raw.nums where n >= (select avg(n) from raw.nums)", to: harmonized.x}`:    "",
		`{sql: "select n, sum(n) over (order by n) as sofar from raw.nums", to: harmonized.x}`: "",
		`{sql: "select n * 2 as enriched from raw.nums", to: distilled.x}`:                     "",
		`{sql: "select sum(n) as total from raw.nums", to: distilled.x}`:                       "",
	} {
		p := projecttest.New(t, projecttest.Numbers+"      - {from: nums, to: raw.nums}\n      - "+step)
		p.WriteFile("nums.csv", "n\n1\n")
		var got string
		for _, w := range p.WantRun("ok ok")[1].Warnings {
			got += w.Rule + ": " + w.Message
		}
		if !strings.Contains(got, warning) || (warning == "") != (got == "") {
			t.Errorf("%s has the warning %q, want %q", step, got, warning)
		}
		if warning != "" {
			p.Edit("sources:", "policy: {enforce: [granularity]}\nsources:")
			p.WantRun("ok denied")
		}
	}
}

func TestASavedCopyOfATableThatIsLeftOpenIsProtected(t *testing.T) {
	p := newZoned(t)
	p.Edit("readers: [everyone]}\nusers", "readers: [everyone], writers: [everyone]}\nusers")
	p.MustRun()
	p.Edit("protected: false", "protected: true")
	grant(p, "kim", "raw.nums", "counting")
	report, err := p.Save(t.Context(), user(p, "kim"), "from raw.nums", "mart.mine", false)
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok")
	if d := p.Describe("mart.mine"); d.Area != catalog.Protected || !slices.Contains(d.MadeFrom, "raw.nums") {
		t.Errorf("the copy is %s, and made from %s", d.Area, d.MadeFrom)
	}
}
