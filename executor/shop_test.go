package executor_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/internal/contract"
)

const shopSources = `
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

// newShop has 23 customers, each with two invoices of one line. DE has 10 of them, FR 8 and IT 5.
func newShop(t *testing.T, steps string) *project {
	t.Helper()
	p := newProject(t, shopSources+steps)
	customers, invoices, lines := "id,email,country,agent_id,churned\n", [2]string{}, "invoice_id,track_id,price\n"
	for i := 1; i <= 23; i++ {
		country := map[bool]string{true: "DE", false: map[bool]string{true: "FR", false: "IT"}[i <= 18]}[i <= 10]
		customers += fmt.Sprintf("%d,person%d@example.org,%s,%d,%t\n", 7000+i, i, country, 1+i%2, i%3 == 0)
		for n := range invoices {
			invoices[n] += fmt.Sprintf("%d,%d,2024-0%d-15\n", 100*(n+1)+i, 7000+i, n+1)
			lines += fmt.Sprintf("%d,%d,%d\n", 100*(n+1)+i, 1+n, 10)
		}
	}
	p.write("agents.csv", "id,name\n1,Agent One\n2,Agent Two\n")
	p.write("tracks.csv", "id,genre\n1,jazz\n2,folk\n")
	p.write("customers.csv", customers)
	p.write("lines.csv", lines)
	for n, rows := range invoices {
		p.write(fmt.Sprintf("invoices%d.csv", n), "id,customer_id,day\n"+rows)
	}
	return p
}

func (p *project) runAll() {
	p.t.Helper()
	report, err := p.Run(p.t.Context(), owner, executor.RunOptions{})
	if must(p.t, err); report.Status != executor.OK {
		p.t.Fatalf("the run is %s: %+v", report.Status, report.Steps)
	}
}

func (p *project) erase(kind, value string) contract.Certificate {
	p.t.Helper()
	certificate, err := p.Service().Privacy.Erase(
		p.t.Context(),
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: kind, Value: value}},
	)
	must(p.t, err)
	return certificate
}

func erased(c contract.Certificate, table string) contract.ErasedTable {
	for _, t := range c.Tables {
		if t.Table == table {
			return t
		}
	}
	return contract.ErasedTable{}
}

// everything returns the text of every file in the lake, whether or not a version needs it, unsealed and decoded.
func (p *project) everything() string {
	p.t.Helper()
	keyring, _, err := catalog.Read[struct{ Wrapped []byte }](
		p.t.Context(),
		p.Service().Store,
		catalog.Key{Kind: "setting", ID: "keyring"},
	)
	must(p.t, err)
	keys, err := seal.OpenKeyring(p.keyFile, keyring.Wrapped)
	must(p.t, err)
	var all strings.Builder
	for path, content := range p.files("") {
		if strings.HasPrefix(content, "age-encryption.org") {
			plain, err := keys.Decrypt([]byte(content))
			must(p.t, err)
			content = string(plain)
		}
		if all.WriteString(content); strings.HasSuffix(path, ".parquet") {
			file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
			must(p.t, err)
			rows := make([]parquet.Row, file.NumRows())
			if _, err := parquet.NewReader(file).ReadRows(rows); !errors.Is(err, io.EOF) {
				must(p.t, err)
			}
			for _, row := range rows {
				for _, value := range row {
					fmt.Fprintf(&all, "<%s>", value)
				}
			}
		}
	}
	return all.String()
}

const shopReports = `
      - name: sales
        sql: >
          select c.id, c.country, c.churned, a.name as agent, t.genre, date_trunc('month', i.day) as month, l.price
          from raw.lines l join raw.invoices i on i.id = l.invoice_id join raw.customers c on c.id = i.customer_id
          join raw.agents a on a.id = c.agent_id join raw.tracks t on t.id = l.track_id
        to: distilled.sales
        area: protected
      - sql: select id, country, price from distilled.sales
        to: delivery.by_country
        anonymize: {max_suppression: 0.3, aggregate: {by: [country], measures: {revenue: sum(price)}}}
      - sql: select id, genre, month, price from distilled.sales
        to: delivery.by_genre
        anonymize: {aggregate: {by: [genre, month], measures: {revenue: sum(price)}}}
      - sql: select id, agent, price from distilled.sales
        to: delivery.by_agent
        anonymize: {aggregate: {by: [agent], measures: {revenue: sum(price)}}}
        waivers: [{rule: identifier, columns: [agent], reason: staff report, approved_by: steward, expires: 2999-01-01}]
      - sql: select id, country, churned from raw.customers
        to: delivery.churn
        mode: append
        anonymize: {columns: {id: pseudonymize}}
      - {sql: "select upper(email) as shout from raw.customers", to: harmonized.mails, area: protected}
      - {sql: "select email from raw.customers", to: harmonized.log, area: protected, mode: append}
tables:
  delivery.churn: {readers: [ana]}
`
