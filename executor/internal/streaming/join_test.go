package streaming_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const joinSQL = "select o.who, o.n, p.n as payment from raw.orders o join raw.payments p on o.who = p.who"

const ordersAndPayments = `
sources:
  orders: {file: "orders*.csv", columns: &columns {who: {class: identifier, subject: customer}, n: public, seen: {class: public, type: timestamp}}}
  payments: {file: "payments*.csv", columns: *columns}
pipelines:
  main:
    steps:
      - {from: orders, to: raw.orders, area: protected, mode: append}
      - {from: payments, to: raw.payments, area: protected, mode: append}
      - sql: ` + joinSQL + `
        join: {time: [raw.orders.seen, raw.payments.seen], within: 10m}
        to: harmonized.paid
        area: protected
`

// Random rows, of which some come very late, against the same join over the whole tables.
func TestAJoinOfTwoStreamsGivesEachPairOnce(t *testing.T) {
	p := projecttest.New(t, ordersAndPayments)
	random := rand.New(rand.NewPCG(17, 2))
	rows := 0
	for batch := range 7 {
		for _, side := range []string{"orders", "payments"} {
			if batch > 0 && random.IntN(4) == 0 {
				continue
			}
			csv := "who,n,seen\n"
			for range 6 {
				minute := 15*batch + random.IntN(15)
				if random.IntN(4) == 0 {
					minute = random.IntN(minute + 1)
				}
				rows++
				csv += fmt.Sprintf("person%dz,%d,2024-01-01 %02d:%02d:00\n", random.IntN(3), rows, minute/60, minute%60)
			}
			p.WriteFile(fmt.Sprintf("%s%d.csv", side, batch), csv)
		}
		p.MustRun()
		if batch == 4 {
			p.Maintain()
			p.Erase("customer", "person0z")
		}
	}
	want := p.QueryText(joinSQL + " where abs(epoch(o.seen) - epoch(p.seen)) <= 600 order by all")
	if pairs := strings.Count(want, ";") + 1; pairs < 15 {
		t.Fatalf("there are only %d pairs to find", pairs)
	}
	p.WantRows("from harmonized.paid order by all", want)
	p.WantRun("unchanged unchanged unchanged")
	p.WantRunWith(executor.RunOptions{Replay: []string{"harmonized.paid"}}, "unchanged unchanged ok")
	p.WantRows("from harmonized.paid order by all", want)
	if strings.Contains(p.DecodedFiles(), "person0z") {
		t.Error("the lake still has the erased person")
	}
	p.WantVerified()
}

func TestAJoinRefusesWhatLateRowsWouldMakeWrong(t *testing.T) {
	p := projecttest.New(t, ordersAndPayments)
	p.WriteFile("orders.csv", "who,n,seen\na,1,2024-01-01 00:00:00\n")
	p.WriteFile("payments.csv", "who,n,seen\na,2,2024-01-01 00:10:00\n")
	p.WantRun("ok ok ok")
	last := joinSQL
	for sql, want := range map[string]string{
		strings.Replace(joinSQL, "join", "left join", 1):             "an outer join",
		strings.Replace(joinSQL, "p.n as", "count(*) over () as", 1): "gives each pair by itself",
		joinSQL + " limit 1": "gives each pair by itself",
		joinSQL + " where o.n in (select n from raw.orders)": "names each once",
		"select who, n, n as payment from raw.orders":        "which the step's sql does not read",
	} {
		p.Edit("sql: "+last, "sql: "+sql)
		last = sql
		projecttest.WantContains(t, p.WantRun("unchanged unchanged failed")[2].Error, want)
	}
	p.WantRows("from harmonized.paid", "a 1 2")
}

func TestTheGateSeesTheTimeBoundOfAJoin(t *testing.T) {
	p := projecttest.New(t, strings.NewReplacer(
		"seen: {class: public", "seen: {class: sensitive",
		"select o.who, o.n,", "select o.n,",
		"on o.who = p.who", "on o.n = p.n",
		"harmonized.paid\n        area: protected", "harmonized.paid",
	).Replace(ordersAndPayments))
	p.WriteFile("orders.csv", "who,n,seen\na,1,2024-01-01 00:00:00\n")
	p.WriteFile("payments.csv", "who,n,seen\na,1,2024-01-01 00:10:00\n")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok denied")[2].Violations), "seen")
}

func TestATestOfAJoinAppliesItsTimeBound(t *testing.T) {
	p := projecttest.New(t, ordersAndPayments+`
tests:
  - name: only the near payment
    step: harmonized.paid
    given:
      raw.orders: [{who: a, n: 1, seen: "2024-01-01 00:00:00"}]
      raw.payments: [{who: a, n: 2, seen: "2024-01-01 00:10:00"}, {who: a, n: 3, seen: "2024-01-01 00:11:00"}]
    expect: [{payment: 2}]
`)
	p.WriteFile("orders.csv", "who,n,seen\nz,1,2024-01-01 00:00:00\n")
	p.WriteFile("payments.csv", "who,n,seen\nz,2,2024-01-01 00:10:00\n")
	report, err := p.Test(t.Context(), projecttest.Owner, executor.CheckOptions{})
	if projecttest.Must(t, err); len(report.Tests) != 1 || report.Status != "ok" {
		t.Errorf("the report is %+v", report)
	}
}
