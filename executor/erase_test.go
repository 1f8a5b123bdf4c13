package executor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
)

func TestAShopsReportsAndTheErasureOfACustomer(t *testing.T) {
	p := newShop(t, shopReports)
	p.runAll()
	p.wantRows("from delivery.by_country order by 1", "DE 200; FR 160; IT 100")
	p.wantRows("select genre, revenue from delivery.by_genre order by 1", "folk 230; jazz 230")
	p.wantRows("from delivery.by_agent order by 1", "Agent One 220; Agent Two 240")
	if agent, _ := p.describe(
		"delivery.by_agent",
	).Column(
		"agent",
	); len(agent.Waivers) != 1 ||
		!agent.Has(catalog.Identifier) {
		t.Errorf("the waived column is %+v", agent)
	}
	p.runWith(executor.RunOptions{Full: true}, "ok ok unchanged ok ok ok ok ok ok unchanged ok unchanged")
	p.write(".sluice/lake/protected/raw/customers/data/1-stray.parquet.tmp", "person23@example.org")

	request := contract.ErasureRequest{
		Subject: contract.Subject{Kind: "customer", By: "email", Value: " Person23@example.org"},
		DryRun:  true,
	}
	planned, err := p.Service().Privacy.Erase(t.Context(), owner, request)
	must(t, err)
	wantIn(t, strings.ToLower(p.everything()), "<person23@example.org>", "<7023>")
	request.DryRun = false
	c, err := p.Service().Privacy.Erase(t.Context(), owner, request)
	must(t, err)
	if planned.Status != contract.ErasurePlanned || c.Status != contract.ErasureDone ||
		erased(planned, "raw.lines").Deleted != 4 ||
		erased(c, "raw.lines").Deleted != 4 {
		t.Errorf("planned %+v\ndone %+v", planned, c)
	}
	wantIn(t, fmt.Sprint(c.Unreached), "customers.csv", "invoices1.csv", "lines.csv")
	for _, trace := range []string{"person23@", "<7023>", "<123>", "<223>"} {
		if strings.Contains(strings.ToLower(p.everything()), trace) {
			t.Errorf("%s is still in the lake", trace)
		}
	}
	// The four Italians who are left are too few to show.
	p.wantRows("from delivery.by_country order by 1", "DE 200; FR 160")
	p.wantRows("select country, count(*) from delivery.churn group by 1 order by 1", "DE 10; FR 8")
	if churn := erased(
		c,
		"delivery.churn",
	); churn.Deleted != 1 || churn.Withheld != 4 ||
		erased(c, "harmonized.mails").VersionsDropped != 2 {
		t.Errorf("the certificate is %+v", c)
	}
	versions, err := p.Service().Versions(
		t.Context(),
		owner,
		contract.Ref{Name: "raw.customers"},
		contract.Paging{Limit: 10},
	)
	if must(
		t,
		err,
	); len(versions.Items) != 2 || versions.Items[1].Rows != 22 ||
		p.describe("raw.customers").Counts["id"].Distinct != 22 {
		t.Errorf("the history is %+v", versions.Items)
	}

	p.write("invoices2.csv", "id,customer_id,day\n900,7023,2024-03-01\n901,7001,2024-03-01\n")
	p.runWith(executor.RunOptions{Full: true}, "ok ok ok ok ok ok ok ok ok unchanged ok unchanged")
	p.wantRows(
		"select (select count(*) from raw.customers), (select count(*) from raw.invoices), count(*) from raw.lines",
		"22 45 44",
	)
	if again, err := p.Service().Privacy.Erase(
		t.Context(),
		owner,
		request,
	); err != nil ||
		erased(again, "raw.customers").Deleted != 0 {
		t.Errorf("erasing again gives %+v, %v", again, err)
	}
	p.audit()
}

func TestErasingAnAgentKeepsTheirCustomers(t *testing.T) {
	p := newShop(t, shopReports)
	p.runAll()
	if c := p.erase("agent", "2"); erased(c, "raw.customers").Redacted != 12 || erased(c, "raw.agents").Deleted != 1 {
		t.Errorf("the certificate is %+v", c)
	}
	p.wantRows("select count(*), count(agent_id) from raw.customers", "23 11")
	p.wantRows("from delivery.by_agent", "Agent One 220")
	if strings.Contains(p.everything(), "Agent Two") {
		t.Error("the agent's name is still in the lake")
	}
}

func TestRetainedRowsStayAndGoNoFurther(t *testing.T) {
	p := newShop(t, `
      - {sql: "select count(*) as n from raw.invoices", to: harmonized.marketing, area: protected}
      - {sql: "select count(*) as n from raw.invoices", to: harmonized.books, area: protected}
tables:
  harmonized.books: {on_erase: {retain: tax law}}
  raw.customers: {on_erase: redact}
`)
	p.edit("file: invoices*.csv", "file: invoices*.csv\n    on_erase: {retain: tax law}")
	p.runAll()
	if lines := erased(p.erase("customer", "7001"), "raw.lines"); lines.Retained != 2 || lines.Reason != "tax law" {
		t.Errorf("the lines of a retained invoice: %+v", lines)
	}
	p.runWith(executor.RunOptions{Full: true}, "ok ok unchanged ok ok ok ok")
	p.wantRows("select m.n, b.n from harmonized.marketing m, harmonized.books b", "44 46")
	p.wantRows("select count(*), count(id), count(email), count(churned) from raw.customers", "23 22 22 23")
}

func TestAnErasureSaysWhatItCannotReach(t *testing.T) {
	p := newShop(t, `
      - {sql: "select upper(email) as shout from raw.customers", to: harmonized.log, area: protected, mode: append}
`)
	p.runAll()
	c := p.erase("customer", "7001")
	if wantIn(t, fmt.Sprint(c.Unreached), "harmonized.log", "shout"); c.Status != contract.ErasureIncomplete {
		t.Errorf("the status is %s", c.Status)
	}
	for subject, want := range map[contract.Subject]string{
		{Kind: "customer", Value: "9"}:                "no table has a row",
		{Kind: "custmer", Value: "7002"}:              `did you mean "customer"`,
		{Kind: "customer", By: "phone", Value: "555"}: "no identifier is called",
	} {
		_, err := p.Service().Privacy.Erase(t.Context(), owner, contract.ErasureRequest{Subject: subject})
		wantIn(t, fmt.Sprint(err), want)
	}
	ana, err := p.Principal("ana")
	must(t, err)
	_, err = p.Service().Privacy.Erase(
		t.Context(),
		ana,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "7002"}},
	)
	wantIn(t, fmt.Sprint(err), "ana may not erase")
}

func TestAnInterruptedErasureHidesThePersonAndResumes(t *testing.T) {
	p := newShop(t, "")
	p.runAll()
	p.write("policies/stop.rego", `package sluice
violations contains {"rule": "stop", "message": "here"} if { input.action == "erase"; input.object == "raw.invoices" }`)
	p.reopen()
	_, err := p.Service().Privacy.Erase(
		t.Context(),
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "7005"}},
	)
	wantIn(t, fmt.Sprint(err), "--resume")
	wantIn(t, p.everything(), "<105>")
	p.wantRows("select count(*) from raw.lines where invoice_id % 100 = 5", "0")

	must(t, os.RemoveAll(filepath.Join(p.dir, "policies")))
	p.reopen()
	done, err := p.Service().Privacy.ResumeErasures(t.Context(), owner)
	if must(
		t,
		err,
	); len(done) != 1 || erased(done[0], "raw.customers").Deleted != 1 ||
		erased(done[0], "raw.lines").Deleted != 2 {
		t.Errorf("resuming gives %+v", done)
	}
	if all := p.everything(); strings.Contains(all, "<105>") || strings.Contains(all, "person5@") {
		t.Error("the person is still in the lake")
	}
}

func TestASubjectsExportHasTheirRowsAndNobodyElses(t *testing.T) {
	p := newShop(t, shopReports)
	p.runAll()
	export, err := p.Service().Privacy.ExportSubject(
		t.Context(),
		owner,
		contract.Subject{Kind: "customer", By: "email", Value: "person4@example.org"},
	)
	must(t, err)
	found := map[string]string{}
	for _, table := range export.Tables {
		found[table.Table] = fmt.Sprintf("%s", table.Rows)
	}
	if got := found["raw.customers"]; got != `[{"id": 7004, "email": "person4@example.org", "country": "DE", "churned": false}]` {
		t.Errorf("the customer is %s", got)
	}
	wantIn(t, found["raw.lines"], `"invoice_id": 104`, `"invoice_id": 204`)
	wantIn(t, found["delivery.churn"]+found["harmonized.log"], `"country": "DE"`, "person4@")
	if all := fmt.Sprint(found); strings.Contains(all, "Agent") || strings.Contains(all, "7005") {
		t.Errorf("the export has other people's data: %s", all)
	}
	steward, err := p.Principal("steward")
	must(t, err)
	_, err = p.Service().Privacy.ExportSubject(t.Context(), steward, contract.Subject{Kind: "customer", Value: "7004"})
	wantIn(t, fmt.Sprint(err), "denied by policy")
}
