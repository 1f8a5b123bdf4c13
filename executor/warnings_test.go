package executor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/audit"
)

const (
	unmeasuredTotals = `      - {sql: "select plan, sum(spend) as spend from raw.people group by 1", to: delivery.out}
`
	uniqueSpending = `      - {sql: "select id, zip, spend from raw.people", to: delivery.out, anonymize: {}}
`
)

// newSpenders returns a project of 20 people in two zip codes, who each spend another amount. It has not run yet.
func newSpenders(t *testing.T, steps string) *projecttest.Project {
	t.Helper()
	p := projecttest.New(t, "policy: {enforce: []}\nusers: {sam: {roles: [steward]}}"+projecttest.People+steps)
	rows := []string{"id,zip,age,born,illness,plan,spend"}
	for i := range 20 {
		rows = append(rows, fmt.Sprintf("%d,1011%d,40,1980-01-01,flu,gold,%d", i+1, i%2, 100+i))
	}
	p.WriteFile("people.csv", strings.Join(rows, "\n"))
	return p
}

// wantRulesOf checks the rules of some violations or warnings, given in order with spaces between them.
func wantRulesOf(t *testing.T, found []catalog.Violation, want string) {
	t.Helper()
	var got []string
	for _, v := range found {
		got = append(got, v.Rule)
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %+v; want the rules %q", found, want)
	}
}

func TestWarningShowsInEveryKindOfRunAndInTheAuditTrail(t *testing.T) {
	p := newSpenders(t, unmeasuredTotals+`      - {sql: "from delivery.out", to: delivery.copy}`)
	checked, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	for _, steps := range [][]executor.StepReport{
		checked.Steps,
		p.WantRunWith(executor.RunOptions{DryRun: true}, "ok ok ok"),
		p.WantRun("ok ok ok"),
		p.WantRun("unchanged unchanged unchanged"),
	} {
		wantRulesOf(t, steps[0].Warnings, "")
		wantRulesOf(t, steps[1].Warnings, "unmeasured")
		wantRulesOf(t, steps[2].Warnings, "")
		projecttest.WantContains(t, steps[1].Warnings[0].Message, "delivery.out", "raw.people", "Fix: ")
	}
	trail := p.AuditTrail()
	commit := slices.IndexFunc(trail, func(e catalog.AuditEntry) bool {
		return e.Object == "delivery.out" && e.Outcome == audit.Committed
	})
	wantRulesOf(t, trail[commit].Warnings, "unmeasured")
}

func TestOpenLoadOfPeoplesValuesIsUnmeasured(t *testing.T) {
	p := projecttest.New(t, `
sources: {visits: {file: visits.csv, one_row_per_person: true, columns: {"*": public}}}
pipelines:
  main:
    steps:
      - from: visits
        to: raw.visits
        waivers:
          - {rule: anonymize-required, columns: [_person], reason: test, approved_by: sam, expires: 2999-01-01}
          - {rule: identifier, columns: [_person], reason: test, approved_by: sam, expires: 2999-01-01}
users: {sam: {roles: [steward]}}
`)
	p.WriteFile("visits.csv", "minutes\n5\n7\n")
	load := p.WantRun("ok")[0]
	wantRulesOf(t, load.Warnings, "unmeasured")
	projecttest.WantContains(t, load.Warnings[0].Message, "people's rows in visits")
}

func TestEnforcedWarningDeniesUntilItIsWaived(t *testing.T) {
	p := newSpenders(t, unmeasuredTotals)
	p.Edit("enforce: []", "enforce: [unmeasured]")
	denied := p.WantRun("ok denied")[1]
	wantRulesOf(t, denied.Violations, "unmeasured")
	wantRulesOf(t, denied.Warnings, "")

	p.Edit("to: delivery.out", "to: delivery.out, "+
		"waivers: [{rule: unmeasured, reason: one plan, approved_by: sam, expires: 2999-01-01}]")
	wantRulesOf(t, p.WantRun("unchanged ok")[1].Warnings, "")
	explanation, err := p.Service().Reviewer.Explain(t.Context(), projecttest.Owner, "delivery.out")
	projecttest.Must(t, err)
	wantRulesOf(t, explanation.Waived, "unmeasured")
}

func TestUnchangedStepKeepsTheWarningsOfItsMeasurement(t *testing.T) {
	for _, mode := range []string{"overwrite", "append"} {
		p := newSpenders(t, strings.Replace(uniqueSpending, "to:", "mode: "+mode+", to:", 1))
		written := p.WantRun("ok ok")[1].Warnings
		wantRulesOf(t, written, "uniqueness")
		projecttest.WantContains(t, written[0].Message, "zip, spend single out 100% of the rows", "drop spend")

		repeated := p.WantRun("unchanged unchanged")[1].Warnings
		wantRulesOf(t, repeated, "uniqueness")
		if repeated[0].Message != written[0].Message {
			t.Errorf("%s: the warning has become %q", mode, repeated[0].Message)
		}
	}
}

func TestMaxUniqueSetsWhereUniquenessWarns(t *testing.T) {
	p := newSpenders(t, uniqueSpending)
	p.Edit("enforce: []", "enforce: [uniqueness]")
	wantRulesOf(t, p.WantRun("ok denied")[1].Violations, "uniqueness")
	p.Edit("[uniqueness]", "[uniqueness], max_unique: 1")
	wantRulesOf(t, p.WantRun("ok ok")[1].Warnings, "")
}

func TestErasureNamesTheTablesThatAnEnforcedWarningKeepsFromBeingRebuilt(t *testing.T) {
	p := newSpenders(t, unmeasuredTotals+strings.Replace(uniqueSpending, "delivery.out", "delivery.rows", 1))
	p.MustRun()
	p.Edit("enforce: []", "enforce: [unmeasured, uniqueness]")
	reasons := map[string]string{}
	for _, table := range p.Erase("person", "1").Tables {
		reasons[table.Table] = table.Reason
	}
	projecttest.WantContains(t, reasons["delivery.out"], "not rebuilt", "unmeasured")
	projecttest.WantContains(t, reasons["delivery.rows"], "not rebuilt", "uniqueness")
	p.WantRows("select count(*) from raw.people", "19")
	p.WantRows("select spend from delivery.out", "2190")

	p.Edit("enforce: [unmeasured, uniqueness]", "enforce: []")
	p.MustRun()
	p.WantRows("select spend from delivery.out", "2090")
	p.WantRows("select count(*), min(spend) from delivery.rows", "19 101")
}

func TestEnforcedWarningStaysOnRowsThatWereAppendedBefore(t *testing.T) {
	p := newSpenders(t, strings.Replace(uniqueSpending, "to:", "mode: append, to:", 1))
	p.MustRun()
	p.Edit("enforce: []", "enforce: [uniqueness]")
	wantRulesOf(t, p.WantRun("ok unchanged")[1].Warnings, "uniqueness")
}

func TestStricterLabelClosesAWarnedTableOnlyIfTheWarningIsEnforced(t *testing.T) {
	for enforce, closedBy := range map[string]string{"[]": "", "[unmeasured]": "unmeasured"} {
		p := newSpenders(t, unmeasuredTotals)
		p.MustRun()
		p.Edit("enforce: []", "enforce: "+enforce)
		p.Edit("age: {class: quasi", "age: {class: identifier")
		_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
		projecttest.Must(t, err)
		wantRulesOf(t, p.Describe("delivery.out").Closed, closedBy)
	}
}
