package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// Each of these has one cause, and so gets one message, from `check`.
var denials = []struct {
	sql, block string
	// rule is that of the violation, or "" for an error. says has parts of its message, with | between them.
	rule, says string
}{
	{
		sql:  "select country, year(born) as y, avg(income) as mean, sum(total) as r" + sales + "where email like '%.org' group by all",
		rule: "anonymize-required",
		says: "reaches it: country (quasi), y (quasi), mean (sensitive), raw.|Fix: add `anonymize: {k: 5}` to the step; or set",
	},
	{
		sql:  "select total from raw.invoices order by total desc, customer_id limit 3",
		rule: "anonymize-required", says: "Fix: remove customer_id from ORDER BY",
	},
	{
		sql: "select email, count(*) as n from raw.customers group by 1", block: "{}",
		rule: "identifier", says: "source.customers.email -> raw.customers.email|several people share",
	},
	{
		sql:   "select s.id as rep, s.name, count(*) as n from raw.customers c join raw.staff s on s.id = c.rep_id group by all",
		block: "{subject: customer}",
		rule:  "identifier",
		says:  "readable in delivery.r3: rep, name|Fix: for staff who may be named, add `waivers: [{rule: identifier, columns: [name, rep],",
	},
	{
		sql:   "select q, count(*) as n from (select ntile(4) over (order by income, id) as q from raw.customers) group by 1",
		block: "{}",
		rule:  "identifier",
		says:  "Fix: remove id from the ORDER BY of its window",
	},
	{
		sql: "select note, count(*) as n from raw.customers group by 1", block: "{}",
		rule: "unclassified", says: "declare the class of source.customers.note",
	},
	{
		sql: "select country, count(*) as n from raw.customers group by 1 order by n, min(id)", block: "{}",
		rule: "measure", says: "Fix: remove min(id) from ORDER BY",
	},
	{sql: "select sum(id) as s from raw.customers", block: "{}", rule: "measure", says: "an identifier"},
	{
		sql: "select max(born) as a, min(born) as b, list(income) as c from raw.customers", block: "{}",
		rule: "measure", says: "a (max of a value that is a quasi-identifier), b (min|c (list|use avg, median",
	},
	{
		sql: "select count(distinct t) as n from (select country from raw.customers) t", block: "{}",
		rule: "subject", says: "whole row",
	},
	{
		sql: "select count(*) as n from (select country from raw.customers), range(2) where #2 = 0", block: "{}",
		rule: "subject", says: "by its position",
	},
	{
		sql: "select genre from raw.tracks where id not in (select track_id from raw.lines)", block: "{}",
		rule: "subject", says: "Fix: group their rows in a CTE",
	},
	{
		sql:   "select count(*) as n from raw.customers where country not in (select distinct country from raw.customers where id > 9)",
		block: "{}",
		rule:  "subject",
		says:  "Fix: group those other rows",
	},
	{
		sql: `select id, count(*) as n from (select nullif(track_id, 1) as id from raw.lines) l full join raw.tracks t using (id)
			group by t.id, l.id`,
		block: "{}",
		rule:  "subject",
		says:  "does not keep its meaning",
	},
	{sql: "select mode(born) as m from raw.customers", block: "{}", rule: "measure", says: "mode"},
	{sql: "select bool_or(income > 9) as b from raw.customers", block: "{}", rule: "measure", says: "bool_or"},
	{
		sql:   "select quantile_cont(income, [0.5, 0.999]) as q from raw.customers",
		block: "{}",
		rule:  "measure",
		says:  "nearer the middle",
	},
	{
		sql:   "select percentile_disc(1) within group (order by income) as q from raw.customers",
		block: "{}",
		rule:  "measure",
		says:  "sensitive",
	},
	{sql: "select arg_max(channel, income) as c from raw.customers", block: "{}", rule: "measure", says: "arg_max"},
	{sql: "select first(channel order by born) as c from raw.customers", block: "{}", rule: "measure", says: "first"},
	{
		sql:   "select first(channel) as c from (from raw.customers order by born)",
		block: "{}",
		rule:  "measure",
		says:  "in the order of raw.customers.born",
	},
	{
		sql:   "select country, avg(salary) as s from raw.customers c join raw.staff s on s.id = c.rep_id group by 1",
		block: "{}",
		rule:  "subject",
		says:  "about other people than those who are counted",
	},
	{
		sql: "select distinct max(income) over () as top from raw.customers", block: "{}",
		rule: "subject", says: "several people's values",
	},
	{
		sql: "select country, born, (select count(*) from raw.customers) as n from raw.customers", block: "{}",
		rule: "subject", says: "aggregated: country (from raw.customers), born (from",
	},
	{
		sql:   "select genre, (select count(*) from raw.lines l where l.track_id = t.id) as n from raw.tracks t",
		block: "{}", rule: "subject", says: "a correlated subquery",
	},
	{
		sql:   "select country, count(*) as n from raw.customers group by 1 having exists (from raw.staff where salary > 150)",
		block: "{}",
		rule:  "subject",
		says:  "raw.staff (shapes the rows)",
	},
	{
		sql: "select count(*) as n from raw.customers a, raw.customers b", block: "{}",
		rule: "subject", says: "set `subject` to one of: a.id, b.id",
	},
	{
		sql:   "select count(*) as n from (select country from raw.customers intersect all select country from raw.customers)",
		block: "{}",
		rule:  "subject",
		says:  "INTERSECT",
	},
	{
		sql: "select count(*) as n from (select 1 from raw.customers union all select 1 from raw.staff)", block: "{}",
		rule: "subject", says: "different kinds of people",
	},
	{
		sql:   "select count(*) as n from raw.invoices",
		block: "{subject: patient}",
		rule:  "subject",
		says:  "set it to customer",
	},
	{
		sql: "select country, count(*) as n from raw.customers group by 1", block: "{columns: {country: {prefix: 1}}}",
		rule: "subject", says: "remove `columns`",
	},
	{sql: "select count(*) as n from raw.customers", block: "{k: 2}", rule: "k-anonymity", says: "set `k` to 5"},
	{
		sql:   "pivot raw.customers on country in (DE) group by channel",
		block: "{small_groups: other}",
		says:  "in a PIVOT",
	},
	{
		sql:   "select country as is_other from raw.customers group by 1",
		block: "{small_groups: other}",
		says:  "rename that",
	},
	{sql: "select id, channel from raw.customers", block: "{small_groups: other}", says: "are for aggregates"},
}

func TestEachCauseGetsOneMessage(t *testing.T) {
	var steps []string
	for i, c := range denials {
		var block []string
		if c.block != "" {
			block = append(block, "anonymize: "+c.block)
		}
		steps = append(steps, step(fmt.Sprint("r", i), c.sql, block...))
	}
	reports := check(newStore(t, false, steps...))
	for i, c := range denials {
		report := reports[fmt.Sprint("r", i)]
		var rules []string
		for _, v := range report.Violations {
			rules = append(rules, v.Rule)
		}
		if report.Status == executor.OK || strings.Join(rules, " ") != c.rule {
			t.Errorf("%s: want %q, got %s", c.sql, c.rule, outcome(report))
			continue
		}
		projecttest.WantContains(t, outcome(report), strings.Split(c.says, "|")...)
	}
}

func TestTooMuchWithheldProposesARemainder(t *testing.T) {
	const byIncome = "select least(income, 1060) as band, count(*) as n from raw.customers group by 1"
	p := newStore(t, false,
		step("folded", byIncome, k5),
		step("pivoted", "pivot raw.customers on channel in (web) group by income", k5))
	reports := run(p)
	projecttest.WantContains(t, outcome(reports["folded"]), "59 of 120 rows", "Fix: add `small_groups: other`")
	projecttest.WantContains(t, outcome(reports["pivoted"]), "Fix: group more coarsely")

	p.Edit(k5, "anonymize: {k: 5, small_groups: other}")
	run(p)
	p.WantRows("from delivery.folded order by all", "1060 61 false; <nil> 59 true")
}

func TestRowsThatSumUpOtherPeopleThanTheirSubjectAreUnmeasured(t *testing.T) {
	const byRep = "select rep_id, count(*) as customers from raw.customers group by 1"
	p := newStore(t, false, step("r", byRep, k5))
	const fix = "change the block to `anonymize: {k: 5, subject: customer}`; and for staff who may be named, add `waivers"
	if warnings := check(p)["r"].Warnings; len(warnings) != 1 || warnings[0].Rule != "unmeasured" {
		t.Fatalf("the warnings are %+v", warnings)
	}
	projecttest.WantContains(t, outcome(run(p)["r"]), "suppression", fix)

	p.Edit(k5, "anonymize: {k: 5, subject: customer}, waivers: "+
		"[{rule: identifier, columns: [rep_id], reason: they are staff, approved_by: steward, expires: 2999-01-01}]")
	p.MustRun()
	p.WantRows("from delivery.r order by all", "1 60; 2 60")

	p.Edit("      - {name: r,", step("copy", "from delivery.r")+"      - {name: r,")
	projecttest.WantContains(t, outcome(check(p)["copy"]), "Fix: a waiver holds for one step")
}
