package executor_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

const labelled = `
users:
  ana: {roles: [business_user]}
  steward: {roles: [steward]}
sources:
  crm:
    file: crm.csv
    columns: {id: {class: identifier, subject: customer}, town: quasi, plan: public, spend: public}
pipelines:
  main:
    steps:
      - {from: crm, to: raw.crm, area: protected}
      - {sql: "select id, town, upper(plan) as plan, spend from raw.crm", to: harmonized.crm, area: protected}
      - {name: plans, sql: "select plan from harmonized.crm", to: delivery.plans}
      - {sql: "select count(*) as n from delivery.plans where plan = 'GOLD'", to: delivery.gold}
      - {sql: "select id, town, plan from harmonized.crm", to: delivery.rows, anonymize: {}}
      - {sql: "select id, plan, spend from harmonized.crm", to: delivery.totals, anonymize: {aggregate: {by: [plan], measures: {n: count(*)}}}}
      - {sql: "select spend from harmonized.crm", to: delivery.spend}
`

func newLabelled(t *testing.T) *project {
	p, rows := newProject(t, labelled), "id,town,plan,spend\n"
	for i := range 20 {
		rows += fmt.Sprintf("%d,Ulm,%s,3\n", i, []string{"gold", "basic"}[i%2])
	}
	p.write("crm.csv", rows)
	p.runAll()
	return p
}

// closedToAna lists the delivery tables that she cannot read.
func (p *project) closedToAna() (closed string) {
	who, err := p.Principal("ana")
	must(p.t, err)
	for _, name := range []string{"gold", "plans", "rows", "spend", "totals"} {
		if err := p.Query(p.t.Context(), who, "from delivery."+name, new(rows)); fault.KindOf(err) == fault.Denied {
			closed += name + " "
		}
	}
	return closed
}

func TestAStricterLabelClosesWhatNowBreaksThePolicy(t *testing.T) {
	p := newLabelled(t)
	result, err := p.Service().Labels.Reclassify(
		t.Context(),
		owner,
		contract.Reclassification{Column: "raw.crm.plan", Class: catalog.Quasi},
	)
	must(t, err)
	if got := p.closedToAna(); got != "gold plans rows " || len(result.Closed) != 3 ||
		result.Marks[0].Column != "source.crm.plan" {
		t.Fatalf("closed: %s; %+v", got, result)
	}
	wantIn(t, fmt.Sprint(result.Closed), "add to the step: anonymize:", "measured without plan", "mend the step plans")
	if plan, _ := p.describe("harmonized.crm").Column("plan"); !plan.Has(catalog.Quasi) {
		t.Errorf("the derived column is %+v", plan)
	}
	// The label outlasts a reload; a release is measured again, and a mended step reopens its table.
	p.run("ok ok denied blocked ok ok ok")
	p.edit("to: delivery.plans}", "to: delivery.plans, area: protected}")
	p.edit(`select count(*) as n from delivery.plans where plan = 'GOLD'`, "select 1 as n")
	p.runAll()
	if got := p.closedToAna(); got != "plans " || len(p.files("lake/open/delivery/plans")) > 0 ||
		len(p.files("lake/open/delivery/gold/data")) != 1 {
		t.Errorf("closed: %s", got)
	}
}

func TestAStricterClassInTheDefinitionClosesTablesToo(t *testing.T) {
	p := newLabelled(t)
	p.edit("spend: public", "spend: sensitive")
	report, err := p.Run(t.Context(), owner, executor.RunOptions{})
	must(t, err)
	if wantIn(t, fmt.Sprint(report.Notes), "delivery.spend is closed"); p.closedToAna() != "spend " {
		t.Errorf("closed: %s", p.closedToAna())
	}
}

func TestATableClosesWhenItsWaiverNoLongerHolds(t *testing.T) {
	p := newLabelled(t)
	p.edit(
		`select spend from harmonized.crm", to: delivery.spend`,
		`select town from harmonized.crm", to: delivery.spend,
         waivers: [{rule: anonymize-required, columns: [town], reason: one town, approved_by: steward, expires: 2020-01-01}]`,
	)
	steps := p.run("unchanged unchanged unchanged unchanged unchanged unchanged denied")
	wantIn(t, fmt.Sprint(steps[6].Violations), "it expired on 2020-01-01")
	p.edit("2020-01-01", "2999-01-01")
	p.runAll()
	if p.maintain(); p.closedToAna() != "" {
		t.Fatal("a table is closed under a valid waiver")
	}
	p.edit("steward: {roles: [steward]}", "steward: {roles: [engineer]}")
	if wantIn(t, fmt.Sprint(p.maintain().Closed), "no user with the role steward"); p.closedToAna() != "spend " {
		t.Errorf("closed: %s", p.closedToAna())
	}
}

func (p *project) reclassify(column string, class catalog.Class) contract.Relabelled {
	p.t.Helper()
	result, err := p.Service().Labels.Reclassify(
		p.t.Context(),
		owner,
		contract.Reclassification{Column: column, Class: class},
	)
	must(p.t, err)
	return result
}

func (p *project) wantClasses(table, column, want string) {
	p.t.Helper()
	if c, _ := p.describe(table).Column(column); fmt.Sprint(c.Classes) != want {
		p.t.Errorf("%s.%s is %v, want %s", table, column, c.Classes, want)
	}
}

func TestTakingALabelBackUndoesWhatItDid(t *testing.T) {
	p := newLabelled(t)
	p.edit("to: raw.crm, area: protected", "to: raw.crm, area: protected, mode: append")
	p.edit("to: delivery.spend}", `to: delivery.spend}
      - {sql: "select plan || town as mix, plan from raw.crm", to: harmonized.log, area: protected, mode: append}`)
	p.runAll()
	p.reclassify("raw.crm.spend", catalog.Sensitive)
	p.reclassify("raw.crm.plan", catalog.Quasi)
	for _, id := range []string{"77", "78"} {
		p.write("crm.csv", "id,town,plan,spend\n"+id+",Ulm,gold,3\n")
		_, err := p.Run(t.Context(), owner, executor.RunOptions{})
		must(t, err)
	}
	p.wantClasses("harmonized.log", "plan", "[quasi]")

	result := p.reclassify("raw.crm.plan", "none")
	if got := fmt.Sprint(result.Reopened); got != "[delivery.gold delivery.plans]" || p.closedToAna() != "spend " {
		t.Errorf("reopened: %s; closed: %s", got, p.closedToAna())
	}
	p.wantClasses("raw.crm", "plan", "[public]")
	p.wantClasses("harmonized.log", "plan", "[public]")
	// These have the class for another reason.
	p.wantClasses("harmonized.log", "mix", "[quasi]")
	p.wantClasses("raw.crm", "spend", "[sensitive]")

	p.reclassify("raw.crm.spend", catalog.Quasi)
	p.wantClasses("raw.crm", "spend", "[quasi]")
	p.reclassify("source.crm.spend", "none")
	p.edit("select spend from harmonized.crm", "select spend, plan from raw.crm at (version => 2)")
	p.runAll()
	p.wantRows("select count(*) from raw.crm", "22")
	if verified, err := p.Verify(t.Context(), owner); err != nil || len(verified.Findings) > 0 {
		t.Errorf("%v: %+v", err, verified.Findings)
	}
}

func TestTakingALabelBackReopensAReleaseAndKeepsDeclaredClasses(t *testing.T) {
	p := newLabelled(t)
	p.edit(
		`select spend from harmonized.crm", to: delivery.spend`,
		`select town from delivery.rows", to: delivery.towns, mode: append`,
	)
	p.runAll()
	p.reclassify("raw.crm.plan", catalog.Quasi)
	p.reclassify("raw.crm.town", catalog.Quasi)
	p.reclassify("raw.crm.town", "none")
	p.wantClasses("raw.crm", "town", "[quasi]")
	reopened := p.reclassify("raw.crm.plan", "none").Reopened
	if got := fmt.Sprint(
		reopened,
	); got != "[delivery.gold delivery.plans delivery.rows delivery.towns]" ||
		p.closedToAna() != "" {
		t.Errorf("reopened: %s; closed: %s", got, p.closedToAna())
	}
	p.wantClasses("delivery.towns", "town", "[anonymized]")
}

func TestATableStaysClosedIfItsOtherCauseCanNoLongerBeTraced(t *testing.T) {
	p := newLabelled(t)
	p.edit("select spend from harmonized.crm", "select spend, plan from harmonized.crm")
	p.runAll()
	p.edit("spend: public", "spend: sensitive")
	p.reclassify("raw.crm.plan", catalog.Quasi)
	p.maintain()
	p.edit("upper(plan) as plan, spend", "upper(plan) as plan")
	_, err := p.Run(t.Context(), owner, executor.RunOptions{})
	must(t, err)
	p.reclassify("raw.crm.plan", "none")
	wantIn(t, p.closedToAna(), "spend")
	p.wantClasses("delivery.spend", "spend", "[sensitive]")
}

func TestTakingALabelBackLeavesAClassThatWasThereBefore(t *testing.T) {
	p := newLabelled(t)
	p.edit("to: raw.crm, area: protected", "to: raw.crm, area: protected, mode: append")
	p.edit("town: quasi", "town: public")
	p.runAll()
	p.reclassify("raw.crm.town", catalog.Quasi)
	p.reclassify("raw.crm.town", "none")
	p.wantClasses("raw.crm", "town", "[quasi]")
}

func TestLabelsOnOneTableAreTakenBackOneByOne(t *testing.T) {
	p := newLabelled(t)
	p.edit(`"select spend from harmonized.crm"`, `"select spend + 1 as a, spend + 2 as b from harmonized.crm"`)
	p.runAll()
	p.reclassify("delivery.spend.a", catalog.Sensitive)
	p.edit("spend + 1 as a, spend + 2 as b", "spend + 2 as b")
	p.runAll()
	p.reclassify("delivery.spend.b", catalog.Sensitive)
	p.reclassify("delivery.spend.b", "none")
	p.wantClasses("delivery.spend", "b", "[public]")
	if closed := p.closedToAna(); closed != "" {
		t.Errorf("closed: %s", closed)
	}
}

func TestATableReopensThoughOnlyAnOldVersionHadTheLabel(t *testing.T) {
	p := newLabelled(t)
	p.edit(`"select spend from harmonized.crm"`, `"select 1 as n"`)
	p.runAll()
	p.reclassify("raw.crm.spend", catalog.Sensitive)
	wantIn(t, p.closedToAna(), "spend")
	wantIn(t, fmt.Sprint(p.reclassify("raw.crm.spend", "none").Reopened), "delivery.spend")
}
