package privacy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

func eraseList(
	p *projecttest.Project,
	s contract.Subject,
	dryRun bool,
	values ...string,
) (contract.Certificate, error) {
	request := contract.ErasureRequest{Subject: s, Values: values, DryRun: dryRun}
	return p.Service().Privacy.Erase(p.T.Context(), projecttest.Owner, request)
}

var customer = contract.Subject{Kind: "customer"}

func TestAListIsErasedAsOneAndItsUnknownPeopleGetNoTombstone(t *testing.T) {
	p := projecttest.NewShop(t, "")
	p.MustRun()
	p.Erase("customer", "7001")
	c, err := eraseList(p, customer, false, "7002", "7099", "7001", "7003", "7002")
	projecttest.Must(t, err)
	if got := fmt.Sprint(c.Status, c.Entries, c.NotFound, c.ErasedBefore); got != "done5 [2] [3]" ||
		erasedTable(c, "raw.lines").Deleted != 4 {
		t.Errorf("the certificate is %+v", c)
	}
	_, err = eraseList(p, customer, false, "7098", "7099")
	projecttest.WantError(t, err, "any of these 2 people")
	_, err = eraseList(p, customer, false, "7004", " ")
	projecttest.WantError(t, err, "entry 2 of the list: the value is empty")
	_, err = eraseList(p, customer, false, slices.Repeat([]string{"7004"}, contract.MaxErasedPeople+1)...)
	projecttest.WantError(t, err, "takes 1000")

	// One of the list can be erased again, and let back in without the others.
	p.Erase("customer", "7003")
	lift := contract.Lifting{Erasure: c.ID, Name: "subject customer", Reason: "mistyped"}
	_, err = p.Service().Privacy.LiftTombstones(t.Context(), projecttest.Owner, lift)
	projecttest.WantError(t, err, "--entry")
	lift.Entry = 4
	_, err = p.Service().Privacy.LiftTombstones(t.Context(), projecttest.Owner, lift)
	projecttest.Must(t, err)
	p.WriteFile("customers.csv", p.ReadFile("customers.csv")+"7099,new@example.org,DE,1,false\n")
	p.MustRun()
	p.WantRows("select id from raw.customers where id not between 7004 and 7023 order by id", "7003; 7099")
}

const guestsDefinition = `
sources:
  orders:
    file: orders.csv
    columns: {customer: {class: identifier, subject: customer}, name: identifier, email: identifier, "*": public}
pipelines:
  main:
    steps:
      - {from: orders, to: raw.orders, area: protected}
      - {sql: "select email from raw.orders where customer is not null", to: harmonized.mails, area: protected, mode: append}
`

func TestEachEntryOfAListIsJudgedByItself(t *testing.T) {
	p := projecttest.New(t, guestsDefinition)
	p.WriteFile("orders.csv", `customer,name,email,item
1,Ann Ash,ann@example.org,1
,Ann Ash,ANN@example.org,2
2,Bob Beech,home@example.org,3
3,Cy Beech,home@example.org,4
,Guest,guest@example.org,5
4,Di Dale,,6
5,Ed Elm,ed@example.org,7
6,Flo Fir,flo@example.org,8
`)
	p.MustRun()
	byEmail := contract.Subject{Kind: "customer", By: "email"}
	_, err := eraseList(p, byEmail, false, "ann@example.org", "home@example.org")
	projecttest.WantError(t, err, "entry 2 of the list: 2 subjects have this email")

	// Ann's address finds her order as a guest, so her name in it leaves no doubt.
	c, err := eraseList(p, byEmail, false, "nobody@example.org", " Ann@example.org", "guest@example.org")
	projecttest.Must(t, err)
	if c.Status != contract.ErasureDone || fmt.Sprint(c.NotFound) != "[1]" {
		t.Errorf("the certificate is %+v", c)
	}
	p.WantRows(
		"select list(item order by item), (select count(*) from harmonized.mails) from raw.orders",
		"[3 4 6 7 8] 5",
	)

	// Nothing finds Di's row in the copy, however well Ed's address finds his.
	for values, want := range map[string]string{"4 5": contract.ErasureIncomplete, "5 6": contract.ErasureDone} {
		c, err := eraseList(p, customer, true, strings.Fields(values)...)
		if err != nil || c.Status != contract.ErasurePlanned || c.Expected != want {
			t.Errorf("the dry run for %s gives %+v, %v", values, c, err)
		}
	}
}

func TestTheCertificateSaysWhenEachReportChanges(t *testing.T) {
	const joined = "from raw.invoices i join raw.customers c on c.id = customer_id"
	p := projecttest.NewShop(t, `
      - {sql: "select c.id, day `+joined+`", to: harmonized.books, area: protected}
      - {sql: "select count(*) as n from raw.invoices", to: distilled.rebuilt, area: protected}
      - {sql: "select count(*) as n from raw.invoices", to: distilled.viewed, area: protected, mode: view}
      - {sql: "select count(*) as n from raw.invoices", to: distilled.appended, area: protected, mode: append}
      - {sql: "select count(*) as n from raw.invoices", to: distilled.kept, area: protected}
      - {sql: "select count(*) as n `+joined+`", to: distilled.joined, area: protected}
      - {sql: "select count(*) as n from raw.tracks", to: distilled.unrelated}
tables:
  raw.invoices: {on_erase: {retain: tax law}}
  harmonized.books: {on_erase: {retain: tax law}}
  distilled.kept: {on_erase: {retain: tax law}}
  distilled.joined: {on_erase: {retain: tax law}}
`)
	p.MustRun()
	for _, dryRun := range []bool{true, false} {
		c, err := eraseList(p, customer, dryRun, "7005")
		projecttest.Must(t, err)
		var got []string
		for _, r := range c.Reports {
			got = append(got, fmt.Sprint(r.Table, " ", r.Changes, " ", r.RetainedIn))
		}
		want := []string{
			"distilled.appended never [raw.invoices]", "distilled.joined next_run [raw.invoices]",
			"distilled.kept never [raw.invoices]", "distilled.rebuilt now [raw.invoices]",
			"distilled.viewed now [raw.invoices]", "harmonized.books next_run [raw.invoices]",
		}
		if !slices.Equal(got, want) {
			t.Errorf("the reports are %q", got)
		}
	}
	const counts = `select (from distilled.appended), (from distilled.joined), (from distilled.kept),
		(from distilled.rebuilt), count(*) from harmonized.books`
	p.WantRows(counts, "46 46 46 44 46")
	p.WantRows("from distilled.viewed", "44")
	_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(t, err)
	p.WantRows(counts, "46 44 46 44 44")
}
