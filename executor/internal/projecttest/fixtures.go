package projecttest

import (
	"fmt"
	"testing"
)

// NewCustomers returns a project whose source crm has the customers Ann and Bob. It has run the given steps once.
func NewCustomers(t *testing.T, steps string) *Project {
	p := New(t, `
sources:
  crm:
    file: crm*.csv
    columns: {id: {class: identifier, subject: customer}, name: identifier, "*": public}
pipelines:
  main:
    steps:
`+steps)
	p.WriteFile("crm1.csv", "id,name,plan,seen\n1,Ann,gold,1\n2,Bob,basic,1\n")
	p.MustRun()
	return p
}

// LoadCustomers is the step that loads the source of NewCustomers into raw.crm.
const LoadCustomers = "      - {from: crm, to: raw.crm, area: protected}\n"

const labelledDefinition = `
users:
  ana: {roles: [business_user]}
  steward: {roles: [steward]}
sources:
  crm:
    file: crm.csv
    columns: {id: {class: identifier, subject: customer}, town: quasi, plan: public, spend: public}
pipelines:
  main:
    steps:
      - {from: crm, to: raw.crm, area: protected}
      - {sql: "select id, town, upper(plan) as plan, spend from raw.crm", to: harmonized.crm, area: protected}
      - {name: plans, sql: "select plan from harmonized.crm", to: delivery.plans}
      - {sql: "select count(*) as n from delivery.plans where plan = 'GOLD'", to: delivery.gold}
      - {sql: "select id, town, plan from harmonized.crm", to: delivery.rows, anonymize: {}}
      - {sql: "select id, plan, spend from harmonized.crm", to: delivery.totals, anonymize: {aggregate: {by: [plan], measures: {n: count(*)}}}}
      - {sql: "select spend from harmonized.crm", to: delivery.spend}
`

// NewLabelled returns a project in which the classes of raw.crm reach five delivery tables, two of them releases.
// It has run once, on 20 customers.
func NewLabelled(t *testing.T) *Project {
	p, rows := New(t, labelledDefinition), "id,town,plan,spend\n"
	for i := range 20 {
		rows += fmt.Sprintf("%d,Ulm,%s,3\n", i, []string{"gold", "basic"}[i%2])
	}
	p.WriteFile("crm.csv", rows)
	p.MustRun()
	return p
}

// chainDefinition lists its steps out of order: total needs double, which needs load. The step aside needs nothing.
const chainDefinition = `
sources: {numbers: {file: numbers.csv}}
pipelines:
  main:
    steps:
      - {name: total, sql: select sum(n) as n from harmonized.doubled, to: delivery.total}
      - {name: double, sql: select n * 2 as n from raw.numbers, to: harmonized.doubled}
      - {name: load, from: numbers, to: raw.numbers}
      - {name: aside, sql: select 1 as n, to: raw.aside}
`

// NewChain returns a project that loads the numbers 1 and 2, doubles them and sums them up. It has not run yet.
// Its steps run in the order load, double, total, aside.
func NewChain(t *testing.T) *Project {
	t.Helper()
	p := New(t, chainDefinition)
	p.WriteFile("numbers.csv", "n\n1\n2\n")
	return p
}

const peopleWithSinksDefinition = `
sources:
  people: {file: people.csv, columns: {id: {class: identifier, subject: person}, name: identifier, zip: quasi, team: public}}
sinks:
  partner: {file: partner.csv, protected: true}
  public: {file: public.csv}
  spare: {file: spare.csv, from_api: [overwrite]}
  locked: {file: locked.csv}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
      - {sql: from raw.people, to: delivery.people, area: protected}
      - {sql: from raw.people, sink: partner}
      - {sql: "select id, zip, team from delivery.people", sink: public, anonymize: {columns: {zip: {prefix: 2}}}}
`

// NewPeopleWithSinks returns a project that has delivered 12 people to the protected sink partner and, anonymized,
// to the sink public.
func NewPeopleWithSinks(t *testing.T) *Project {
	p, people := New(t, peopleWithSinksDefinition), "id,name,zip,team\n"
	for i := range 12 {
		people += fmt.Sprintf("%d,name%dz,A7%03d,team%d\n", i, i, i, i)
	}
	p.WriteFile("people.csv", people)
	p.WantRun("ok ok ok ok")
	return p
}
