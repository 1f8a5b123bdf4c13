package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const storeDefinition = `
users:
  steward: {roles: [steward], clearance: [raw]}
sources:
  staff:
    file: staff.csv
    columns: {id: {class: identifier, subject: employee}, name: identifier, salary: sensitive, "*": public}
  customers:
    file: customers.csv
    columns:
      id: {class: identifier, subject: customer}
      email: identifier
      country: quasi
      born: quasi
      income: sensitive
      note: unclassified
      rep_id: {references: staff.id}
      "*": public
  invoices:
    file: invoices*.csv
    columns: {customer_id: {references: customers.id}, "*": public}
  lines:
    file: lines*.csv
    columns: {invoice_id: {references: invoices.id}, track_id: {references: tracks.id}, "*": public}
  tracks: {file: tracks.csv}
pipelines:
  main:
    steps:
      - {from: staff, to: raw.staff, area: protected}
      - {from: customers, to: raw.customers, area: protected}
      - {from: invoices, to: raw.invoices, area: protected}
      - {from: lines, to: raw.lines, area: protected}
      - {from: tracks, to: raw.tracks}
`

// newStore returns a music store with some more steps. It has not run yet.
//
// Its 120 customers are spread so evenly over 3 countries, 2 channels and 2 reps that no cell of those is small. Each
// has an invoice in each of the first three months of 2024, with two lines. With loners, there are two more customers
// in Malta, whose invoice is from April.
func newStore(t *testing.T, loners bool, steps ...string) *projecttest.Project {
	t.Helper()
	p := projecttest.New(t, storeDefinition+strings.Join(steps, ""))
	customers := "id,email,country,born,income,note,rep_id,channel\n"
	invoices := "id,customer_id,day,total\n"
	lines := "invoice_id,track_id,price\n"
	addInvoice := func(customer, month int) {
		id := 10*customer + month
		invoices += fmt.Sprintf("%d,%d,2024-%02d-15,%d\n", id, customer, month, 10+customer%7+month)
		lines += fmt.Sprintf("%d,%d,1\n%[1]d,%[3]d,2\n", id, 1+customer%4, 1+(customer+month)%4)
	}
	for i := 1; i <= 120; i++ {
		customers += fmt.Sprintf("%d,c%[1]d@example.org,%s,%d-06-01,%d,text,%d,%s\n",
			i, []string{"DE", "FR", "IT"}[i%3], 1960+i%4*10, 1000+i, 1+i/3%2, []string{"web", "shop"}[i/6%2])
		for month := 1; month <= 3; month++ {
			addInvoice(i, month)
		}
	}
	for i := 121; loners && i <= 122; i++ {
		customers += fmt.Sprintf("%d,c%[1]d@example.org,MT,1999-06-01,500,text,1,web\n", i)
		addInvoice(i, 4)
	}
	p.WriteFile("staff.csv", "id,name,salary,title\n1,Rep One,100,junior\n2,Rep Two,200,senior\n")
	p.WriteFile("tracks.csv", "id,genre\n1,jazz\n2,folk\n3,jazz\n4,rock\n")
	p.WriteFile("customers.csv", customers)
	p.WriteFile("invoices.csv", invoices)
	p.WriteFile("lines.csv", lines)
	return p
}

// step returns an entry of a pipeline that writes delivery.NAME. Each of more is a key with its value.
func step(name, sql string, more ...string) string {
	quoted, _ := json.Marshal(sql) // a text always encodes
	entries := append([]string{"name: " + name, "to: delivery." + name, "sql: " + string(quoted)}, more...)
	return "      - {" + strings.Join(entries, ", ") + "}\n"
}

const k5 = "anonymize: {k: 5}"

// run runs a project, and returns the steps' reports by name.
func run(p *projecttest.Project) map[string]executor.StepReport {
	p.T.Helper()
	report, err := p.Run(p.T.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(p.T, err)
	return byName(report)
}

// check is like run, but only checks the project.
func check(p *projecttest.Project) map[string]executor.StepReport {
	p.T.Helper()
	report, err := p.Check(p.T.Context(), projecttest.Owner, "")
	projecttest.Must(p.T, err)
	return byName(report)
}

func byName(report executor.Report) map[string]executor.StepReport {
	steps := map[string]executor.StepReport{}
	for _, s := range report.Steps {
		steps[s.Name] = s
	}
	return steps
}

// outcome sums up how a step has ended, for a failure's message or to look for a text in.
func outcome(s executor.StepReport) string {
	text := string(s.Status) + " " + s.Error
	for _, v := range s.Violations {
		text += "\n" + v.Rule + ": " + v.Message
	}
	return text
}
