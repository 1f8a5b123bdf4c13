package executor_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

func newCustomers(t *testing.T, steps string) *project {
	p := newProject(t, `
sources:
  crm:
    file: crm*.csv
    columns: {id: {class: identifier, subject: customer}, name: identifier, "*": public}
pipelines:
  main:
    steps:
`+steps)
	p.write("crm1.csv", "id,name,plan,seen\n1,Ann,gold,1\n2,Bob,basic,1\n")
	p.runAll()
	return p
}

const loadCustomers = "      - {from: crm, to: raw.crm, area: protected}\n"

func (p *project) save(sql, table string) {
	p.t.Helper()
	report, err := p.Save(p.t.Context(), owner, sql, table, false)
	must(p.t, err)
	wantStatuses(p.t, report, "ok")
}

func (p *project) wantClosedBy(column, want string) contract.Relabelled {
	p.t.Helper()
	result, err := p.Service().Labels.Reclassify(
		p.t.Context(),
		owner,
		contract.Reclassification{Column: column, Class: catalog.Sensitive},
	)
	must(p.t, err)
	var closed []string
	for _, c := range result.Closed {
		closed = append(closed, c.Table)
	}
	if got := strings.Join(closed, " "); got != want {
		p.t.Errorf("closed: %s, want %s", got, want)
	}
	return result
}

func TestErasureReachesVersionsFromAFormerInput(t *testing.T) {
	p := newCustomers(
		t,
		loadCustomers+`      - {sql: "select upper(name) as n from raw.crm", to: harmonized.names, area: protected}`,
	)
	p.edit("upper(name) as n from raw.crm", "1 as n")
	p.runAll()
	wantIn(t, p.everything(), "ANN")
	if c := p.erase("customer", "1"); strings.Contains(p.everything(), "ANN") {
		t.Errorf("an old version still has the name: %+v", c)
	}
}

func TestASavedQueryWithoutAKeyCanBeMendedAsAdvised(t *testing.T) {
	p := newCustomers(t, loadCustomers)
	p.save("select upper(name) as n from raw.crm", "explorative.names")
	wantIn(t, fmt.Sprint(p.erase("customer", "1").Unreached), "save a query over it that has the subject's key")
	p.save("select id, upper(name) as n from raw.crm", "explorative.names")
	if c := p.erase("customer", "1"); c.Status != contract.ErasureDone || strings.Contains(p.everything(), "ANN") {
		t.Errorf("the certificate is %+v", c)
	}
}

func TestAStricterLabelFollowsFormerInputsAndColumns(t *testing.T) {
	p := newCustomers(t, loadCustomers+`      - {sql: "select plan from raw.crm", to: harmonized.plans}`)
	p.save("select upper(plan) as p from harmonized.plans", "explorative.plans")
	p.edit("select plan from raw.crm", "select 1 as n")
	p.runAll()
	wantIn(t, fmt.Sprint(p.wantClosedBy("raw.crm.plan", "explorative.plans harmonized.plans").Closed), "query --save")
}

func TestAColumnIsLabelledAfterItsSourceHasLostIt(t *testing.T) {
	p := newCustomers(t, loadCustomers)
	p.save("select plan from raw.crm", "explorative.plans")
	p.write("crm1.csv", "id,name\n1,Ann\n")
	p.runAll()
	p.wantClosedBy("explorative.plans.plan", "")
	if plan, _ := p.describe("explorative.plans").Column("plan"); !plan.Has(catalog.Sensitive) {
		t.Errorf("the column is %+v", plan)
	}
}

func TestAReleaseIsNotRestored(t *testing.T) {
	p := newLabelled(t)
	_, err := p.Restore(t.Context(), owner, "delivery.rows", 1)
	if wantIn(t, fmt.Sprint(err), "is a release"); p.describe("delivery.rows").Release == nil {
		t.Error("the release has lost its report")
	}
}
