package executor_test

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

// payroll has so much noise that two draws are never alike.
const payroll = `
policy: {privacy_budget: {employee: {epsilon: 0.3, per: 30d}}}
tables: {}
sources:
  staff: {file: staff.csv, columns: {id: {class: identifier, subject: employee}, salary: sensitive}}
pipelines:
  main:
    steps:
      - {from: staff, to: raw.staff, area: protected}
      - {sql: "from raw.staff", to: harmonized.staff, area: protected}
      - sql: select sum(salary) as pay from harmonized.staff
        to: delivery.pay
        anonymize: {epsilon: 0.1, bounds: {pay: [-1000000000, 1000000000]}}
`

func newPayroll(t *testing.T) *projecttest.Project {
	t.Helper()
	p := projecttest.New(t, payroll)
	p.WriteFile("staff.csv", "id,salary\n1,100\n2,200\n3,300\n")
	return p
}

func hire(p *projecttest.Project) {
	staff := p.ReadFile("staff.csv")
	p.WriteFile("staff.csv", fmt.Sprintf("%s%d,100\n", staff, strings.Count(staff, "\n")))
}

func budgetOf(p *projecttest.Project) contract.Budget {
	p.T.Helper()
	page, err := p.Service().Budgets(p.T.Context(), projecttest.Owner)
	projecttest.Must(p.T, err)
	return page.Items[0]
}

// wantLedger checks the versions of the ledger's entries.
func wantLedger(p *projecttest.Project, want string) {
	p.T.Helper()
	var versions []int64
	for _, entry := range budgetOf(p).Spending {
		versions = append(versions, entry.Version)
	}
	if got := fmt.Sprint(versions); got != want {
		p.T.Fatalf("the ledger has the versions %s, want %s", got, want)
	}
}

func TestAReleasePastTheBudgetIsDeniedUntilItsPeriodIsOver(t *testing.T) {
	p := newPayroll(t)
	for range 3 {
		hire(p)
		p.WantRun("ok ok ok")
	}
	last := p.QueryText("from delivery.pay")
	p.WantRun("unchanged unchanged unchanged")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	hire(p)
	denied := p.WantRun("ok ok denied")[2]
	wantRulesOf(t, denied.Violations, "privacy-budget")
	projecttest.WantContains(t, denied.Violations[0].Message, "employee to 0.4", "0.3 per 30d")
	p.WantRows("from delivery.pay", last)
	wantLedger(p, "[1 2 3]")

	p.Edit("per: 30d", "per: 1s")
	time.Sleep(time.Second)
	p.MustRun()
	if budget := budgetOf(p); budget.LifetimeEpsilon != 0.4 || budget.LifetimeDelta != 0 {
		t.Errorf("the budget is %+v", budget)
	}
}

func TestAMisspeltKindOfSubjectGetsNoBudget(t *testing.T) {
	p := newPayroll(t)
	p.Edit("{employee: {epsilon", "{employees: {epsilon")
	projecttest.WantContains(t, p.WantRun("ok ok denied")[2].Violations[0].Message, "no budget for employee")
}

func TestUnchangedInputsKeepTheirNoise(t *testing.T) {
	p := newPayroll(t)
	p.MustRun()
	first := p.QueryText("from delivery.pay")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	p.WantRows("from delivery.pay", first)
	for _, edit := range [][2]string{
		{"policy: {", "policy: {min_k: 6, "},
		{"from harmonized.staff\n", "from harmonized.staff order by pay\n"},
		{"to: delivery.pay\n", "to: delivery.pay\n        expectations: [{name: known, check: pay is not null}]\n"},
	} {
		p.Edit(edit[0], edit[1])
		p.MustRun()
		p.WantRows("from delivery.pay", first)
	}
	p.Edit("to: delivery.pay\n", "to: delivery.wages\n")
	p.Edit("tables: {}", "tables: {delivery.wages: {renamed_from: delivery.pay}}")
	p.MustRun()
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	p.WantRows("from delivery.wages", first)
	wantLedger(p, "[1]")
	renamed := p.Copy(t)
	renamed.Edit("subject: employee", "subject: worker")
	renamed.MustRun()
	renamed.WantRows("from delivery.wages", first)
	renamed.WantVerified()

	// Another epsilon is another question. Going back to the first gives its old answer.
	p.Edit("epsilon: 0.1", "epsilon: 0.2")
	p.MustRun()
	p.Edit("epsilon: 0.2", "epsilon: 0.1")
	p.MustRun()
	p.WantRows("from delivery.wages", first)
	if spent := budgetOf(p).SpentEpsilon; spent != 0.3 {
		t.Errorf("%v is spent", spent)
	}
	p.WantVerified()
}

func TestAFailedStepHasPaidForItsNoiseAndGetsTheSameAgain(t *testing.T) {
	p := newPayroll(t)
	p.Edit(
		"to: delivery.pay\n",
		"to: delivery.pay\n        expectations: [{name: exact, check: pay = 600, action: fail}]\n",
	)
	p.WantRun("ok ok failed")
	p.WantRun("unchanged unchanged failed")
	wantLedger(p, "[0]")
	p.Edit("pay = 600", "pay is not null")
	p.MustRun()
	wantLedger(p, "[1]")
}

func TestACheckAndADryRunCountWhatEarlierStepsWouldSpend(t *testing.T) {
	p := newPayroll(t)
	p.WriteFile("sluice.yaml", p.ReadFile("sluice.yaml")+
		`      - {sql: "select count(*) as n from raw.staff", to: delivery.heads, anonymize: {epsilon: 0.25}}`)
	p.Reopen()
	checked, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, checked, "ok ok ok denied")
	p.WantRunWith(executor.RunOptions{DryRun: true}, "ok ok ok denied")
	wantLedger(p, "[]")
	p.WantRun("ok ok ok denied")
}

func TestAnErasurePaysForTheReportThatItRebuilds(t *testing.T) {
	for name, tables := range map[string]string{
		"deleted":  "tables: {}",
		"retained": "tables: {raw.staff: {on_erase: {retain: tax}}, harmonized.staff: {on_erase: {retain: tax}}}",
	} {
		t.Run(name, func(t *testing.T) {
			p := newPayroll(t)
			p.Edit("tables: {}", tables)
			p.MustRun()
			for _, id := range []string{"1", "2"} {
				before := p.QueryText("from delivery.pay")
				projecttest.WantContains(t, fmt.Sprint(p.Erase("employee", id).Reports), "takes epsilon 0.1")
				if p.QueryText("from delivery.pay") == before {
					t.Errorf("the report still counts employee %s", id)
				}
			}
			last := p.QueryText("from delivery.pay")
			p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
			projecttest.WantContains(t, fmt.Sprint(p.Erase("employee", "3").Tables), "not rebuilt", "privacy-budget")
			p.WantRows("from delivery.pay", last)
			wantLedger(p, "[1 2 3]")
			p.WantVerified()
		})
	}
}

func TestADropRefundsNothing(t *testing.T) {
	p := newPayroll(t)
	p.MustRun()
	_, err := p.Service().Lifecycle.Drop(t.Context(), projecttest.Owner, "delivery.pay")
	projecttest.Must(t, err)
	kept, err := p.Service().Store.List(t.Context(), catalog.Range{Kind: "noisy_cells"})
	if err != nil || len(kept) > 0 {
		t.Errorf("the catalog keeps %d draws: %v", len(kept), err)
	}
	p.MustRun()
	wantLedger(p, "[1 2]")
}

func TestTwoServersCannotSpendTheSameRemainder(t *testing.T) {
	p := newPayroll(t)
	more := ""
	for i := range 4 {
		const pipeline = "  p%d: {steps: [{sql: \"select count(*) as n from raw.staff\", to: delivery.n%[1]d, " +
			"anonymize: {epsilon: 0.1}}]}\n"
		more += fmt.Sprintf(pipeline, i)
	}
	p.MustRun()
	p.WriteFile("sluice.yaml", p.ReadFile("sluice.yaml")+more)
	p.Reopen()
	var runs sync.WaitGroup
	for i := range 8 {
		server := p.OpenAnother()
		runs.Go(func() {
			_, _ = server.Run(t.Context(), projecttest.Owner, executor.RunOptions{Pipeline: fmt.Sprint("p", i%4)})
		})
	}
	runs.Wait()
	wantLedger(p, "[1 1 1]")
	if private := len(p.WantVerified().Releases); private != 3 {
		t.Errorf("%d reports are released on a budget for 3", private)
	}
}

func TestNoFailureLeavesNoiseUnpaidOrPaysTwice(t *testing.T) {
	base := newPayroll(t)
	base.WantRunWith(executor.RunOptions{Select: []string{"+harmonized.staff"}}, "ok ok")
	counter := &projecttest.Faults{Fail: func(int, string) error { return nil }}
	run := func(p *projecttest.Project, faults *projecttest.Faults) {
		_, _ = p.Intercept(faults.Files, faults.Catalog).Run(p.T.Context(), projecttest.Owner, executor.RunOptions{})
	}
	run(base.Copy(t), counter)
	for _, number := range samplePoints(counter.Points, 12, "create", "sync", "commit", "committed") {
		t.Run(fmt.Sprint(number, "_", counter.Points[number]), func(t *testing.T) {
			p := base.Copy(t)
			// As after a kill, nothing happens from that point on, and so nothing is cleaned up.
			run(p, &projecttest.Faults{Fail: func(at int, _ string) error {
				if at < number {
					return nil
				}
				return syscall.EIO
			}})
			if files := p.StateFiles("lake/open"); len(files) > 0 && len(budgetOf(p).Spending) == 0 {
				t.Errorf("%d files are in the open area, and nothing is spent", len(files))
			}
			p.MustRun()
			wantLedger(p, "[1]")
		})
	}
}

func TestVerifyFindsThatTheLedgerHasLostAnEntry(t *testing.T) {
	p := newPayroll(t)
	p.MustRun()
	lost := catalog.Key{Kind: "privacy_spending", ID: "employee " + budgetOf(p).Spending[0].Draw}
	projecttest.Must(t, p.Service().Store.Commit(t.Context(), catalog.Change{Delete: []catalog.Key{lost}}))
	v, err := p.Verify(t.Context(), projecttest.Owner)
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(v.Findings), "has no entry for the noise", "lacks 1 of its entries")
}

func TestAMergeThatRunsAgainGivesNoNewNoise(t *testing.T) {
	p := newPayroll(t)
	p.Edit("to: harmonized.staff,", "to: harmonized.staff, mode: merge, key: id,")
	p.MustRun()
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	wantLedger(p, "[1]")
	hire(p)
	p.MustRun()
	wantLedger(p, "[1 3]")
}

func TestRowsThatARetentionNoLongerLeavesOutAreNewData(t *testing.T) {
	p := newPayroll(t)
	p.Edit("from raw.staff\"", "select *, date '2020-01-01' + 36500 * (id > 1)::int as seen from raw.staff\"")
	p.Edit("tables: {}", "tables: {harmonized.staff: {retention: {keep: 30d, column: seen}}}")
	p.MustRun()
	p.Edit("keep: 30d", "keep: 90y")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	p.WantRows("select count(*) from harmonized.staff", "3")
	wantLedger(p, "[1 2]")
}

func TestAReportThatRetainsKeepsItsNoiseUntilItStopsRetaining(t *testing.T) {
	p := newPayroll(t)
	const retain = ": {on_erase: {retain: tax}}"
	p.Edit("tables: {}", "tables: {raw.staff"+retain+", harmonized.staff"+retain+", delivery.pay"+retain+"}")
	p.MustRun()
	p.Erase("employee", "1")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	wantLedger(p, "[1]")
	p.Edit(", delivery.pay"+retain, "")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	wantLedger(p, "[1 3]")
}

func TestEachKindOfSubjectHasALedgerOfItsOwn(t *testing.T) {
	p := projecttest.New(t, `
sources:
  s: {file: s.csv, one_row_per_person: true, columns: {x: sensitive}}
  keyed: {file: s.csv, columns: {x: {class: identifier, subject: person}}}
pipelines:
  main:
    steps:
      - {from: s, to: raw.s, area: protected}
      - {from: keyed, to: raw.keyed, area: protected}
      - {sql: "select count(*) as n from raw.s", to: delivery.a, anonymize: {epsilon: 2}}
      - {sql: "select count(*) as n from raw.keyed", to: delivery.b, anonymize: {epsilon: 2}}
      - {sql: "select count(*) as n from raw.s where _person % 2 = 0", to: delivery.c, anonymize: {epsilon: 1}}
`)
	p.WriteFile("s.csv", "x\n1\n2\n")
	sampled := p.WantRun("ok ok ok ok denied")[4]
	projecttest.WantContains(t, sampled.Violations[0].Message, "_person, which is a row's position")
}
