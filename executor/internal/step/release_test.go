package step_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const visits = `
sources: {visits: {file: visits.csv, columns: {id: {class: identifier, subject: patient}, zip: {class: quasi, type: string}, n: public}}}
pipelines:
  main:
    steps:
      - {from: visits, to: raw.visits, area: protected}
`

// patients gives each of the ids from first to last a row.
func patients(first, last int, zip string) string {
	var lines strings.Builder
	for id := first; id <= last; id++ {
		fmt.Fprintf(&lines, "%d,%s,%[1]d\n", id, zip)
	}
	return lines.String()
}

func writeVisits(p *projecttest.Project, lines ...string) {
	p.WriteFile("visits.csv", "id,zip,n\n"+strings.Join(lines, ""))
}

func wantRule(t *testing.T, step executor.StepReport, rule string) {
	t.Helper()
	if len(step.Violations) != 1 || step.Violations[0].Rule != rule {
		t.Errorf("got %+v, want only %s", step.Violations, rule)
	}
}

func TestSuppressionHasALimit(t *testing.T) {
	p := projecttest.New(
		t,
		visits+"      - {sql: from raw.visits, to: delivery.visits, anonymize: {columns: {zip: {prefix: 2}}}}",
	)
	writeVisits(p, patients(1, 9, "70173"), patients(10, 10, "80331"))
	if got := p.WantRun("ok ok")[1].Anonymity; got.SmallestGroup != 9 || got.WithheldRows != 1 {
		t.Errorf("measured %+v", got)
	}
	writeVisits(p, patients(1, 8, "70173"), patients(9, 10, "80331"))
	wantRule(t, p.WantRun("ok denied")[1], "suppression")
	p.WantRows("select zip, count(*) from delivery.visits group by all", "70*** 9")

	files := len(p.StateFiles("lake/open"))
	p.Edit("anonymize: {", "anonymize: {max_suppression: 0.2, ")
	p.WantRun("unchanged ok")
	if now := len(p.StateFiles("lake/open")); now != files {
		t.Errorf("the release has %d files after %d, so its earlier version shows who left", now, files)
	}
}

func TestAnAppendedReleaseKeepsEachPseudonymInOneGroup(t *testing.T) {
	p := projecttest.New(
		t,
		visits+"      - {sql: from raw.visits, to: delivery.visits, mode: append, anonymize: {columns: {id: pseudonymize}}}",
	)
	writeVisits(p, patients(1, 5, "70173"))
	p.WantRun("ok ok")
	p.Reopen()
	writeVisits(p, patients(1, 6, "70173"))
	p.WantRun("ok ok")

	writeVisits(p, patients(6, 10, "80331"))
	wantRule(t, p.WantRun("ok denied")[1], "pseudonym")
	// A batch cannot hide among the rows that were released before it.
	writeVisits(p, patients(7, 7, "70173"))
	wantRule(t, p.WantRun("ok denied")[1], "suppression")
	p.WantRows("select count(*), count(distinct id), min(length(id)) from delivery.visits", "11 6 64")
}

func TestPseudonymsAgreeOnlyWithinADomain(t *testing.T) {
	p := projecttest.New(t, visits+`
      - {sql: from raw.visits, to: delivery.a, anonymize: {columns: {id: pseudonymize}}}
      - {sql: from raw.visits, to: delivery.b, anonymize: {columns: {id: pseudonymize}}}
      - {sql: from raw.visits, to: delivery.c, anonymize: {columns: {id: {pseudonymize: delivery.a}}}}
`)
	writeVisits(p, patients(1, 5, "70173"))
	p.WantRun("ok ok ok ok")
	p.WantRows("select count(*) from delivery.a join delivery.b using (id)", "0")
	p.WantRows("select count(*) from delivery.a join delivery.c using (id, n)", "5")
}

func TestRowsThatLeaveAProtectedAreaAreShuffled(t *testing.T) {
	p := projecttest.New(t, visits+`
      - {sql: select n from raw.visits order by n, to: delivery.plain}
      - {sql: from raw.visits order by n, to: delivery.anonymized, anonymize: {}}
`)
	writeVisits(p, patients(1, 100, "70173"))
	p.WantRun("ok ok ok")
	for _, table := range []string{"delivery.plain", "delivery.anonymized"} {
		p.WantRows("select count(*), list(n) = list(n order by n) from "+table, "100 false")
	}
}

func TestRowsAreUnlinkedOnceTheirPseudonymIsLeftOut(t *testing.T) {
	p := projecttest.New(t, visits+`
      - {sql: "select id, n from raw.visits, range(20) order by id", to: delivery.linked, anonymize: {columns: {id: pseudonymize}}}
      - {sql: select n from delivery.linked, to: delivery.unlinked}
`)
	writeVisits(p, patients(1, 50, "70173"))
	p.WantRun("ok ok ok")
	p.WantRows(
		"select count(*), count(*) filter (n = before) < 100 from (select n, lag(n) over () as before from delivery.unlinked)",
		"1000 true",
	)
}

func TestAnEditedHierarchyRunsItsStepAgain(t *testing.T) {
	p := projecttest.New(
		t,
		visits+"      - {sql: from raw.visits, to: delivery.visits, anonymize: {columns: {zip: {hierarchy: zips.csv, level: 1}}}}",
	)
	writeVisits(p, patients(1, 5, "70173"))
	p.WriteFile("zips.csv", "70173,Stuttgart\n")
	p.WantRun("ok ok")
	p.WantRun("unchanged unchanged")
	p.WriteFile("zips.csv", "70173,South\n")
	p.WantRun("unchanged ok")
	p.WantRows("select distinct zip from delivery.visits", "South")
}

func TestAReleaseSaysWhenItsDiversityRestsOnSpelling(t *testing.T) {
	sensitive := strings.Replace(visits, "n: public", "n: sensitive", 1)
	p := projecttest.New(t, sensitive+"      - {sql: from raw.visits, to: delivery.visits, anonymize: {l: 3}}")
	writeVisits(p, "1,70173,flu\n2,70173,Flu\n3,70173,\"FLU \"\n4,70173,flu\n5,70173,flu\n")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok")[1].Notes), "it is 3, and would be 1", `lower(trim("n"))`)
	writeVisits(p, "1,70173,flu\n2,70173,gout\n3,70173,mumps\n4,70173,flu\n5,70173,flu\n")
	if notes := p.WantRun("ok ok")[1].Notes; len(notes) > 0 {
		t.Errorf("the notes are %q", notes)
	}
}
