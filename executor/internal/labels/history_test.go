package labels_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

// wantSensitiveCloses labels a column as sensitive, and checks which tables that closes.
func wantSensitiveCloses(p *projecttest.Project, column, want string) contract.Relabelled {
	p.T.Helper()
	result, err := p.Service().Labels.Reclassify(
		p.T.Context(),
		projecttest.Owner,
		contract.Reclassification{Column: column, Class: catalog.Sensitive},
	)
	projecttest.Must(p.T, err)
	var closed []string
	for _, c := range result.Closed {
		closed = append(closed, c.Table)
	}
	if got := strings.Join(closed, " "); got != want {
		p.T.Errorf("closed: %s, want %s", got, want)
	}
	return result
}

func TestAStricterLabelFollowsFormerInputsAndColumns(t *testing.T) {
	p := projecttest.NewCustomers(
		t,
		projecttest.LoadCustomers+`      - {sql: "select plan from raw.crm", to: harmonized.plans}`,
	)
	p.MustSave("select upper(plan) as p from harmonized.plans", "explorative.plans")
	p.Edit("select plan from raw.crm", "select 1 as n")
	p.MustRun()
	projecttest.WantContains(
		t,
		fmt.Sprint(wantSensitiveCloses(p, "raw.crm.plan", "explorative.plans harmonized.plans").Closed),
		"query --save",
	)
}

func TestAColumnIsLabelledAfterItsSourceHasLostIt(t *testing.T) {
	p := projecttest.NewCustomers(t, projecttest.LoadCustomers)
	p.MustSave("select plan from raw.crm", "explorative.plans")
	p.WriteFile("crm1.csv", "id,name\n1,Ann\n")
	p.MustRun()
	wantSensitiveCloses(p, "explorative.plans.plan", "")
	if plan, _ := p.Describe("explorative.plans").Column("plan"); !plan.Has(catalog.Sensitive) {
		t.Errorf("the column is %+v", plan)
	}
}
