package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// In these cases the store has its two loners in Malta.
var withholdingCases = []struct{ name, sql, block, want string }{
	{
		name: "people are counted, not rows",
		sql:  "select month(day) as m, count(*) as n from raw.invoices, range(10) group by 1",
		want: "1 1200; 2 1200; 3 1200",
	},
	{
		name: "people are counted along references",
		sql:  "select invoice_id % 10 as m, count(*) as n from raw.lines, range(10) group by 1",
		want: "1 2400; 2 2400; 3 2400",
	},
	{
		name: "a rank sees only released cells",
		sql:  "select country from raw.customers group by 1 order by count(*), 1 limit 1",
		want: "DE",
	},
	{
		name: "HAVING cannot ask for a small cell",
		sql:  "select country, count(*) as n from raw.customers group by 1 having n < 40 or country = 'DE'",
		want: "DE 40",
	},
	{
		name: "a window sees only released cells",
		sql:  "select country, sum(count(*)) over () as everyone from raw.customers group by 1",
		want: "DE 120; FR 120; IT 120",
	},
	{
		name: "a DISTINCT that only filters people's rows withholds nothing",
		sql:  "select count(*) as n from raw.invoices where day not in (select distinct day from raw.invoices where month(day) > 1)",
		want: "120",
	},
	{
		name: "a subquery in an expression has no remainder",
		sql: `select channel, count(*) as n from raw.customers
			where country not in (select country from raw.customers group by 1 having country <> 'DE' or country is null)
			group by 1`,
		block: "{small_groups: other}",
		want:  "shop 20 false; web 22 false",
	},
	{
		name: "a mean by another name",
		sql:  "select regr_avgy(if(income = 500, 1000, 1), 1) as mean, count(*) as n from raw.customers",
		want: "<nil> 122",
	},
	{
		name: "DISTINCT",
		sql:  "select distinct country from raw.customers",
		want: "DE; FR; IT",
	},
	{
		name: "UNION",
		sql:  "select country as v from raw.customers union select channel from raw.customers",
		want: "DE; FR; IT; shop; web",
	},
	{
		name: "a cell in a subquery",
		sql:  "select 'MT' in (select country from raw.customers group by 1) as has_malta",
		want: "false",
	},
	{
		name: "each value of a PIVOT",
		sql:  "pivot raw.customers on country in (DE, MT, XX) using count(*) group by channel",
		want: "shop 20 <nil> <nil>; web 20 <nil> <nil>",
	},
	{
		name: "a total leaves out withheld cells",
		sql:  "select channel, country, count(*) as n from raw.customers where channel = 'web' group by rollup (1, 2)",
		want: "web DE 20; web FR 20; web IT 20; web <nil> 60; <nil> <nil> 60",
	},
	{
		name: "a total leaves out blanked values",
		sql: `select country, sum(income) filter (where country = 'DE' or id = 1) as s
			from raw.customers where country in ('DE', 'FR') group by rollup (1)`,
		want: "DE 42460; FR <nil>; <nil> 42460",
	},
	{
		name: "a total of only blanked values is no zero",
		sql:  "select channel, count(*) filter (where email = 'c1@example.org') as n from raw.customers group by rollup (1)",
		want: "shop 0; web <nil>; <nil> <nil>",
	},
	{
		name: "sets that do not contain each other",
		sql:  "select country, channel, count(*) as n from raw.customers group by grouping sets ((1), (2), ())",
		want: "DE <nil> 40; FR <nil> 40; IT <nil> 40; <nil> shop 60; <nil> web 62; <nil> <nil> 120",
	},
	{
		name: "four, five and no contributors",
		sql: `select sum(if(income <= 1002, income, 0)) as four, sum(if(income <= 1003, income, 0)) as five,
			sum(if(income < 0, income, 0)) as nobody from raw.customers`,
		want: "<nil> 4006 0",
	},
	{
		name: "a person's rows contribute together",
		sql:  "select count(*) filter (where income = 1001) as n" + sales + ", range(10)",
		want: "<nil>",
	},
	{
		name: "two people at and over the share",
		sql: `select sum(if(income = 500, 340, 1)) as at_it, sum(if(income = 500, 341, 1)) as over_it,
			sum(if(income = 500, -341, 1)) as negative, median(if(income = 500, 341, 1)) as middle from raw.customers`,
		want: "800 <nil> <nil> 1",
	},
	{
		name:  "another share",
		sql:   "select sum(if(income = 500, 341, 1)) as s from raw.customers",
		block: "{max_share: 0.9}",
		want:  "802",
	},
	{
		name: "a public measure is never blanked",
		sql:  "select sum(total) filter (where month(day) = 4) as april from raw.invoices",
		want: "33",
	},
	{
		name:  "the remainder takes in the smallest cell",
		sql:   "select country, count(*) as n, sum(income) as s from raw.customers group by 1",
		block: "{small_groups: other}",
		want:  "FR 40 42380 false; IT 40 42420 false; <nil> 42 43460 true",
	},
	{
		name: "the remainder is marked through CTEs and unions",
		sql: `with t as (select country, count(*) as n from raw.customers group by 1)
			select * from t where n > 40 union all select 'all', count(*) from raw.customers`,
		block: "{small_groups: other}",
		want:  "all 122 false; <nil> 42 true",
	},
	{
		name:  "the remainder is in the grand total",
		sql:   "select country, count(*) as n from raw.customers group by rollup (1)",
		block: "{small_groups: other}",
		want:  "FR 40 false; IT 40 false; <nil> 42 true; <nil> 122 false",
	},
	{
		name:  "another kind of subject",
		sql:   "select channel, count(*) as n from raw.customers group by 1",
		block: "{subject: employee, max_suppression: 1}",
		want:  "",
	},
	{
		name:  "one side of a self join",
		sql:   "select count(*) as n from raw.customers a join raw.customers b on b.country = 'MT' and a.id <> b.id",
		block: "{subject: b.id, max_suppression: 1}",
		want:  "",
	},
}

func TestWhatIsWithheld(t *testing.T) {
	var steps []string
	for i, c := range withholdingCases {
		block := k5
		if c.block != "" {
			block = "anonymize: " + c.block
		}
		steps = append(steps, step(fmt.Sprint("r", i), c.sql, block))
	}
	p := newStore(t, true, steps...)
	reports := run(p)
	for i, c := range withholdingCases {
		report := reports[fmt.Sprint("r", i)]
		got := string(report.Status)
		if report.Status == executor.OK {
			got = p.QueryText(fmt.Sprintf("from delivery.r%d order by all", i))
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s\n%s", c.name, got, c.want, outcome(report))
		}
	}
}

func TestTheRunReportsWhatWasWithheldAndBlanked(t *testing.T) {
	p := newStore(t, true, step("r",
		"select country, count(*) filter (where email like 'c3@%') as rare from raw.customers group by 1", k5))
	report := run(p)["r"]
	projecttest.WantContains(t, strings.Join(report.Notes, "\n"), "rare is NULL in 1 of 3 cells")
	got := fmt.Sprintf("%+v", report.Release.Aggregates)
	const want = "[{Subject:customer Keys:[country] Cells:3 K:40 InputRows:122 WithheldRows:2 FoldedRows:0 Blanked:map[rare:1]}]"
	if got != want || report.Release.Risk.Highest != 0.025 || report.Release.Risk.Average != 0.025 {
		t.Errorf("the release is %+v", *report.Release)
	}
}

func TestANoteSaysWhatLeavesOutWithheldCells(t *testing.T) {
	const share = "select country, count(*) / sum(count(*)) over () as share from raw.customers group by 1"
	const rollup = "select country, count(*) as n from raw.customers group by rollup (1)"
	for _, loners := range []bool{true, false} {
		reports := run(
			newStore(t, loners, step("share", share, k5), step("rollup", rollup, k5), step("plain", byCountry, k5)),
		)
		for name, isPartial := range map[string]bool{"share": loners, "rollup": loners, "plain": false} {
			if notes := strings.Join(reports[name].Notes, " "); strings.Contains(notes, "out the") != isPartial {
				t.Errorf("%s, with loners %t, has the notes %q", name, loners, notes)
			}
		}
	}
}

func TestAReportReadsWhatEarlierStepsHaveJoined(t *testing.T) {
	const facts = `select c.id, c.rep_id, country, total from raw.invoices i left join raw.customers c on c.id = customer_id`
	for _, mode := range []string{"overwrite", "view"} {
		p := newStore(t, true,
			step("facts", facts, "area: protected", "mode: "+mode),
			step("r", "select country, count(*) as n from delivery.facts group by 1", k5))
		p.MustRun()
		p.WantRows("from delivery.r order by all", "DE 120; FR 120; IT 120")
	}
}

func TestAFinalOrderIsKept(t *testing.T) {
	const sql = "select born, country, channel, sum(total) as r" + sales + "group by all order by r desc, 1, 2, 3"
	p := newStore(t, false, step("ordered", sql, k5))
	p.MustRun()
	p.WantRows("from delivery.ordered", p.QueryText(sql))
}

func TestAnAggregateBlockWarnsOfDominanceOrBlanksIt(t *testing.T) {
	const sql = "select id, country, if(income = 1003, 1000000, income) as v from raw.customers"
	const aggregate = "aggregate: {by: [country], small_groups: other, measures: {total: sum(v)}}"
	p := newStore(t, true,
		step("warned", sql, "anonymize: {"+aggregate+"}"),
		step("blanked", sql, "anonymize: {max_share: 0.85, "+aggregate+"}"))
	reports := run(p)
	if warnings := reports["warned"].Warnings; len(warnings) != 1 || warnings[0].Rule != "dominance" {
		t.Errorf("the warnings are %+v", warnings)
	}
	if warnings := reports["blanked"].Warnings; len(warnings) > 0 {
		t.Errorf("with max_share, the warnings are %+v", warnings)
	}
	p.WantRows("from delivery.warned order by all", "FR 42380 false; IT 42420 false; <nil> 1042457 true")
	p.WantRows("from delivery.blanked order by all", "FR 42380 false; IT 42420 false; <nil> <nil> true")
}
