package report_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

const sales = " from raw.invoices i join raw.customers c on c.id = i.customer_id "

// everydayReports have no small cell in the store, so each must give just what its SQL gives.
var everydayReports = map[string]string{
	"revenue by month": "select date_trunc('month', day) as month, sum(total) as revenue" + sales + "group by 1",
	"ratio":            "select country, sum(total) / count(distinct c.id) as per_head" + sales + "group by country",
	"share of the whole": "select country, round(100.0 * sum(total) / sum(sum(total)) over (), 1) as share" +
		sales + "group by all",
	"share of a scalar": "select country, sum(total) / (select sum(total) from raw.invoices) as share" +
		sales + "group by 1",
	"running total": "select day, sum(sum(total)) over (order by day) as so_far from raw.invoices group by day",
	"growth": `with m as (select day, sum(total) as revenue from raw.invoices group by 1)
		select day, revenue - lag(revenue) over (order by day) as growth from m`,
	"a CTE used twice": `with m as (select month(day) as m, sum(total) as r from raw.invoices group by 1)
		select a.m, a.r - b.r as change from m a join m b on a.m = b.m + 1`,
	"top two":             "select country, sum(total) as r" + sales + "group by 1 order by r desc, country limit 2",
	"top per group":       "select country, channel, sum(total) as r" + sales + "group by 1, 2 qualify rank() over (partition by country order by r desc) = 1",
	"having":              "select channel, count(*) as n" + sales + "group by 1 having sum(c.income) > 0 and n > 1",
	"alias in where":      "select lower(country) as land, count(*) as n from raw.customers where land <> 'it' group by land",
	"alias of alias":      "select channel, sum(income) as s, s / 2 as half from raw.customers group by 1",
	"alias like a column": "select channel, sum(total) as total" + sales + "group by channel having total > 0 order by total",
	"qualified or not":    "select c.country, upper(channel) as way, count(*) as n" + sales + "group by country, c.channel",
	"key not selected":    "select count(*) as n from raw.customers group by country",
	"unnamed columns":     "select year(born), count(*), avg(income) from raw.customers group by year(born)",
	"unnamed subquery":    "select channel, count(*) / (select count(*) from raw.customers) from raw.customers group by 1",
	"constant key":        "select 'all' as label, 1 as one, round(avg(income), 1) as mean from raw.customers group by 1, 2",
	"cohorts": `with firsts as (select customer_id, min(day) as cohort from raw.invoices group by 1)
		select cohort, date_diff('month', cohort, day) as age, count(distinct i.customer_id) as active
		from raw.invoices i join firsts f using (customer_id) group by all`,
	"per invoice, then across": `with o as (select invoice_id, sum(price) as worth from raw.lines group by 1)
		select worth, count(*) as orders from o group by 1`,
	"per invoice, with its customer at hand": `select avg(worth) as mean from (
		select i.id, sum(l.price) as worth from raw.lines l join raw.invoices i on i.id = l.invoice_id group by i.id)`,
	"a line's customer": "select genre, sum(price) as r from raw.lines l join raw.tracks t on t.id = l.track_id group by 1",
	"quartiles": `with spend as (select customer_id, sum(total) as s from raw.invoices group by 1)
		select q, count(*) as n from (select ntile(4) over (order by s) as q from spend) group by q`,
	"quartiles of a secret": "select q, count(*) as n from (select ntile(4) over (order by income) as q from raw.customers) group by q",
	"above the mean": `select country, count(*) as n from raw.customers
		where income > (select avg(income) from raw.customers) group by 1`,
	"correlated beneath": `select (select count(*) from raw.invoices i where i.customer_id = c.id) as orders, count(*) as n
		from raw.customers c group by all`,
	"exists": `select channel, count(*) as n from raw.customers c
		where exists (select 1 from raw.invoices i where i.customer_id = c.id and total > 15) group by 1`,
	"correlated above": `select track_id, (select genre from raw.tracks t where t.id = l.track_id) as genre, count(*) as n
		from raw.lines l group by track_id`,
	"implicit join":     "select country, sum(total) as r from raw.invoices i, raw.customers c where c.id = i.customer_id group by 1",
	"left join":         "select country, count(i.id) as n from raw.customers c left join raw.invoices i on i.customer_id = c.id and total > 15 group by 1",
	"full join":         "select country, count(*) as n from raw.customers c full join raw.invoices i on i.customer_id = c.id group by 1",
	"anti join":         "select country, count(*) as n from raw.customers c anti join raw.invoices i on i.customer_id = c.id and total > 18 group by 1",
	"staff beside":      "select title, sum(total) as r" + sales + "join raw.staff s on s.id = c.rep_id group by 1",
	"basket":            "select a.track_id as x, b.track_id as y, count(*) as n from raw.lines a join raw.lines b on a.invoice_id = b.invoice_id and a.price < b.price group by all",
	"stars in CTEs":     "with a as (select *" + sales + "), b as (select * exclude (email) from a) select country, max(total) as most from b group by 1",
	"star grouped":      "with t as (select country, channel from raw.customers) select *, count(*) as n from t group by all",
	"columns":           "select country, sum(columns('^(total|income)$'))" + sales + "group by 1",
	"named CTE columns": "with t(land) as (select country from raw.customers) select land, count(*) as n from t group by 1",
	"distinct":          "select distinct country, upper(channel) as way from raw.customers order by upper(channel), 1",
	"distinct star":     "select distinct * from (select country from raw.customers)",
	"distinct people":   "select day, count(*) as n from (select distinct customer_id, day from raw.invoices) group by 1",
	"distinct on":       "select day, count(*) as n from (select distinct on (customer_id) day from raw.invoices order by customer_id, day desc) group by 1",
	"union of reports":  "select country as k, count(*) as n from raw.customers group by 1 union all select 'total', count(*) from raw.customers",
	"union of rows":     "select kind, count(*) as n from (select 'customer' as kind from raw.customers union all select 'line' from raw.lines) group by 1",
	"union by name":     "select sum(a) as a, sum(b) as b from (select total as a from raw.invoices union all by name select price as b from raw.lines)",
	"union distinct":    "select country as v from raw.customers union select channel from raw.customers",
	"padded union":      "select m, sum(t) as r from (select month(day) as m, total as t from raw.invoices union all select 1, 0) group by 1",
	"except":            "select count(*) as n from (select id from raw.customers except select customer_id from raw.invoices where total > 18)",
	"calendar":          "select m, r from range(1, 6) t(m) left join (select month(day) as m, sum(total) as r from raw.invoices group by 1) using (m)",
	"recursive calendar": `with recursive months(m) as (select 1 union all select m + 1 from months where m < 3)
		select m, count(*) as n from months join raw.invoices on month(day) = m group by 1`,
	"rollup":           "select country, channel, grouping(country, channel) as level, sum(income) as s from raw.customers group by rollup (country, channel)",
	"cube":             "select country, channel, median(income) as m, count(distinct id) as n from raw.customers group by cube (1, 2)",
	"grouping sets":    "select country, channel, count(*) as n from raw.customers group by grouping sets ((country), (channel), ())",
	"pivot":            "pivot (select country, channel, total" + sales + ") on channel in ('web', shop) using sum(total)",
	"pivot of counts":  "pivot raw.customers on year(born) in (1960, 1970 as later) group by country",
	"pivot of two":     "select * from (select country, channel, income from raw.customers) pivot (avg(income) as mean, count(*) as n for channel in ('web', 'shop')) p",
	"pivot of cells":   "pivot (select country, channel, count(*) as n from raw.customers group by all) on channel in ('web') using sum(n)",
	"unpivot of cells": "unpivot (select country, count(*) as a, count(distinct channel) as b from raw.customers group by 1) on a, b",
	"tally":            "select sum(case when email like 'c1%' then 1 else 0 end) as n, count(*) filter (where income > 1050) as rich from raw.customers",
	"statistics":       "select round(stddev(income), 6) as s, quantile_cont(income, [0.25, 0.75]) as q, percentile_cont(0.5) within group (order by income) as m from raw.customers",
	"public lists":     "select country, string_agg(distinct channel, ', ' order by channel) as ways from raw.customers group by 1",
	"lambda":           "select country, list_transform([1, 2], lambda country: country + count(*)) as l from raw.customers group by country",
	"order by a column's name": `select a.genre, b.genre as other, count(*) as n from raw.lines, raw.tracks a, raw.tracks b
		where a.id = track_id and b.id <> a.id group by b.genre, a.genre order by genre, other limit 2`,
	"a number by its alias":   "select 2024 as y, 1 as v, country, count(*) as n from raw.customers group by y, rollup (v, country)",
	"columns in a condition":  "select count(*) as n from (select total from raw.invoices) where columns(*) < 15",
	"a column like its table": "select sum(t) as t from (select total as t from raw.invoices) t order by t",
	"a field like a column":   "select s.country as x, count(*) as n from (select {country: channel} as s, country from raw.customers) group by country, s",
	"method calls":            "select country.lower() as c, sum(income.abs()) as s from raw.customers group by country",
	"struct key":              "select k.land, count(*) as n from (select {land: country} as k from raw.customers) group by k",
	"unnested":                "select letter, count(*) as n from raw.customers, unnest(string_split(country, '')) u(letter) group by 1",
	"comment at end":          "select count(*) as n from raw.customers -- everyone",
}

func TestAReportWithoutSmallCellsGivesWhatItsSQLGives(t *testing.T) {
	tableOf := map[string]string{}
	var steps []string
	for name, sql := range everydayReports {
		tableOf[name] = fmt.Sprint("r", len(steps))
		steps = append(steps, step(tableOf[name], sql, k5))
	}
	p := newStore(t, false, steps...)
	reports := run(p)
	for name, sql := range everydayReports {
		report := reports[tableOf[name]]
		if report.Status != executor.OK {
			t.Errorf("%s: %s", name, outcome(report))
			continue
		}
		want := p.QueryText("from (\n" + sql + "\n) order by all")
		if got := p.QueryText("from delivery." + tableOf[name] + " order by all"); got != want || want == "" {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}
