package labels_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

// closedToAna lists the delivery tables that the business user ana may not read.
func closedToAna(p *projecttest.Project) (closed string) {
	who, err := p.Principal("ana")
	projecttest.Must(p.T, err)
	for _, name := range []string{"gold", "plans", "rows", "spend", "totals"} {
		err := p.Query(p.T.Context(), who, "from delivery."+name, new(projecttest.Rows))
		if fault.KindOf(err) == fault.Denied {
			closed += name + " "
		}
	}
	return closed
}

func TestAStricterLabelClosesWhatNowBreaksThePolicy(t *testing.T) {
	p := projecttest.NewLabelled(t)
	result, err := p.Service().Labels.Reclassify(
		t.Context(),
		projecttest.Owner,
		contract.Reclassification{Column: "raw.crm.plan", Class: catalog.Quasi},
	)
	projecttest.Must(t, err)
	if got := closedToAna(p); got != "gold plans rows " || len(result.Closed) != 3 ||
		result.Marks[0].Column != "source.crm.plan" {
		t.Fatalf("closed: %s; %+v", got, result)
	}
	projecttest.WantContains(
		t,
		fmt.Sprint(result.Closed),
		"add to the step: anonymize:",
		"measured without plan",
		"mend the step plans",
	)
	if plan, _ := p.Describe("harmonized.crm").Column("plan"); !plan.Has(catalog.Quasi) {
		t.Errorf("the derived column is %+v", plan)
	}
	// The label outlasts a reload; a release is measured again, and a mended step reopens its table.
	p.WantRun("ok ok denied blocked ok ok ok")
	p.Edit("to: delivery.plans}", "to: delivery.plans, area: protected}")
	p.Edit(`select count(*) as n from delivery.plans where plan = 'GOLD'`, "select 1 as n")
	p.MustRun()
	if got := closedToAna(p); got != "plans " || len(p.StateFiles("lake/open/delivery/plans")) > 0 ||
		len(p.StateFiles("lake/open/delivery/gold/data")) != 1 {
		t.Errorf("closed: %s", got)
	}
}

func TestAStricterClassInTheDefinitionClosesTablesToo(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit("spend: public", "spend: sensitive")
	report, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(report.Notes), "delivery.spend is closed")
	if closedToAna(p) != "spend " {
		t.Errorf("closed: %s", closedToAna(p))
	}
}

func TestATableClosesWhenItsWaiverNoLongerHolds(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit(
		`select spend from harmonized.crm", to: delivery.spend`,
		`select town from harmonized.crm", to: delivery.spend,
         waivers: [{rule: anonymize-required, columns: [town], reason: one town, approved_by: steward, expires: 2020-01-01}]`,
	)
	steps := p.WantRun("unchanged unchanged unchanged unchanged unchanged unchanged denied")
	projecttest.WantContains(t, fmt.Sprint(steps[6].Violations), "it expired on 2020-01-01")
	p.Edit("2020-01-01", "2999-01-01")
	p.MustRun()
	p.Maintain()
	if closedToAna(p) != "" {
		t.Fatal("a table is closed under a valid waiver")
	}
	p.Edit("steward: {roles: [steward]}", "steward: {roles: [engineer]}")
	projecttest.WantContains(t, fmt.Sprint(p.Maintain().Closed), "no user with the role steward")
	if closedToAna(p) != "spend " {
		t.Errorf("closed: %s", closedToAna(p))
	}
}

func reclassify(p *projecttest.Project, column string, class catalog.Class) contract.Relabelled {
	p.T.Helper()
	result, err := p.Service().Labels.Reclassify(
		p.T.Context(),
		projecttest.Owner,
		contract.Reclassification{Column: column, Class: class},
	)
	projecttest.Must(p.T, err)
	return result
}

func wantClasses(p *projecttest.Project, table, column, want string) {
	p.T.Helper()
	if c, _ := p.Describe(table).Column(column); fmt.Sprint(c.Classes) != want {
		p.T.Errorf("%s.%s is %v, want %s", table, column, c.Classes, want)
	}
}

func TestTakingALabelBackUndoesWhatItDid(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit("to: raw.crm, area: protected", "to: raw.crm, area: protected, mode: append")
	p.Edit("to: delivery.spend}", `to: delivery.spend}
      - {sql: "select plan || town as mix, plan from raw.crm", to: harmonized.log, area: protected, mode: append}`)
	p.MustRun()
	reclassify(p, "raw.crm.spend", catalog.Sensitive)
	reclassify(p, "raw.crm.plan", catalog.Quasi)
	for _, id := range []string{"77", "78"} {
		p.WriteFile("crm.csv", "id,town,plan,spend\n"+id+",Ulm,gold,3\n")
		_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
		projecttest.Must(t, err)
	}
	wantClasses(p, "harmonized.log", "plan", "[quasi]")

	result := reclassify(p, "raw.crm.plan", "none")
	if got := fmt.Sprint(result.Reopened); got != "[delivery.gold delivery.plans]" || closedToAna(p) != "spend " {
		t.Errorf("reopened: %s; closed: %s", got, closedToAna(p))
	}
	wantClasses(p, "raw.crm", "plan", "[public]")
	wantClasses(p, "harmonized.log", "plan", "[public]")
	// These have the class for another reason.
	wantClasses(p, "harmonized.log", "mix", "[quasi]")
	wantClasses(p, "raw.crm", "spend", "[sensitive]")

	reclassify(p, "raw.crm.spend", catalog.Quasi)
	wantClasses(p, "raw.crm", "spend", "[quasi]")
	reclassify(p, "source.crm.spend", "none")
	p.Edit("select spend from harmonized.crm", "select spend, plan from raw.crm at (version => 2)")
	p.MustRun()
	p.WantRows("select count(*) from raw.crm", "22")
	if verified, err := p.Verify(t.Context(), projecttest.Owner); err != nil || len(verified.Findings) > 0 {
		t.Errorf("%v: %+v", err, verified.Findings)
	}
}

func TestTakingALabelBackReopensAReleaseAndKeepsDeclaredClasses(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit(
		`select spend from harmonized.crm", to: delivery.spend`,
		`select town from delivery.rows", to: delivery.towns, mode: append`,
	)
	p.MustRun()
	reclassify(p, "raw.crm.plan", catalog.Quasi)
	reclassify(p, "raw.crm.town", catalog.Quasi)
	reclassify(p, "raw.crm.town", "none")
	wantClasses(p, "raw.crm", "town", "[quasi]")
	reopened := reclassify(p, "raw.crm.plan", "none").Reopened
	got := fmt.Sprint(reopened)
	if got != "[delivery.gold delivery.plans delivery.rows delivery.towns]" || closedToAna(p) != "" {
		t.Errorf("reopened: %s; closed: %s", got, closedToAna(p))
	}
	wantClasses(p, "delivery.towns", "town", "[anonymized]")
}

func TestATableStaysClosedIfItsOtherCauseCanNoLongerBeTraced(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit("select spend from harmonized.crm", "select spend, plan from harmonized.crm")
	p.MustRun()
	p.Edit("spend: public", "spend: sensitive")
	reclassify(p, "raw.crm.plan", catalog.Quasi)
	p.Maintain()
	p.Edit("upper(plan) as plan, spend", "upper(plan) as plan")
	_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(t, err)
	reclassify(p, "raw.crm.plan", "none")
	projecttest.WantContains(t, closedToAna(p), "spend")
	wantClasses(p, "delivery.spend", "spend", "[sensitive]")
}

func TestTakingALabelBackLeavesAClassThatWasThereBefore(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit("to: raw.crm, area: protected", "to: raw.crm, area: protected, mode: append")
	p.Edit("town: quasi", "town: public")
	p.MustRun()
	reclassify(p, "raw.crm.town", catalog.Quasi)
	reclassify(p, "raw.crm.town", "none")
	wantClasses(p, "raw.crm", "town", "[quasi]")
}

func TestLabelsOnOneTableAreTakenBackOneByOne(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit(`"select spend from harmonized.crm"`, `"select spend + 1 as a, spend + 2 as b from harmonized.crm"`)
	p.MustRun()
	reclassify(p, "delivery.spend.a", catalog.Sensitive)
	p.Edit("spend + 1 as a, spend + 2 as b", "spend + 2 as b")
	p.MustRun()
	reclassify(p, "delivery.spend.b", catalog.Sensitive)
	reclassify(p, "delivery.spend.b", "none")
	wantClasses(p, "delivery.spend", "b", "[public]")
	if closed := closedToAna(p); closed != "" {
		t.Errorf("closed: %s", closed)
	}
}

func TestATableReopensThoughOnlyAnOldVersionHadTheLabel(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit(`"select spend from harmonized.crm"`, `"select 1 as n"`)
	p.MustRun()
	reclassify(p, "raw.crm.spend", catalog.Sensitive)
	projecttest.WantContains(t, closedToAna(p), "spend")
	projecttest.WantContains(t, fmt.Sprint(reclassify(p, "raw.crm.spend", "none").Reopened), "delivery.spend")
}
