package step_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

func TestFileSinks(t *testing.T) {
	p := projecttest.New(t, `
sinks: {sheet: {file: out/a.csv}, lines: {file: out/a.jsonl}, columns: {file: out/a.parquet}}
pipelines:
  main:
    steps:
      - sql: from (values (-1.50, '=1+1', [1]), (2, ' @x', null), (null, 'a,"b"', []), (3, '', null)) t("-n", text, list)
        to: delivery.a
      - {sql: from delivery.a, sink: sheet}
      - {sql: from delivery.a limit 1, sink: lines}
      - {sql: from delivery.a, sink: columns}
`)
	p.WantRunWith(executor.RunOptions{DryRun: true}, "ok ok ok ok")
	if _, err := os.Stat(filepath.Join(p.Dir, "out")); err == nil {
		t.Error("a dry run delivered")
	}
	p.WantRun("ok ok ok ok")
	for name, want := range map[string]string{
		"out/a.csv":   "\"'-n\",\"text\",\"list\"\n-1.50,\"'=1+1\",\"[1]\"\n2.00,\"' @x\",\n,\"a,\"\"b\"\"\",\"[]\"\n3.00,\"\",\n",
		"out/a.jsonl": `{"-n": -1.50, "text": "=1+1", "list": [1]}` + "\n",
	} {
		if got := p.ReadFile(name); got != want {
			t.Errorf("%s is\n%s", name, got)
		}
	}
	_, err := p.Ingest(
		t.Context(),
		projecttest.Owner,
		executor.Ingestion{File: "out/a.parquet", To: "raw.back"},
		executor.RunOptions{},
	)
	projecttest.Must(t, err)
	p.WantRows("from raw.back", p.QueryText("from delivery.a"))
	projecttest.Must(t, os.Remove(filepath.Join(p.Dir, "out/a.jsonl")))
	p.WantRun("unchanged unchanged ok unchanged")

	before := p.ReadFile("out/a.csv")
	p.Edit(
		"{sql: from delivery.a, sink: sheet}",
		"{sql: \"select 'kim@example.org' as mail from delivery.a\", sink: sheet}",
	)
	projecttest.WantContains(
		t,
		fmt.Sprint(p.WantRun("unchanged denied unchanged unchanged")[1].Violations),
		"personal-data",
	)
	left, _ := os.ReadDir(filepath.Join(p.Dir, "out"))
	if p.ReadFile("out/a.csv") != before || len(left) != 3 || len(p.StateFiles("lake/open/sink")) > 0 {
		t.Errorf("a denial left %v, and %s", left, p.ReadFile("out/a.csv"))
	}
	projecttest.WantContains(
		t,
		fmt.Sprint(p.Query(t.Context(), projecttest.Owner, "from sink.sheet", &projecttest.Rows{})),
		"outside the lake",
	)
	if m, err := p.Service().Maintainer.Maintain(t.Context(), projecttest.Owner); err != nil || len(m.Tables) > 0 {
		t.Errorf("maintenance gives %+v, %v", m, err)
	}
}

func TestWhatTheGateLetsIntoASink(t *testing.T) {
	p := projecttest.NewPeopleWithSinks(t)
	info, err := os.Stat(filepath.Join(p.Dir, "partner.csv"))
	if err != nil || info.Mode() != 0o600 || strings.Count(p.ReadFile("public.csv"), `"A7***"`) != 12 {
		t.Errorf("%v, %v, %s", info, err, p.ReadFile("public.csv"))
	}
	for step, want := range map[string]string{
		"{sql: select team from delivery.people, sink: spare}":                                         "[]",
		"{sql: select team from delivery.people, sink: locked}":                                        "[sink]",
		"{sql: select team from raw.people, sink: spare}":                                              "[zone-flow]",
		"{sql: select name from delivery.people, sink: spare}":                                         "anonymize-required",
		"{sql: select id from delivery.people, sink: spare, anonymize: {columns: {id: pseudonymize}}}": "[pseudonym]",
	} {
		report, err := p.Validate(t.Context(), projecttest.Owner, "extra", "steps: ["+step+"]")
		projecttest.Must(t, err)
		var rules []string
		for _, v := range report.Steps[0].Violations {
			rules = append(rules, v.Rule)
		}
		projecttest.WantContains(t, fmt.Sprint(step, rules, report.Steps[0].Error), want)
	}
	_, err = p.Validate(
		t.Context(),
		projecttest.Owner,
		"extra",
		"steps: [{sql: from raw.people, sink: spare, area: protected}]",
	)
	projecttest.WantContains(t, fmt.Sprint(err), "a sink's area is its own")
}

func TestErasureAndReclassificationNameTheSinks(t *testing.T) {
	p := projecttest.NewPeopleWithSinks(t)
	projecttest.WantContains(
		t,
		fmt.Sprint(p.Erase("person", "3").Unreached),
		"sink.partner at partner.csv",
		"sink.public at public.csv",
	)
	p.MustRun()
	partner := p.ReadFile("partner.csv")
	if strings.Contains(partner, "name3z") || !strings.Contains(partner, "name4z") {
		t.Errorf("the partner has\n%s", partner)
	}
	result, err := p.Service().Labels.Reclassify(
		t.Context(),
		projecttest.Owner,
		contract.Reclassification{Column: "raw.people.team", Class: catalog.Identifier},
	)
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(result.Tables), "sink.partner", "sink.public")
	listed, err := p.Service().Labels.Reclassified(t.Context(), projecttest.Owner)
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(listed.Closed), "take the rows back from sink.public at public.csv")
	p.Edit("zip, team from", "zip from")
	p.MustRun()
	if d := p.Describe("sink.public"); len(d.Closed) > 0 || d.Rows != 11 {
		t.Errorf("the sink is %+v", d)
	}
}

func TestAFailedDeliveryIsOnRecord(t *testing.T) {
	p := projecttest.New(
		t,
		"sinks: {a: {file: a.csv}}\npipelines: {main: {steps: [{sql: select 1 as n, to: delivery.a}, {sql: from delivery.a, sink: a}]}}",
	)
	p.WriteFile("a.csv/in-the-way", "")
	projecttest.WantContains(t, p.WantRun("ok failed")[1].Error, "a.csv is as it was")
	if !slices.ContainsFunc(
		p.AuditTrail(),
		func(e catalog.AuditEntry) bool { return e.Object == "sink.a" && e.Outcome == "delivering" },
	) ||
		p.Describe("sink.a").Version != 0 {
		t.Error("the attempt is not on record, or counts as done")
	}
	projecttest.Must(t, os.RemoveAll(filepath.Join(p.Dir, "a.csv")))
	p.WantRun("unchanged ok")
	p.WantRun("unchanged unchanged")
}
