package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

const (
	byCountry = "select country, count(*) as n from raw.customers group by 1"
	byTrack   = "select track_id, sum(price) as revenue from raw.lines group by 1"
)

func TestAReportIsVerifiedRestoredAndLeftAlone(t *testing.T) {
	p := newStore(t, true,
		step("top", byCountry+" order by 1 limit 1", k5),
		step("none", "select count(*) as cells from (select born from raw.customers where country = 'MT' group by 1)",
			"anonymize: {max_suppression: 1}"))
	p.MustRun()
	p.WantRows("from delivery.none", "0")
	if verified := p.WantVerified(); len(verified.Releases) != 2 {
		t.Errorf("verify has looked at %+v", verified.Releases)
	}
	p.WantRun("unchanged unchanged unchanged unchanged unchanged unchanged unchanged")

	backup, _ := p.MustBackUp()
	restored := &projecttest.Project{T: t, Dir: t.TempDir()}
	restored.WriteFile("sluice.yaml", p.ReadFile("sluice.yaml"))
	projecttest.Must(t, restored.RestoreFrom(backup))
	restored.WantRows("from delivery.top", "DE 40")
	restored.WantVerified()
}

func TestAnAppendIsMeasuredByBatchAndNotRepeatedForALookup(t *testing.T) {
	p := newStore(t, false, step("r", byTrack, k5, "mode: append"))
	p.MustRun()

	p.WriteFile("invoices2.csv", "id,customer_id,day,total\n9999,1,2024-05-01,1\n")
	p.WantRun("unchanged unchanged ok unchanged unchanged unchanged")

	// One customer buys track 9 on three invoices, and five buy track 8.
	p.WriteFile("lines.csv", "invoice_id,track_id,price\n11,9,1\n12,9,1\n13,9,1\n11,9,1\n12,9,1\n"+
		strings.Repeat("11,8,1\n21,8,1\n31,8,1\n41,8,1\n51,8,1\n", 10))
	p.MustRun()
	p.WantRows("select track_id, revenue from delivery.r where track_id > 4", "8 50")
	release := p.Describe("delivery.r").Release
	if got := fmt.Sprint(release.Rows, release.Groups, release.K, release.WithheldRows); got != "5 5 5 5" {
		t.Errorf("the report on both batches is %+v", *release)
	}
	p.WantVerified()
}

func TestALookupIsJudgedOrderedAndInTheLineage(t *testing.T) {
	p := newStore(t, false)
	const firstLoad = "      - {from: staff"
	p.Edit(firstLoad, step("r", byTrack, k5)+firstLoad)
	p.Edit("users:", "users:\n  eve: {roles: [engineer], clearance: [raw.lines]}")
	p.MustRun()

	start := catalog.DatasetKey("delivery.r")
	store := projecttest.RunnerOf(t, p.Project).Lake.Catalog
	graph, err := lineage.Explore(
		t.Context(),
		store,
		start,
		lineage.Options{Direction: "upstream", Depth: 1, Columns: true},
	)
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(graph.Edges),
		"{raw.lines.price delivery.r.revenue direct", "{raw.invoices.customer_id delivery.r indirect")
	if strings.Contains(fmt.Sprint(graph), "sluice_") {
		t.Errorf("the lineage has a name of Sluice's own: %v", graph)
	}

	eve := policy.Principal{Name: "eve", Roles: []string{"engineer"}, Clearance: []string{"raw.lines"}}
	checked, err := p.Check(t.Context(), eve, "")
	projecttest.Must(t, err)
	projecttest.WantContains(t, outcome(byName(checked)["r"]), "no clearance for raw.invoices")
}

func TestErasureMakesAReportAnew(t *testing.T) {
	p := newStore(
		t,
		false,
		step("countries", byCountry, k5),
		step("revenue", "select sum(price) as r from raw.lines", k5),
	)
	p.MustRun()
	p.Edit("      - {name: countries", step("appended", byCountry, k5, "mode: append")+"      - {name: countries")
	p.MustRun()
	certificate := p.Erase("customer", "3")
	projecttest.WantContains(t, fmt.Sprintf("%+v", certificate.Tables), "Table:delivery.appended", "may still count")
	p.WantRows("select n from delivery.countries where country = 'DE'", "39")
	p.WantRows("from delivery.revenue", "1071")
	for _, place := range certificate.Unreached {
		if place.Kind != "source" {
			t.Errorf("the erasure has not reached %+v", place)
		}
	}
	p.WantVerified()
}

func TestAStricterLabelClosesAReportUntilItRunsAgain(t *testing.T) {
	const april = "select sum(total) filter (where month(day) = 4) as april, count(*) as n from raw.invoices"
	for _, column := range []string{"raw.invoices.total", "delivery.r.april"} {
		p := newStore(t, true, step("r", april, k5), step("other", byCountry, k5))
		p.MustRun()
		p.WantRows("from delivery.r", "33 362")
		mark := contract.Reclassification{Column: column, Class: catalog.Sensitive, Reason: "it tells of wealth"}
		_, err := p.Service().Labels.Reclassify(t.Context(), projecttest.Owner, mark)
		projecttest.Must(t, err)
		if len(p.Describe("delivery.r").Closed) == 0 || len(p.Describe("delivery.other").Closed) > 0 {
			t.Fatalf("%s: not just the report that reads it is closed", column)
		}
		p.MustRun()
		p.WantRows("from delivery.r", "<nil> 362")
	}
}

func TestAStricterLabelOnAKeyLeavesAReportOpen(t *testing.T) {
	p := newStore(t, false, step("r", "select channel, count(*) as n from raw.customers group by 1", k5))
	p.MustRun()
	mark := contract.Reclassification{Column: "raw.customers.channel", Class: catalog.Quasi, Reason: "few use it"}
	_, err := p.Service().Labels.Reclassify(t.Context(), projecttest.Owner, mark)
	projecttest.Must(t, err)
	if table := p.Describe("delivery.r"); len(table.Closed) > 0 || !table.Columns[0].Has(catalog.Anonymized) {
		t.Errorf("the report is %+v", table)
	}
}

func TestAReportGoesToASinkAndMeetsExpectations(t *testing.T) {
	p := newStore(t, true, step("r", byCountry+" order by 1 desc", k5,
		"expectations: [{name: not_france, check: \"country <> 'FR'\", action: drop}]"))
	const takesRawTables = "zones: [{name: raw, from: [sources], readers: [admin], writers: [admin], sinks: true}]\n"
	definition := strings.Replace(p.ReadFile("sluice.yaml"), "to: delivery.r", "sink: out", 1)
	p.WriteFile("sluice.yaml", definition+takesRawTables+"sinks: {out: {file: out.csv}}\n")
	p.Reopen()
	report := run(p)["r"]
	if got := strings.ReplaceAll(
		p.ReadFile("out.csv"),
		`"`,
		"",
	); got != "country,n\nIT,40\nDE,40\n" ||
		report.Expectations[0].Rows != 3 {
		t.Errorf("the sink has %q after %+v", got, report)
	}
}

func TestNoLiteralOfAReportIsStored(t *testing.T) {
	const secret = "qzsecret"
	p := newStore(t, false, step("r", `select count(*) as n from (
		select country = '`+secret+`', count(*) filter (where email <> '`+secret+`') from raw.customers group by 1)`, k5))
	p.MustRun()
	if strings.Contains(p.DecodedFiles(), secret) {
		t.Error("the lake's files have a literal of the statement")
	}
}

const perMinute = `      - sql: SELECT area, time_bucket(INTERVAL 1 minute, seen) AS minute, count(*) AS n FROM raw.readings GROUP BY ALL
        to: harmonized.traffic
        stream: true
        window: {time: seen, size: 1m}
        anonymize: {k: 5}
`

func TestAStreamIsReportedWindowByWindow(t *testing.T) {
	p := projecttest.New(t, projecttest.Readings+perMinute)
	for second, who := range []string{"a", "b", "c", "d", "e", "e"} {
		p.Send(projecttest.Reading(who, second, 0))
	}
	p.WantRun("ok ok ok ok")
	p.WantRows("SELECT count(*) FROM harmonized.traffic", "0")
	for second := 60; second < 70; second++ {
		p.Send(projecttest.Reading("a", second, 0))
	}
	p.WantRun("ok unchanged ok ok")
	p.Send(projecttest.Reading("a", 121, 0))
	p.WantRun("ok unchanged ok ok")
	p.WantRows("SELECT area, n FROM harmonized.traffic", "north 6")
	if release := p.Describe("harmonized.traffic").Release; release.K != 5 || release.WithheldRows != 10 {
		t.Errorf("the report on both windows is %+v", *release)
	}
	p.WantVerified()

	p.Edit("{k: 5}", "{k: 5, hold: 1h}")
	checked, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantContains(t, checked.Steps[3].Error, "no `hold`")
}
