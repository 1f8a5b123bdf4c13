package executor_test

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
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

func TestOutputsCommitTogetherOrNotAtAll(t *testing.T) {
	p := newProject(t, numbers+`
      - {from: nums, to: raw.nums}
      - name: split
        sql: select n from raw.nums
        outputs:
          - {to: harmonized.small, sql: from input where n < 10}
          - {to: harmonized.rest, sql: select n from input anti join harmonized.small using (n), expectations: [{check: n < 100}]}
`)
	p.write("nums.csv", "n\n1\n20\n")
	if step := p.run("ok ok ok")[2]; step.Type != "harmonization" || !slices.Contains(step.Operations, "join") {
		t.Errorf("the step is %+v", step)
	}
	p.write("nums.csv", "n\n2\n200\n")
	p.run("ok blocked failed")
	p.wantRows("from harmonized.small, harmonized.rest", "1 20")
	if files := p.files("lake/open/harmonized/small/data"); len(files) != 1 {
		t.Errorf("%d files are left", len(files))
	}
}

func TestSeveralStepsWriteOneTable(t *testing.T) {
	p := newProject(t, `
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
	p.write("east1.csv", "n\n1\n")
	p.write("west1.csv", "n\n1\n")
	main := executor.RunOptions{Pipeline: "main"}
	p.runWith(executor.RunOptions{DryRun: true}, "ok ok ok ok")
	p.runWith(main, "ok ok ok ok")
	p.runWith(main, "unchanged unchanged unchanged unchanged")
	p.write("west2.csv", "n\n4\n")
	p.runWith(main, "unchanged ok ok ok")
	p.wantRows("from harmonized.log order by n", "it's 2; it's 6; b 20; b 60")
}

func TestACommandInheritsEveryClassAndIsRetried(t *testing.T) {
	p := newProject(t, `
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
	p.write("nums.csv", "n,secret\n1,hush\n")
	p.write("flaky.sh", `test -z "$SLUICE_KEY_FILE" && test -e tried || { touch tried; exit 1; }; cat <&3 >&4; cat`)
	wantIn(t, fmt.Sprint(p.run("ok ok denied blocked")[2].Violations), "SLUICE_ALLOW_COMMANDS")
	t.Setenv("SLUICE_ALLOW_COMMANDS", "1")
	p.reopen()
	wantIn(t, fmt.Sprint(p.run("ok ok ok ok")[2].Notes), "2 attempts")
	p.wantRows("from harmonized.first, harmonized.second", "1 hush 1")
	if !p.describe("harmonized.second").Columns[0].Has(catalog.Sensitive) {
		t.Error("an output has lost a class")
	}
	p.edit("retries: 1", "format: parquet")
	p.run("unchanged unchanged ok ok")
	p.write("flaky.sh", "cat >&2; exit 3")
	if failure := p.run("unchanged unchanged failed blocked")[2].Error; strings.Contains(failure, "hush") ||
		!strings.Contains(failure, "exit status 3") {
		t.Errorf("the error is %s", failure)
	}
	p.write("flaky.sh", "echo hush")
	wantIn(
		t,
		p.runWith(executor.RunOptions{Full: true, Resume: true}, "unchanged unchanged failed blocked")[2].Error,
		"is not a Parquet file",
	)
}

func TestAScientistSavesAndPromotes(t *testing.T) {
	p := newProject(
		t,
		"users: {kim: {roles: [data_scientist], clearance: [raw, explorative]}}"+numbers+"      - {from: nums, to: raw.nums, area: protected}\n",
	)
	p.write("nums.csv", "n\n1\n")
	p.run("ok")
	kim, err := p.Principal("kim")
	must(t, err)
	for _, c := range [][3]string{
		{"from raw.nums", "distilled.mine", "denied"}, {"from raw.nums", "explorative.mine", "ok"}, {"from explorative.mine", "distilled.mine", "ok"},
	} {
		report, err := p.Save(t.Context(), kim, c[0], c[1], false)
		must(t, err)
		wantStatuses(t, report, c[2])
	}
	if _, err := p.Save(
		t.Context(),
		kim,
		"select 1",
		"raw.nums",
		false,
	); err == nil ||
		!p.describe("distilled.mine").Sealed {
		t.Errorf("saving over a step's table gives %v", err)
	}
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
	p := newShop(t, vaultSteps)
	p.runAll()
	customers, err := os.ReadFile(filepath.Join(p.dir, "customers.csv"))
	must(t, err)
	p.write("customers.csv", strings.Replace(string(customers), "person1@example.org,DE", "person1@example.org,FR", 1))
	p.runAll()
	const counts = `select (select count(*) from harmonized.hub_customer), (select count(*) from harmonized.sat_contact), (select count(*) from harmonized.sat_place),
		(select count(*) from harmonized.pit_customer), (select count(*) from harmonized.link_billing), count(*) from harmonized.sat_invoice`
	p.wantRows(counts, "23 23 24 24 46 46")
	p.wantRows("from delivery.invoices order by 1", "DE 18; FR 18; IT 10")
	p.wantRows(
		"select count(*) from harmonized.pit_customer where contact_load_ts < place_load_ts and place_load_ts = as_of",
		"1",
	)

	hash := uuid.MustParse(lineage.HashKeyOf("7001"))
	wantIn(t, p.everything(), string(hash[:]))
	if c := p.erase(
		"customer",
		"7001",
	); c.Status != contract.ErasureDone ||
		strings.Contains(p.everything(), string(hash[:])) {
		t.Errorf("the certificate is %+v", c)
	}
	p.wantRows(counts, "22 22 22 22 44 44")
}
