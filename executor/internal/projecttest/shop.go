package projecttest

import (
	"fmt"
	"testing"
)

const shopDefinition = `
users:
  steward: {roles: [steward], clearance: [raw]}
  ana: {roles: [business_user]}
sources:
  agents:
    file: agents.csv
    columns: {id: {class: identifier, subject: agent}, name: identifier}
  customers:
    file: customers.csv
    columns:
      id: {class: identifier, subject: customer}
      email: identifier
      country: quasi
      agent_id: {references: agents.id}
      "*": public
  invoices:
    file: invoices*.csv
    columns: {customer_id: {references: customers.id}, "*": public}
  lines:
    file: lines.csv
    columns: {invoice_id: {references: invoices.id}, track_id: {references: tracks.id}, "*": public}
  tracks: {file: tracks.csv}
pipelines:
  main:
    steps:
      - {from: agents, to: raw.agents, area: protected}
      - {from: customers, to: raw.customers, area: protected}
      - {from: invoices, to: raw.invoices, area: protected, mode: append}
      - {from: lines, to: raw.lines, area: protected}
      - {from: tracks, to: raw.tracks}
`

// NewShop returns a project with five loads, and then the given steps. It has not run yet.
// The shop has 23 customers, each with two invoices of one line. DE has 10 of them, FR 8 and IT 5.
func NewShop(t *testing.T, steps string) *Project {
	t.Helper()
	p := New(t, shopDefinition+steps)
	customers, invoices, lines := "id,email,country,agent_id,churned\n", [2]string{}, "invoice_id,track_id,price\n"
	for i := 1; i <= 23; i++ {
		country := "IT"
		if i <= 10 {
			country = "DE"
		} else if i <= 18 {
			country = "FR"
		}
		customers += fmt.Sprintf("%d,person%d@example.org,%s,%d,%t\n", 7000+i, i, country, 1+i%2, i%3 == 0)
		for n := range invoices {
			invoices[n] += fmt.Sprintf("%d,%d,2024-0%d-15\n", 100*(n+1)+i, 7000+i, n+1)
			lines += fmt.Sprintf("%d,%d,%d\n", 100*(n+1)+i, 1+n, 10)
		}
	}
	p.WriteFile("agents.csv", "id,name\n1,Agent One\n2,Agent Two\n")
	p.WriteFile("tracks.csv", "id,genre\n1,jazz\n2,folk\n")
	p.WriteFile("customers.csv", customers)
	p.WriteFile("lines.csv", lines)
	for n, rows := range invoices {
		p.WriteFile(fmt.Sprintf("invoices%d.csv", n), "id,customer_id,day\n"+rows)
	}
	return p
}
