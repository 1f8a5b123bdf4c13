package executor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const labResults = `
openlineage: {file: .sluice/events.jsonl}
sources: {s: {file: "in/*.csv", columns: {id: {class: identifier, subject: patient}, result: sensitive}}}
pipelines:
  main:
    steps:
      - {from: s, to: raw.p, area: protected, mode: append, expectations: [{check: id > 0, action: quarantine}]}
`

var (
	uncleared = policy.Principal{Name: "sam", Roles: []string{"admin"}}
	cleared   = policy.Principal{Name: "kim", Roles: []string{"engineer"}, Clearance: []string{"raw"}}
	anAlias   = regexp.MustCompile(`file-[a-p]{16}`)
)

func (p *project) wantNoCanary(shown ...any) {
	p.t.Helper()
	places := p.files("")
	places["what is shown"] = fmt.Sprint(shown...)
	for place, content := range places {
		if at := strings.Index(content, "Canary"); at >= 0 {
			p.t.Errorf("%s has a protected name: %q", place, content[max(0, at-80):at+6])
		}
	}
}

func (p *project) runsAs(who policy.Principal) string {
	p.t.Helper()
	runs, err := p.Runs(p.t.Context(), who, "", 100)
	must(p.t, err)
	return fmt.Sprint(runs)
}

func TestOnlyClearanceShowsTheNamesOfProtectedFiles(t *testing.T) {
	p := newProject(t, labResults)
	p.write("in/Canary O'Neil.csv", "id;result\n1;a\n2;b\n")
	p.write("in/Canary twin.csv", "id;result\n1;a\n2;b\n")
	checked, err := p.Check(t.Context(), uncleared, "")
	must(t, err)
	if _, err := os.Stat(p.keyFile); err == nil {
		t.Error("a check has made a master key")
	}
	wantIn(
		t,
		fmt.Sprint(p.run("ok ok")[0].Notes),
		"in/Canary twin.csv is left out: it has the same content as in/Canary O'Neil.csv",
	)
	p.run("unchanged unchanged")

	p.write("in/Canary_20240131.csv", "id,result\n3,a\n4,b,c\n5,d\n")
	wantIn(t, p.run("failed blocked")[0].Error, "in/Canary_20240131.csv, line 3")
	failed, err := p.Run(t.Context(), uncleared, executor.RunOptions{DryRun: true})
	must(t, err)
	must(t, os.Remove(filepath.Join(p.dir, "in/Canary_20240131.csv")))
	must(t, os.Symlink("nowhere", filepath.Join(p.dir, "in/Canary link.csv")))
	wantIn(t, p.run("failed blocked")[0].Error, `"in/Canary link.csv" does not exist`)

	wantIn(t, p.runsAs(cleared), "in/Canary_20240131.csv, line 3", "in/Canary twin.csv")
	p.wantNoCanary(checked, failed, p.runsAs(uncleared), p.audit())

	alias := anAlias.FindString(failed.Steps[0].Error)
	if _, err := p.Service().Reader.Reveal(t.Context(), uncleared, alias); fault.KindOf(err) != fault.Denied {
		t.Errorf("without clearance, %q gives %v", alias, err)
	}
	if revealed, err := p.Service().Reader.Reveal(
		t.Context(),
		cleared,
		alias,
	); err != nil ||
		revealed.Text != "in/Canary_20240131.csv" {
		t.Errorf("with clearance, %q gives %+v, %v", alias, revealed, err)
	}
}

func TestACertificateNamesProtectedFilesOnlyWithClearance(t *testing.T) {
	p := newProject(t, labResults)
	p.write("in/Canary.csv", "id,result\n1,a\n2,b\n")
	p.run("ok ok")
	export, err := p.Service().Privacy.ExportSubject(t.Context(), owner, contract.Subject{Kind: "patient", Value: "2"})
	must(t, err)
	if unreached := p.erase("patient", "1").Unreached; len(unreached) != 1 || unreached[0].Name != "in/Canary.csv" {
		t.Errorf("the owner is told of %+v", unreached)
	}
	listed, err := p.Service().Privacy.Erasures(t.Context(), uncleared, contract.Paging{Limit: 10})
	must(t, err)
	p.wantNoCanary(export, listed)
	alias := anAlias.FindString(fmt.Sprint(listed))
	if revealed, err := p.Service().Reader.Reveal(
		t.Context(),
		cleared,
		alias,
	); err != nil ||
		revealed.Text != "in/Canary.csv" {
		t.Errorf("%q gives %+v, %v", alias, revealed, err)
	}

	p.wantSound()
	must(t, p.Service().Store.Commit(t.Context(), catalog.Change{Delete: []catalog.Key{{Kind: "alias", ID: alias}}}))
	verified, err := p.Verify(t.Context(), owner)
	must(t, err)
	wantIn(t, fmt.Sprint(verified.Findings), "lacks the alias "+alias)
}

func TestAProtectedIngestStoresNoNameOfItsFileAndTellsOfThoseOfItsColumns(t *testing.T) {
	p := newProject(t, "openlineage: {file: .sluice/events.jsonl}")
	ingest := func(name, content, status string) executor.StepReport {
		t.Helper()
		p.write(name, content)
		report, err := p.Ingest(
			t.Context(),
			owner,
			executor.Ingestion{File: name, To: "raw.p", Area: catalog.Protected, Append: true},
			executor.RunOptions{},
		)
		must(t, err)
		wantStatuses(t, report, status)
		return report.Steps[0]
	}
	wantIn(
		t,
		ingest("Canary0.csv", "Zqx Canary,flu\nAnn Ames,gout\n", "failed").Error,
		"Canary0.csv, line 1",
		"`header_rows`",
	)
	wantIn(
		t,
		fmt.Sprint(ingest("Canary1.jsonl", `{"id":1,"kin":{"Zqx Canary":"sister"}}`, "ok").Notes),
		"are public",
		"takes 2 from its files",
	)
	if notes := ingest("Canary2.jsonl", `{"id":2,"kin":{"Bo Canary":"father"}}`, "ok").Notes; len(notes) > 0 {
		t.Errorf("the second load has the notes %q", notes)
	}
	ingest("Canary2.jsonl", `{"id":2,"kin":{"Bo Canary":"father"}}`, "unchanged")
	p.wantRows(`select kin->>'Bo Canary' from raw.p where id = 2`, "father")
	wantIn(t, fmt.Sprint(p.files("events.jsonl")), "COMPLETE")
	p.wantNoCanary()
}
