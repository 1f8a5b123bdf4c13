package privacy_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

func newOrders(t *testing.T, mode string) *projecttest.Project {
	return projecttest.New(t, `
sources:
  orders: {file: "orders*.csv", columns: {id: {class: identifier, subject: customer}, email: identifier, name: identifier, "*": public}}
tables: {raw.orders: {schema: evolve}}
pipelines:
  main:
    steps:
      - {from: orders, to: raw.orders, area: protected, mode: `+mode+`}
`)
}

func TestAnErasureKeepsToItsPersonWhenTheSubjectChanges(t *testing.T) {
	p := newOrders(t, "overwrite")
	p.WriteFile("orders.csv", "id,number,email,name\n1,2,a@example.org,first\n2,1,b@example.org,second\n")
	p.MustRun()
	p.Erase("customer", "1")
	p.Edit(
		"id: {class: identifier, subject: customer}",
		"id: identifier, number: {class: identifier, subject: customer}",
	)
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok")[0].Notes), "the subject has changed")
	p.WantRows("select name from raw.orders", "second")
	p.Edit("id: identifier, number: {class: identifier, subject: customer}", "id: {class: identifier, subject: client}")
	p.WantRun("ok")
	p.WantRows("select name from raw.orders", "second")
}

func TestAColumnWithTwoKindsOfKeyFindsNoRow(t *testing.T) {
	p := newOrders(t, "overwrite")
	p.Edit(
		"mode: overwrite}",
		"mode: overwrite}\n      - {sql: select id as k from raw.orders, to: harmonized.log, area: protected, mode: append}",
	)
	p.WriteFile("orders.csv", "id,number,email,name\n1,2,a@example.org,first\n")
	p.MustRun()
	p.Edit(
		"id: {class: identifier, subject: customer}",
		"id: identifier, number: {class: identifier, subject: customer}",
	)
	p.Edit("select id as k", "select number as k")
	p.WriteFile("orders.csv", "id,number,email,name\n2,1,b@example.org,second\n")
	p.MustRun()
	if c := p.Erase("customer", "1"); c.Status != contract.ErasureIncomplete {
		t.Errorf("the certificate is %+v", c)
	}
	p.WantRows("select count(*) from harmonized.log", "2")
}

func TestAnErasureFindsRowsUnderAKeysFormerName(t *testing.T) {
	p := newOrders(t, "append")
	p.WriteFile("orders1.csv", "id,email,name\n1,a@example.org,first\n2,b@example.org,second\n")
	p.MustRun()
	p.Edit("{id: {class", "{customer_id: {class")
	p.WriteFile("orders2.csv", "customer_id,email,name\n2,b@example.org,second\n")
	p.MustRun()
	p.Erase("customer", "1")
	p.WantRows("select count(*), min(name) from raw.orders", "2 second")
}

func TestAnErasureFindsOrReportsRowsWhoseKeyIsNull(t *testing.T) {
	p := newOrders(t, "overwrite")
	p.WriteFile("orders.csv", `id,email,name,item
1,a@example.org,first,1
,A@example.org,guest,2
,g@example.org,guest,3
2,b@example.org,second,4
,c@example.org,second,5
`)
	p.MustRun()
	if c := p.Erase("customer", "1"); c.Status != contract.ErasureDone {
		t.Errorf("the certificate is %+v", c)
	}
	guest := contract.Subject{Kind: "customer", By: "email", Value: "g@example.org"}
	_, err := p.Service().Privacy.Erase(t.Context(), projecttest.Owner, contract.ErasureRequest{Subject: guest})
	projecttest.Must(t, err)
	// A name alone does not show that a guest is the same person.
	projecttest.WantContains(t, fmt.Sprint(p.Erase("customer", "2").Unreached), "raw.orders its column name")
	p.WantRows("select item from raw.orders", "5")
	if !slices.ContainsFunc(p.AuditTrail(), func(e catalog.AuditEntry) bool { return e.Outcome == "incomplete" }) {
		t.Error("the trail does not say that an erasure is incomplete")
	}
}

func TestAKeyThatHasChangedHandsIsFollowedOnlyOnRequest(t *testing.T) {
	p := projecttest.NewShop(t, "")
	p.Edit("mode: append}", "mode: overwrite}")
	p.MustRun()
	p.WriteFile("invoices0.csv", "id,customer_id,day\n101,7002,2024-01-15\n")
	p.MustRun()
	for _, customer := range []string{"7001", "7002"} {
		request := contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: customer}, DryRun: true}
		planned, err := p.Service().Privacy.Erase(t.Context(), projecttest.Owner, request)
		projecttest.Must(t, err)
		projecttest.WantContains(t, fmt.Sprint(planned.Unreached), "raw.lines somebody else has, or has had")
	}
	_, err := p.Service().Privacy.Erase(
		t.Context(),
		projecttest.Owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "7002", All: true}},
	)
	projecttest.Must(t, err)
	p.WantRows("select invoice_id from raw.lines where invoice_id % 100 in (1, 2)", "201")
}

func TestAnErasureLeavesAWaitingMessageThatOnlyNestsTheKey(t *testing.T) {
	p := projecttest.New(t, projecttest.Readings)
	p.Send(`{"owner": 1}`)
	p.MustRun()
	p.Send(`{"part": {"owner": 1}, "owner": 2}`, `{"part": {"owner": 1}, "value": "high"}`, `{"owner": 1}`)
	p.Erase("customer", "1")
	p.MustRun()
	p.WantRows("select owner, (select count(*) from landing.readings_dead_letters) from raw.readings", "2 1")
}

func TestAnErasureByAnIdentifierListsTheTablesOfOtherSubjects(t *testing.T) {
	p := projecttest.New(t, `
sources:
  customers: {file: people.csv, columns: {id: {class: identifier, subject: customer}, email: identifier, agent: public}}
  copies:
    file: people.csv
    of: id
    columns:
      id: {class: identifier, subject: dim_customer}
      email: identifier
      agent: {class: identifier, subject: customer}
pipelines:
  main:
    steps:
      - {from: customers, to: raw.customers, area: protected}
      - {from: copies, to: raw.copies, area: protected}
`)
	p.WriteFile("people.csv", "id,email,agent\n1,a@example.org,2\n2,b@example.org,1\n")
	p.MustRun()
	const listed = "{table raw.copies its column email belongs to the subject dim_customer, so it was not searched"
	subject := contract.Subject{Kind: "customer", By: "email", Value: "a@example.org"}
	export, err := p.Service().Privacy.ExportSubject(t.Context(), projecttest.Owner, subject)
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(export.Unreached), listed)

	// The copies mention the person, so the erasure changes their table. That does not make it incomplete.
	c, err := p.Service().Privacy.Erase(t.Context(), projecttest.Owner, contract.ErasureRequest{Subject: subject})
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(c.Unreached), listed)
	isOwnTable := func(u contract.Unreached) bool { return u.Name == "raw.customers" }
	if c.Status != contract.ErasureDone || slices.ContainsFunc(c.Unreached, isOwnTable) {
		t.Errorf("the certificate is %+v", c)
	}
}

func TestAnErasureFindsThePseudonymOfAKeyThatIsADecimalOrADouble(t *testing.T) {
	for _, keyType := range []string{`"decimal(10,2)"`, "double"} {
		p := newOrders(t, "append, anonymize: {columns: {id: pseudonymize}}")
		p.Edit("subject: customer}", "subject: customer, type: "+keyType+"}")
		p.WriteFile("orders.csv", "id,email,name\n1,a@example.org,first\n2,b@example.org,second\n")
		p.MustRun()
		p.Erase("customer", "1")
		p.WantRows("select name from raw.orders", "second")
	}
}
