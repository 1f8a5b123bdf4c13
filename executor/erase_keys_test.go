package executor_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

func newOrders(t *testing.T, mode string) *project {
	return newProject(t, `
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
	p.write("orders.csv", "id,number,email,name\n1,2,a@example.org,first\n2,1,b@example.org,second\n")
	p.runAll()
	p.erase("customer", "1")
	p.edit(
		"id: {class: identifier, subject: customer}",
		"id: identifier, number: {class: identifier, subject: customer}",
	)
	wantIn(t, fmt.Sprint(p.run("ok")[0].Notes), "the subject has changed")
	p.wantRows("select name from raw.orders", "second")
	p.edit("id: identifier, number: {class: identifier, subject: customer}", "id: {class: identifier, subject: client}")
	p.run("ok")
	p.wantRows("select name from raw.orders", "second")
}

func TestAColumnWithTwoKindsOfKeyFindsNoRow(t *testing.T) {
	p := newOrders(t, "overwrite")
	p.edit(
		"mode: overwrite}",
		"mode: overwrite}\n      - {sql: select id as k from raw.orders, to: harmonized.log, area: protected, mode: append}",
	)
	p.write("orders.csv", "id,number,email,name\n1,2,a@example.org,first\n")
	p.runAll()
	p.edit(
		"id: {class: identifier, subject: customer}",
		"id: identifier, number: {class: identifier, subject: customer}",
	)
	p.edit("select id as k", "select number as k")
	p.write("orders.csv", "id,number,email,name\n2,1,b@example.org,second\n")
	p.runAll()
	if c := p.erase("customer", "1"); c.Status != contract.ErasureIncomplete {
		t.Errorf("the certificate is %+v", c)
	}
	p.wantRows("select count(*) from harmonized.log", "2")
}

func TestAnErasureFindsRowsUnderAKeysFormerName(t *testing.T) {
	p := newOrders(t, "append")
	p.write("orders1.csv", "id,email,name\n1,a@example.org,first\n2,b@example.org,second\n")
	p.runAll()
	p.edit("{id: {class", "{customer_id: {class")
	p.write("orders2.csv", "customer_id,email,name\n2,b@example.org,second\n")
	p.runAll()
	p.erase("customer", "1")
	p.wantRows("select count(*), min(name) from raw.orders", "2 second")
}

func TestAnErasureFindsOrReportsRowsWhoseKeyIsNull(t *testing.T) {
	p := newOrders(t, "overwrite")
	p.write("orders.csv", `id,email,name,item
1,a@example.org,first,1
,A@example.org,guest,2
,g@example.org,guest,3
2,b@example.org,second,4
,c@example.org,second,5
`)
	p.runAll()
	if c := p.erase("customer", "1"); c.Status != contract.ErasureDone {
		t.Errorf("the certificate is %+v", c)
	}
	guest := contract.Subject{Kind: "customer", By: "email", Value: "g@example.org"}
	_, err := p.Service().Privacy.Erase(t.Context(), owner, contract.ErasureRequest{Subject: guest})
	must(t, err)
	// A name alone does not show that a guest is the same person.
	wantIn(t, fmt.Sprint(p.erase("customer", "2").Unreached), "raw.orders its column name")
	p.wantRows("select item from raw.orders", "5")
	if !slices.ContainsFunc(p.audit(), func(e catalog.AuditEntry) bool { return e.Outcome == "incomplete" }) {
		t.Error("the trail does not say that an erasure is incomplete")
	}
}

func TestAKeyThatHasChangedHandsIsFollowedOnlyOnRequest(t *testing.T) {
	p := newShop(t, "")
	p.edit("mode: append}", "mode: overwrite}")
	p.runAll()
	p.write("invoices0.csv", "id,customer_id,day\n101,7002,2024-01-15\n")
	p.runAll()
	for _, customer := range []string{"7001", "7002"} {
		request := contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: customer}, DryRun: true}
		planned, err := p.Service().Privacy.Erase(t.Context(), owner, request)
		must(t, err)
		wantIn(t, fmt.Sprint(planned.Unreached), "raw.lines somebody else has, or has had")
	}
	_, err := p.Service().Privacy.Erase(
		t.Context(),
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "7002", All: true}},
	)
	must(t, err)
	p.wantRows("select invoice_id from raw.lines where invoice_id % 100 in (1, 2)", "201")
}

func TestAnErasureLeavesAWaitingMessageThatOnlyNestsTheKey(t *testing.T) {
	p := newProject(t, readings)
	p.send(`{"owner": 1}`)
	p.runAll()
	p.send(`{"part": {"owner": 1}, "owner": 2}`, `{"part": {"owner": 1}, "value": "high"}`, `{"owner": 1}`)
	p.erase("customer", "1")
	p.runAll()
	p.wantRows("select owner, (select count(*) from landing.readings_dead_letters) from raw.readings", "2 1")
}
