package executor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

func drop(p *projecttest.Project, table string) error {
	_, err := p.Service().Lifecycle.Drop(p.T.Context(), projecttest.Owner, table)
	return err
}

func describe(p *projecttest.Project, table string) contract.Description {
	p.T.Helper()
	d, err := p.Service().Describe(p.T.Context(), projecttest.Owner, contract.Ref{Name: table})
	projecttest.Must(p.T, err)
	return d
}

func runNotes(p *projecttest.Project) string {
	p.T.Helper()
	report, err := p.Run(p.T.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(p.T, err)
	if report.Status != executor.OK {
		p.T.Fatalf("the run is %+v", report)
	}
	return fmt.Sprint(report.Notes)
}

// upstreamOf lists the datasets that lead to one in today's lineage.
func upstreamOf(p *projecttest.Project, table string) string {
	p.T.Helper()
	graph, err := lineage.Explore(
		p.T.Context(),
		p.Service().Store,
		catalog.DatasetKey(table),
		lineage.Options{Direction: "upstream"},
	)
	projecttest.Must(p.T, err)
	var names []string
	for _, n := range graph.Nodes {
		names = append(names, n.ID)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

const (
	namesStep = "      - {sql: 'select plan, list(name) as names from raw.crm group by 1', to: harmonized.names, area: protected}\n"
	viewStep  = "      - {sql: from harmonized.names, to: distilled.names, area: protected, mode: view}\n"
)

func TestATableWhoseStepIsGoneIsFlaggedAndCanBeDropped(t *testing.T) {
	p := projecttest.NewCustomers(t, projecttest.LoadCustomers+namesStep+viewStep)
	p.MustSave("select 1 as n", "explorative.mine")
	projecttest.WantError(t, drop(p, "raw.crm"), "the step main/harmonized.names")
	p.Edit(namesStep+viewStep, "")
	projecttest.WantContains(t, runNotes(p), "orphaned", ": distilled.names, harmonized.names;")
	if !describe(p, "harmonized.names").Orphaned || describe(p, "raw.crm").Orphaned {
		t.Error("the wrong tables are flagged")
	}
	if c := p.Erase("customer", "1"); c.Status == contract.ErasureDone {
		t.Errorf("the orphan still has the person, and the certificate is %+v", c)
	}

	projecttest.WantError(t, drop(p, "harmonized.names"), "the view distilled.names")
	_, err := p.Service().Lifecycle.Drop(
		t.Context(),
		policy.Principal{Name: "ana", Roles: []string{"business_user"}},
		"distilled.names",
	)
	projecttest.WantError(t, err, "ana may not drop table")
	projecttest.Must(t, drop(p, "distilled.names"))
	projecttest.Must(t, drop(p, "Harmonized.Names"))

	projecttest.WantError(t, drop(p, "harmonized.names"), "was dropped")
	if files := p.StateFiles("lake/protected/harmonized"); len(files) > 0 {
		t.Errorf("%d of its files are left", len(files))
	}
	if notes := runNotes(p); notes != "[]" {
		t.Errorf("the notes are %s", notes)
	}
	if got := upstreamOf(p, "distilled.names"); got != "distilled.names harmonized.names raw.crm source.crm" {
		t.Errorf("its lineage is %s", got)
	}
	projecttest.WantContains(t, fmt.Sprint(p.AuditTrail()), "drop_table")
	if c := p.Erase("customer", "2"); c.Status != contract.ErasureDone {
		t.Errorf("the certificate is %+v", c)
	}
	p.WantVerified()
	p.MustBackUp()
}

func TestADroppedTableIsWrittenAfresh(t *testing.T) {
	const copyStep = "      - {sql: from raw.nums, stream: true, to: harmonized.nums}\n"
	p := projecttest.New(t, projecttest.Numbers+
		"      - {from: nums, to: raw.nums, mode: append, expectations: [{check: n > 0, action: quarantine}]}\n"+copyStep)
	p.WriteFile("nums1.csv", "n\n1\n-1\n")
	p.MustRun()
	p.Edit(copyStep, "#copy\n")
	projecttest.Must(t, drop(p, "raw.nums"))
	p.Edit("#copy\n", copyStep)
	p.WriteFile("nums1.csv", "n\n2\n-2\n")
	p.WantRun("ok ok ok")
	p.WantRows("from raw.nums union all from harmonized.nums union all select n from raw.nums_quarantine", "2; 2; -2")
	if version := p.Describe("raw.nums").Version; version != 2 {
		t.Errorf("it has the version %d", version)
	}
	p.WantVerified()
}

func TestALabelReachesWhatWasMadeOfADroppedTable(t *testing.T) {
	const copyStep = "      - {sql: select plan from raw.crm, to: harmonized.plans}\n"
	p := projecttest.NewCustomers(t, projecttest.LoadCustomers+copyStep)
	p.MustSave("from harmonized.plans", "explorative.plans")
	p.Edit(copyStep, "")
	projecttest.Must(t, drop(p, "harmonized.plans"))
	p.Edit("name: identifier,", "name: identifier, plan: sensitive,")
	runNotes(p)
	if len(p.Describe("explorative.plans").Closed) == 0 {
		t.Error("the copy is still open")
	}
}

func TestALabelReachesACopyWhenItsDroppedTablesNameIsUsedAgain(t *testing.T) {
	p := projecttest.NewCustomers(
		t,
		projecttest.LoadCustomers+"      - {sql: select plan from raw.crm, to: harmonized.plans}\n",
	)
	p.MustSave("from harmonized.plans", "explorative.plans")
	projecttest.Must(t, drop(p, "harmonized.plans"))
	p.Edit("select plan from raw.crm", "select 1 as n")
	p.MustRun()
	p.Edit("name: identifier,", "name: identifier, plan: sensitive,")
	runNotes(p)
	if len(p.Describe("explorative.plans").Closed) == 0 {
		t.Error("the copy is still open")
	}
}

func TestTheTableThatSaysWhoseOtherRowsAreIsNotDropped(t *testing.T) {
	p := projecttest.New(t, `
sources:
  invoices: {file: invoices.csv, columns: {id: public, customer: {class: identifier, subject: customer}}}
  lines: {file: lines.csv, columns: {invoice: {references: invoices.id}, item: sensitive}}
pipelines:
  main:
    steps:
      - {from: invoices, to: raw.invoices, area: protected}
      - {from: lines, to: raw.lines, area: protected}
`)
	p.WriteFile("invoices.csv", "id,customer\n10,1\n")
	p.WriteFile("lines.csv", "invoice,item\n10,insulin\n")
	p.MustRun()
	projecttest.WantError(t, drop(p, "raw.invoices"), "says whose the rows of raw.lines are")
	p.Edit("to: raw.invoices", "to: raw.bills")
	p.MustRun()
	projecttest.Must(t, drop(p, "raw.invoices"))
	p.Erase("customer", "1")
	p.WantRows("select count(*) from raw.lines", "0")
}
