package step_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

func TestOutputsCommitTogetherOrNotAtAll(t *testing.T) {
	p := projecttest.New(t, projecttest.Numbers+`
      - {from: nums, to: raw.nums}
      - name: split
        sql: select n from raw.nums
        outputs:
          - {to: harmonized.small, sql: from input where n < 10}
          - {to: harmonized.rest, sql: select n from input anti join harmonized.small using (n), expectations: [{check: n < 100}]}
`)
	p.WriteFile("nums.csv", "n\n1\n20\n")
	if step := p.WantRun("ok ok ok")[2]; step.Type != "harmonization" || !slices.Contains(step.Operations, "join") {
		t.Errorf("the step is %+v", step)
	}
	p.WriteFile("nums.csv", "n\n2\n200\n")
	p.WantRun("ok blocked failed")
	p.WantRows("from harmonized.small, harmonized.rest", "1 20")
	if files := p.StateFiles("lake/open/harmonized/small/data"); len(files) != 1 {
		t.Errorf("%d files are left", len(files))
	}
}

func TestSeveralStepsWriteOneTable(t *testing.T) {
	p := projecttest.New(t, `
sources:
  east: {file: east*.csv}
  west: {file: west*.csv}
templates:
  tagged:
    parameters: [tag]
    defaults: {factor: 1}
    steps:
      - {name: "tag ${tag}", sql: "select ${tag:text} as tag, ${factor} * sum(n) as n from raw.sales", to: harmonized.log, mode: append}
pipelines:
  loads:
    steps:
      - {from: east, to: raw.sales, mode: append}
      - {from: west, to: raw.sales, mode: append}
  main:
    include: loads
    steps:
      - {use: tagged, with: {tag: "it's"}}
      - {use: tagged, with: {tag: b, factor: 10}}
`)
	p.WriteFile("east1.csv", "n\n1\n")
	p.WriteFile("west1.csv", "n\n1\n")
	main := executor.RunOptions{Pipeline: "main"}
	p.WantRunWith(executor.RunOptions{DryRun: true}, "ok ok ok ok")
	p.WantRunWith(main, "ok ok ok ok")
	p.WantRunWith(main, "unchanged unchanged unchanged unchanged")
	p.WriteFile("west2.csv", "n\n4\n")
	p.WantRunWith(main, "unchanged ok ok ok")
	p.WantRows("from harmonized.log order by n", "it's 2; it's 6; b 20; b 60")
}

func TestACommandInheritsEveryClassAndIsRetried(t *testing.T) {
	p := projecttest.New(t, `
sources:
  nums: {file: nums.csv, columns: {n: public, secret: sensitive}}
pipelines:
  main:
    steps:
      - {from: nums, to: raw.nums, area: protected}
      - {sql: select n from raw.nums, to: raw.plain}
      - command: [sh, flaky.sh]
        inputs: [raw.nums, raw.plain]
        retries: 1
        retry_delay: 1s
        area: protected
        outputs:
          - {to: harmonized.first, columns: {n: integer, secret: string}}
          - {to: harmonized.second, columns: {n: double}}
`)
	p.WriteFile("nums.csv", "n,secret\n1,hush\n")
	p.WriteFile("flaky.sh", `test -z "$SLUICE_KEY_FILE" && test -e tried || { touch tried; exit 1; }; cat <&3 >&4; cat`)
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok denied blocked")[2].Violations), "SLUICE_ALLOW_COMMANDS")
	t.Setenv("SLUICE_ALLOW_COMMANDS", "1")
	p.Reopen()
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok ok ok")[2].Notes), "2 attempts")
	p.WantRows("from harmonized.first, harmonized.second", "1 hush 1")
	if !p.Describe("harmonized.second").Columns[0].Has(catalog.Sensitive) {
		t.Error("an output has lost a class")
	}
	p.Edit("retries: 1", "format: parquet")
	p.WantRun("unchanged unchanged ok ok")
	p.WriteFile("flaky.sh", "cat >&2; exit 3")
	failure := p.WantRun("unchanged unchanged failed blocked")[2].Error
	if strings.Contains(failure, "hush") || !strings.Contains(failure, "exit status 3") {
		t.Errorf("the error is %s", failure)
	}
	p.WriteFile("flaky.sh", "echo hush")
	projecttest.WantContains(
		t,
		p.WantRunWith(executor.RunOptions{Full: true, Resume: true}, "unchanged unchanged failed blocked")[2].Error,
		"is not a Parquet file",
	)
}

const vaultSteps = `
      - area: protected
        vault:
          from: raw.customers
          zone: harmonized
          hubs: {customer: id}
          satellites: {contact: {of: customer, columns: [email]}, place: {of: customer, columns: [country]}}
          pits: {customer: [contact, place]}
      - area: protected
        vault:
          from: raw.invoices
          zone: harmonized
          hubs: {customer: customer_id, invoice: id}
          links: {billing: [customer, invoice]}
          satellites: {invoice: {of: invoice, columns: [day]}}
      - sql: select customer_hk, country from harmonized.link_billing join harmonized.sat_place_current using (customer_hk)
        to: delivery.invoices
        anonymize: {max_suppression: 0.3, aggregate: {by: [country], measures: {n: count(*)}}}
`

func TestAVaultKeepsHistoryAndItsSubjects(t *testing.T) {
	p := projecttest.NewShop(t, vaultSteps)
	p.MustRun()
	customers, err := os.ReadFile(filepath.Join(p.Dir, "customers.csv"))
	projecttest.Must(t, err)
	p.WriteFile(
		"customers.csv",
		strings.Replace(string(customers), "person1@example.org,DE", "person1@example.org,FR", 1),
	)
	p.MustRun()
	const counts = `select (select count(*) from harmonized.hub_customer), (select count(*) from harmonized.sat_contact), (select count(*) from harmonized.sat_place),
		(select count(*) from harmonized.pit_customer), (select count(*) from harmonized.link_billing), count(*) from harmonized.sat_invoice`
	p.WantRows(counts, "23 23 24 24 46 46")
	p.WantRows("from delivery.invoices order by 1", "DE 18; FR 18; IT 10")
	p.WantRows(
		"select count(*) from harmonized.pit_customer where contact_load_ts < place_load_ts and place_load_ts = as_of",
		"1",
	)

	hash := uuid.MustParse(lineage.HashKeyOf("7001"))
	projecttest.WantContains(t, p.DecodedFiles(), string(hash[:]))
	c := p.Erase("customer", "7001")
	if c.Status != contract.ErasureDone || strings.Contains(p.DecodedFiles(), string(hash[:])) {
		t.Errorf("the certificate is %+v", c)
	}
	p.WantRows(counts, "22 22 22 22 44 44")
}
