package executor_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// faintNoise is so little that a report gives the values of its bounded rows.
const faintNoise = "epsilon: 1000000000"

// newPrivateShop returns a shop that has been loaded, and has a budget that does not run out.
func newPrivateShop(t *testing.T) *projecttest.Project {
	t.Helper()
	p := projecttest.NewShop(t, "      #STEP\npolicy: {privacy_budget: {customer: {epsilon: 1.0e+12, delta: 1}}}\n")
	p.MustRun()
	return p
}

// withReport runs a copy of a project with one more step, and returns that step's report.
func withReport(
	t *testing.T,
	base *projecttest.Project,
	sql, block string,
) (*projecttest.Project, executor.StepReport) {
	t.Helper()
	p := base.Copy(t)
	p.Edit("#STEP", fmt.Sprintf("- {sql: %q, to: delivery.out, anonymize: {%s}}", sql, block))
	report, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(t, err)
	return p, report.Steps[len(report.Steps)-1]
}

func TestAPrivateReportWithWideBoundsIsPlainSQL(t *testing.T) {
	base := newPrivateShop(t)
	const sales = " from raw.lines l join raw.invoices i on i.id = l.invoice_id join raw.customers c on c.id = i.customer_id "
	for sql, bounds := range map[string]string{
		"select country, count(*) as n from raw.customers group by 1":                                     "",
		"select distinct country from raw.customers":                                                      "",
		"select count(*) as n, sum(price) as s, avg(price) as a from raw.lines":                           "n: [0, 9], s: [0, 99], a: [0, 99]",
		"select country, count(distinct c.id) as n, count(distinct i.id) as m" + sales + "group by all":   "m: [0, 9]",
		"select country, day, round(sum(-price / 8), 3) as s" + sales + "group by rollup (country, day)":  "s: [-9, 0]",
		"select country, sum(price::decimal(9, 2) * 0.07) as s" + sales + "group by 1 having s > 8":       "s: [0, 2]",
		"select genre, count(*) as n from raw.tracks t left join raw.lines on track_id = t.id group by 1": "",
		"select country, count_if(churned) as n, count(*) filter (not churned) as m from raw.customers " +
			"group by 1": "",
		"select country, sum(price) / sum(sum(price)) over () as share" + sales + "group by 1":               `"sum(price)": [0, 99]`,
		"select [day] as a, {'d': day::timestamptz} as b, null as c, count(*) as n" + sales + "group by all": "",
		"select 'it''s' || chr(10) || '\"\\' as a, 0.1::double as b, 'x'::blob as c, count(*) as n " +
			"from raw.customers group by all": "",
		"with own as (select customer_id, count(*) as m from raw.invoices group by 1) " +
			"select m, count(*) as n from own group by 1": "",
		"select day, count(*) as n from (from raw.invoices " +
			"qualify row_number() over (partition by customer_id order by day) = 1) group by 1": "",
		"select country, count(*) as n from raw.customers c " +
			"where not exists (from raw.invoices where customer_id = c.id and id < 103) group by 1": "",
		"select country, count(*) as n from raw.customers c join raw.agents a on a.id = c.agent_id group by 1": "",
		"pivot (select country, churned from raw.customers where country <> 'IT') " +
			"on churned in (true, false) using count(*)": "",
	} {
		t.Run(sql, func(t *testing.T) {
			p, step := withReport(t, base, sql, faintNoise+", max_groups: 2, bounds: {"+bounds+"}")
			if step.Status != executor.OK {
				t.Fatalf("%s: %s %v", step.Status, step.Error, step.Violations)
			}
			p.WantRows("from delivery.out order by all", p.QueryText("from ("+sql+") order by all"))
		})
	}
}

func TestBoundsHoldForEachPersonAndNotForEachRow(t *testing.T) {
	base := newPrivateShop(t)
	// Each customer has two lines of 10.
	p, step := withReport(t, base, "select count(*) as n, sum(price) as s, avg(price * track_id) as a from raw.lines",
		faintNoise+", bounds: {s: [0, 15], a: [0, 12]}")
	p.WantRows("from delivery.out", "23 345 12")
	projecttest.WantContains(
		t,
		strings.Join(step.Notes, "\n"),
		"n counts each customer at most once",
		"bounds: {n: [0, 10]}",
	)

	p, _ = withReport(t, base, "select track_id, count(*) as n from raw.lines group by 1", faintNoise)
	if total := p.QueryText("select sum(n) between 22 and 23 from delivery.out"); total != "true" {
		t.Errorf("23 customers with max_groups 1 count as %s", p.QueryText("from delivery.out"))
	}

	p, _ = withReport(t, base, "select country from raw.customers group by 1 order by 1", faintNoise+", k: 8")
	p.WantRows("from delivery.out", "DE; FR")

	p, _ = withReport(t, base, "select sum('nan'::double)::int as s, count(*) as n from raw.customers",
		faintNoise+", bounds: {s: [0, 1]}")
	p.WantRows("from delivery.out", "23 23")
}

func TestAQueryWithoutABoundOnOnePersonIsDeniedByName(t *testing.T) {
	base := newPrivateShop(t)
	for sql, want := range map[string]string{
		"select max(price) as top from raw.lines":                                                    "top takes max",
		"select median(price) from raw.lines":                                                        "median(price) takes median",
		"select sum(price) from raw.lines":                                                           `bounds: {"sum(price)": [LOW, HIGH]}`,
		"select avg(price) as a from raw.lines":                                                      "one person's mean",
		"select avg(day) as a from raw.invoices":                                                     "is no number",
		"select count(distinct track_id) as n from raw.lines":                                        "DISTINCT values",
		"select count(*) from (from raw.invoices order by day limit 9)":                              "LIMIT",
		"select count(*) from raw.invoices using sample 9":                                           "sample",
		"select count(*) from (from raw.invoices qualify rank() over (order by day) < 9)":            "window",
		"select count(*) from raw.invoices a where exists (from raw.invoices b where b.day > a.day)": "raw.invoices",
		"select count(*) from raw.customers where id not in (select customer_id from raw.invoices)":  "NOT EXISTS",
	} {
		t.Run(sql, func(t *testing.T) {
			_, step := withReport(t, base, sql, "epsilon: 1")
			wantRulesOf(t, step.Violations, "sensitivity")
			projecttest.WantContains(t, step.Violations[0].Message, want)
		})
	}
}

func TestEpsilonIsNeverIgnored(t *testing.T) {
	base := newPrivateShop(t)
	const counts = `sql: "select country, count(*) as n from raw.customers group by 1", to: delivery.out`
	for step, want := range map[string]string{
		`sql: "select id, country from raw.customers", to: delivery.out, anonymize: {epsilon: 1}`:           "puts several people's rows together",
		`from: customers, to: delivery.out, anonymize: {epsilon: 1}`:                                        "puts several people's rows together",
		counts + `, area: protected, anonymize: {epsilon: 1}`:                                               "is protected",
		counts + `, anonymize: {epsilon: 1, bounds: {m: [0, 1]}}`:                                           "its measures are n",
		counts + `, anonymize: {epsilon: 1}, expectations: [{name: big, check: n > 5, action: quarantine}]`: "quarantine",
	} {
		p := base.Copy(t)
		p.Edit("#STEP", "- {"+step+"}")
		report, err := p.Check(t.Context(), projecttest.Owner, "")
		projecttest.WantContains(t, fmt.Sprint(report.Steps, err), want)
	}
}

func TestNothingButTheNoisyCellsTellsOfTheExactData(t *testing.T) {
	base := newPrivateShop(t)
	p, step := withReport(t, base, "select country, count(*) as n from raw.customers group by 1", "epsilon: 0.01")
	told, err := json.Marshal([]any{step.Anonymity, step.Release, step.Notes, p.Describe("delivery.out").Counts})
	projecttest.Must(t, err)
	for _, exact := range []string{":23,", ":23}", ":5,", ":3,", "withheld_rows\":2"} {
		if strings.Contains(string(told), exact) {
			t.Errorf("the report has %s: %s", exact, told)
		}
	}

	// These fail on one customer's row, each in its own way.
	var messages []string
	for _, failing := range []string{"error('x')", "country::int", "abs(9223372036854775807 + agent_id)"} {
		sql := "select count(*) filter (case when id = 7001 then (" + failing + ") > 0 end) as n from raw.customers"
		p, step = withReport(t, base, sql, "epsilon: 1")
		messages = append(messages, step.Error)
		dry := p.WantRunWith(executor.RunOptions{DryRun: true}, strings.Repeat("unchanged ", 5)+"ok")[5]
		if dry.Rows != 0 || dry.Release.Privacy.Groupings[0].Measures[0].Margin != 3 {
			t.Errorf("a dry run gives %+v", dry)
		}
	}
	if messages[0] == "" || messages[0] != messages[1] || messages[0] != messages[2] {
		t.Errorf("the errors tell what has failed: %q", messages)
	}
}

func TestCountingPeopleThroughASubqueryTakesNoMoreNoise(t *testing.T) {
	const sql = "with t as (from raw.invoices) select day, count(distinct customer_id) as n from t group by 1"
	_, step := withReport(t, newPrivateShop(t), sql, "epsilon: 1")
	margin := step.Release.Privacy.Groupings[0].Measures[0].Margin
	if margin != 3 || strings.Contains(fmt.Sprint(step.Notes), "bounds") {
		t.Errorf("the margin is %v, and the notes are %q", margin, step.Notes)
	}
}

func TestBoundsGoByAColumnsNameOnlyIfItHasTheMeasuresScale(t *testing.T) {
	base := newPrivateShop(t)
	const sql = "select sum(price) / 1000 as thousands, coalesce(round(sum(price), 1)::int, 0) as rounded from raw.lines"
	p, _ := withReport(t, base, sql, faintNoise+", bounds: {rounded: [0, 20]}")
	p.WantRows("from delivery.out", "0.46 460")
	_, step := withReport(
		t,
		base,
		"select sum(price) / 1000 as thousands from raw.lines",
		"epsilon: 1, bounds: {thousands: [0, 1]}",
	)
	projecttest.WantContains(t, step.Error, `its measures are "sum(price)"`)
}
