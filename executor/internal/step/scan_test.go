package step_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const ticketsProject = `
users: {sam: {roles: [steward]}}
sources: {tickets: {file: tickets.csv, columns: {"*": public}}}
pipelines:
  p:
    steps:
      - {name: load, from: tickets, to: raw.tickets}
`

// newTickets returns a project whose file has one email address, after more rows than a row group holds.
func newTickets(t *testing.T, definition string) *projecttest.Project {
	t.Helper()
	p := projecttest.New(t, definition)
	p.WriteFile("tickets.csv", "n,body\n"+strings.Repeat("1,all is well\n", 130_000)+"2,write to zq7@example.org\n3,\n")
	return p
}

func wantNowhere(p *projecttest.Project, value string) {
	p.T.Helper()
	for path, content := range p.StateFiles("") {
		if strings.Contains(content, value) {
			p.T.Errorf("%s holds %s", path, value)
		}
	}
}

func TestOneMatchAmongManyRowsDeniesALoad(t *testing.T) {
	p := newTickets(t, ticketsProject)
	v := p.WantRun("denied")[0].Violations[0]
	projecttest.WantContains(
		t,
		v.Rule+" "+v.Column+" "+v.Message,
		"personal-data body",
		"1 of the kind email, first in row 130001",
		"scrub",
	)
	wantNowhere(p, "zq7@")
	if files := p.StateFiles("lake"); len(files) > 0 {
		t.Errorf("%d files are left", len(files))
	}
}

func TestAWaiverLetsMatchesThrough(t *testing.T) {
	p := newTickets(t, ticketsProject+"      - {name: copy, sql: from raw.tickets, to: harmonized.copy}\n"+
		"      - {name: changed, sql: select upper(body) as body from raw.tickets, to: harmonized.changed}\n")
	p.Edit(
		"to: raw.tickets}",
		"to: raw.tickets, waivers: [{rule: personal-data, columns: [body], reason: ours, approved_by: sam, expires: 2999-01-01}]}",
	)
	p.WantRun("ok ok denied")
	p.WantRows("select count(*), max(body) from harmonized.copy", "130002 write to zq7@example.org")
	if counts := p.Describe("raw.tickets").Counts["body"]; counts.Nulls != 1 {
		t.Errorf("the profile is %+v", counts)
	}
}

func TestScrubNeedsNoSubjectWhereNothingIsRestricted(t *testing.T) {
	p := newTickets(t, ticketsProject)
	p.Edit("to: raw.tickets}", "to: raw.tickets, anonymize: {columns: {body: scrub}}}")
	p.WantRun("ok")
	p.WantRows("select n, body from raw.tickets offset 130000", "2 write to [email]; 3 <nil>")
	wantNowhere(p, "zq7@")
	if p.Describe("raw.tickets").Anonymized {
		t.Error("a scrubbed table counts as a release")
	}
	p.Edit(`"*": public`, `n: quasi, "*": public`)
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("denied")[0].Violations), "subject")
}

func TestRowsFromAProtectedAreaAreScanned(t *testing.T) {
	p := projecttest.New(t, `
sources: {people: {file: people.csv, columns: {id: {class: identifier, subject: person}, note: public}}}
pipelines:
  p:
    steps:
      - {name: load, from: people, to: raw.people, area: protected}
      - {name: a, sql: select note from raw.people, to: delivery.a}
      - {name: b, sql: from raw.people, to: delivery.b, anonymize: {columns: {id: pseudonymize}}}
      - {name: c, sql: from raw.people, to: delivery.c, anonymize: {columns: {id: pseudonymize, note: scrub}}}
      - {name: d, sql: select note from raw.people, to: delivery.d, anonymize: {columns: {note: scrub}}}
`)
	p.WriteFile("people.csv", "id,note\n1,a\n2,b\n3,c\n4,d\n5,from 203.0.113.7\n")
	for _, step := range p.WantRun("ok denied denied ok ok")[1:3] {
		projecttest.WantContains(t, fmt.Sprint(step.Violations), "personal-data", "ip_address")
	}
	p.WantRows(
		"select max(note) from delivery.c union all select max(note) from delivery.d",
		"from [ip_address]; from [ip_address]",
	)
	wantNowhere(p, "203.0.113")
}

func TestEachTypeIsScanned(t *testing.T) {
	definition := "pipelines:\n  p:\n    steps:\n"
	values := []string{
		"4111111111111111",
		"4111111111111111::double",
		"4111111111111111::decimal(20, 2)",
		"4111111111111111::hugeint",
		"[4111111111111111]",
		"'a@example.org'::blob",
		"to_json('a@example.org')",
		"'a@example.org'::enum('a@example.org')",
		"'a@example.org' collate nocase",
		"map {'a@example.org': 1}",
		"{'phone': '555-2671'}",
		"['a' || chr(10) || '078-05-1120']",
	}
	for i, value := range values {
		definition += fmt.Sprintf("      - {name: s%02d, sql: %q, to: raw.t%[1]d}\n", i, "select "+value+" as v")
	}
	for _, step := range projecttest.New(t, definition).WantRun(strings.TrimSpace(strings.Repeat("denied ", len(values)))) {
		projecttest.WantContains(t, fmt.Sprint(step.Violations), "personal-data")
	}
}

func TestRandomIdsLoad(t *testing.T) {
	p := projecttest.New(
		t,
		ticketsProject+"      - {name: fresh, sql: select (4e15 + random() * 1e15)::bigint as id from range(2000), to: raw.fresh}\n",
	)
	random, csv := rand.New(rand.NewPCG(1, 2)), "id,micros\n"
	for range 2000 {
		csv += fmt.Sprintf("%d,%d\n", 4e15+random.Int64N(1e15), 1.7e15+random.Int64N(1e14))
	}
	p.WriteFile("tickets.csv", csv)
	p.WantRun("ok ok")
	p.WantRows("select count(*) from raw.tickets", "2000")
	p.Edit("users:", "policy: {many_matches_share: 0.05}\nusers:")
	p.WantRun("denied denied")
}

func TestALoadsErrorQuotesNoMatch(t *testing.T) {
	p := projecttest.New(t, strings.Replace(ticketsProject, `"*": public`, "n: {class: public, type: integer}", 1))
	p.WriteFile("tickets.csv", "n\n1\nzq7@example.org\n")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "[email]")
	wantNowhere(p, "zq7@")
}

func TestTheProposedBlockLoads(t *testing.T) {
	p := projecttest.New(t, "")
	odd := []string{"true", "a: b # c", "line\nbreak", "<<", "1st", "\u2028x", "it's", "*", strings.Repeat("w", 1100)}
	csv := `KundenNr,Vorname,colour,Geburtsdatum,lat,Diagnose,where,who,amount,"` + strings.Join(odd, `","`) + "\"\n"
	for i := range 3 {
		csv += fmt.Sprintf(
			"%d,Zq,zq%[1]d@example.org,1980-01-02,48.7758,zq,Zqstraße %[1]d,Zq Zq%c,9.5%s\n",
			i,
			'a'+i,
			strings.Repeat(",x", len(odd)),
		)
	}
	p.WriteFile("export.csv", csv)
	proposed, err := executor.Classify(t.Context(), p.Dir, "export.csv", executor.FileOptions{})
	projecttest.Must(t, err)
	if strings.Contains(strings.ToLower(fmt.Sprint(proposed)), "zq") {
		t.Errorf("a value is shown: %v", proposed)
	}
	projecttest.WantContains(
		t,
		proposed.Block,
		"KundenNr: {class: identifier, subject: customer}",
		"3 of the kind email, first in rows 1, 2, 3",
	)
	p.Edit(
		"version: 1\n",
		"version: 1\npipelines: {p: {steps: [{from: s, to: raw.s, area: protected}]}}\nsources:\n  s:\n    file: export.csv\n    "+
			strings.ReplaceAll(
				proposed.Block,
				"\n",
				"\n    ",
			),
	)
	p.WantRun("ok")
	var classes []string
	for _, c := range p.Describe("raw.s").Columns {
		classes = append(classes, string(c.Classes[0]))
	}
	want := "identifier identifier identifier quasi quasi sensitive identifier identifier public" +
		strings.Repeat(" public", len(odd))
	if got := strings.Join(classes, " "); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
