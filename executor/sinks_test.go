package executor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
)

func (p *project) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	must(p.t, err)
	return string(content)
}

func TestFileSinks(t *testing.T) {
	p := newProject(t, `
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
	p.runWith(executor.RunOptions{DryRun: true}, "ok ok ok ok")
	if _, err := os.Stat(filepath.Join(p.dir, "out")); err == nil {
		t.Error("a dry run delivered")
	}
	p.run("ok ok ok ok")
	for name, want := range map[string]string{
		"out/a.csv":   "\"'-n\",\"text\",\"list\"\n-1.50,\"'=1+1\",\"[1]\"\n2.00,\"' @x\",\n,\"a,\"\"b\"\"\",\"[]\"\n3.00,\"\",\n",
		"out/a.jsonl": `{"-n": -1.50, "text": "=1+1", "list": [1]}` + "\n",
	} {
		if got := p.read(name); got != want {
			t.Errorf("%s is\n%s", name, got)
		}
	}
	_, err := p.Ingest(
		t.Context(),
		owner,
		executor.Ingestion{File: "out/a.parquet", To: "raw.back"},
		executor.RunOptions{},
	)
	must(t, err)
	p.wantRows("from raw.back", p.query("from delivery.a"))
	must(t, os.Remove(filepath.Join(p.dir, "out/a.jsonl")))
	p.run("unchanged unchanged ok unchanged")

	before := p.read("out/a.csv")
	p.edit(
		"{sql: from delivery.a, sink: sheet}",
		"{sql: \"select 'kim@example.org' as mail from delivery.a\", sink: sheet}",
	)
	wantIn(t, fmt.Sprint(p.run("unchanged denied unchanged unchanged")[1].Violations), "personal-data")
	if left, _ := os.ReadDir(
		filepath.Join(p.dir, "out"),
	); p.read("out/a.csv") != before || len(left) != 3 ||
		len(p.files("lake/open/sink")) > 0 {
		t.Errorf("a denial left %v, and %s", left, p.read("out/a.csv"))
	}
	wantIn(t, fmt.Sprint(p.Query(t.Context(), owner, "from sink.sheet", &rows{})), "outside the lake")
	if m, err := p.Service().Maintainer.Maintain(t.Context(), owner); err != nil || len(m.Tables) > 0 {
		t.Errorf("maintenance gives %+v, %v", m, err)
	}
}

const sinkingPeople = `
sources:
  people: {file: people.csv, columns: {id: {class: identifier, subject: person}, name: identifier, zip: quasi, team: public}}
sinks:
  partner: {file: partner.csv, protected: true}
  public: {file: public.csv}
  spare: {file: spare.csv, from_api: [overwrite]}
  locked: {file: locked.csv}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
      - {sql: from raw.people, to: delivery.people, area: protected}
      - {sql: from raw.people, sink: partner}
      - {sql: "select id, zip, team from delivery.people", sink: public, anonymize: {columns: {zip: {prefix: 2}}}}
`

func newSinkingPeople(t *testing.T) *project {
	p, people := newProject(t, sinkingPeople), "id,name,zip,team\n"
	for i := range 12 {
		people += fmt.Sprintf("%d,name%dz,A7%03d,team%d\n", i, i, i, i)
	}
	p.write("people.csv", people)
	p.run("ok ok ok ok")
	return p
}

func TestWhatTheGateLetsIntoASink(t *testing.T) {
	p := newSinkingPeople(t)
	if info, err := os.Stat(
		filepath.Join(p.dir, "partner.csv"),
	); err != nil || info.Mode() != 0o600 ||
		strings.Count(p.read("public.csv"), `"A7***"`) != 12 {
		t.Errorf("%v, %v, %s", info, err, p.read("public.csv"))
	}
	for step, want := range map[string]string{
		"{sql: select team from delivery.people, sink: spare}":                                         "[]",
		"{sql: select team from delivery.people, sink: locked}":                                        "[sink]",
		"{sql: select team from raw.people, sink: spare}":                                              "[zone-flow]",
		"{sql: select name from delivery.people, sink: spare}":                                         "anonymize-required",
		"{sql: select id from delivery.people, sink: spare, anonymize: {columns: {id: pseudonymize}}}": "[pseudonym]",
	} {
		report, err := p.Validate(t.Context(), owner, "extra", "steps: ["+step+"]")
		must(t, err)
		var rules []string
		for _, v := range report.Steps[0].Violations {
			rules = append(rules, v.Rule)
		}
		wantIn(t, fmt.Sprint(step, rules, report.Steps[0].Error), want)
	}
	_, err := p.Validate(t.Context(), owner, "extra", "steps: [{sql: from raw.people, sink: spare, area: protected}]")
	wantIn(t, fmt.Sprint(err), "a sink's area is its own")
}

func TestErasureAndReclassificationNameTheSinks(t *testing.T) {
	p := newSinkingPeople(t)
	wantIn(t, fmt.Sprint(p.erase("person", "3").Unreached), "sink.partner at partner.csv", "sink.public at public.csv")
	p.runAll()
	if partner := p.read("partner.csv"); strings.Contains(partner, "name3z") || !strings.Contains(partner, "name4z") {
		t.Errorf("the partner has\n%s", partner)
	}
	result, err := p.Service().Labels.Reclassify(
		t.Context(),
		owner,
		contract.Reclassification{Column: "raw.people.team", Class: catalog.Identifier},
	)
	must(t, err)
	wantIn(t, fmt.Sprint(result.Tables), "sink.partner", "sink.public")
	listed, err := p.Service().Labels.Reclassified(t.Context(), owner)
	must(t, err)
	wantIn(t, fmt.Sprint(listed.Closed), "take the rows back from sink.public at public.csv")
	p.edit("zip, team from", "zip from")
	p.runAll()
	if d := p.describe("sink.public"); len(d.Closed) > 0 || d.Rows != 11 {
		t.Errorf("the sink is %+v", d)
	}
}

func TestAFailedDeliveryIsOnRecord(t *testing.T) {
	p := newProject(
		t,
		"sinks: {a: {file: a.csv}}\npipelines: {main: {steps: [{sql: select 1 as n, to: delivery.a}, {sql: from delivery.a, sink: a}]}}",
	)
	p.write("a.csv/in-the-way", "")
	wantIn(t, p.run("ok failed")[1].Error, "a.csv is as it was")
	if !slices.ContainsFunc(
		p.audit(),
		func(e catalog.AuditEntry) bool { return e.Object == "sink.a" && e.Outcome == "delivering" },
	) ||
		p.describe("sink.a").Version != 0 {
		t.Error("the attempt is not on record, or counts as done")
	}
	must(t, os.RemoveAll(filepath.Join(p.dir, "a.csv")))
	p.run("unchanged ok")
	p.run("unchanged unchanged")
}
