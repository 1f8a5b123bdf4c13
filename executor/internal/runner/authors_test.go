package runner_test

import (
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/policy"
)

func scientist(name string, clearance ...string) policy.Principal {
	return policy.Principal{Name: name, Roles: []string{"data_scientist"}, Clearance: clearance}
}

func newLab(t *testing.T) *projecttest.Project {
	t.Helper()
	p := projecttest.New(t, projecttest.People)
	p.WriteFile("people.csv", "id,zip,age,born,illness\n1,70173,30,1990-01-01,flu\n")
	p.WriteFile("notes.csv", "n\n1\n")
	p.WriteFile("more.csv", "n\n2\n")
	p.MustRun()
	return p
}

func save(p *projecttest.Project, who policy.Principal, sql, table, status string) executor.StepReport {
	p.T.Helper()
	report, err := p.Save(p.T.Context(), who, sql, table, false)
	projecttest.Must(p.T, err)
	projecttest.WantStatuses(p.T, report, status)
	return report.Steps[0]
}

func ingestProtected(p *projecttest.Project, who policy.Principal, file, table string) {
	p.T.Helper()
	in := executor.Ingestion{File: file, To: table, Area: catalog.Protected, Append: true}
	report, err := p.Ingest(p.T.Context(), who, in, executor.RunOptions{})
	projecttest.Must(p.T, err)
	projecttest.WantStatuses(p.T, report, "ok")
}

func read(p *projecttest.Project, who policy.Principal, from string) error {
	return p.Query(p.T.Context(), who, "FROM "+from, &projecttest.Rows{})
}

func TestAnAuthorReadsASavedResultWhileClearedForItsInputs(t *testing.T) {
	p := newLab(t)
	kim := scientist("kim", "raw.people")
	save(p, kim, "select zip from raw.people", "explorative.zips", "ok")
	save(p, kim, "from explorative.zips", "explorative.again", "ok")
	p.Maintain()
	for _, table := range []string{"explorative.zips", "explorative.again", "explorative.zips AT (VERSION => 1)"} {
		projecttest.Must(t, read(p, kim, table))
		projecttest.WantError(t, read(p, scientist("kim"), table), "made from: raw.people", "request raw.people")
		projecttest.WantError(t, read(p, scientist("lee", "raw"), table), "lee has no clearance")
	}
	save(p, scientist("kim"), "from explorative.zips", "explorative.late", "denied")
}

func TestAnIngestOfADeclaredSourceGivesNoClearanceForIt(t *testing.T) {
	p := newLab(t)
	ingestProtected(p, scientist("kim"), "people.csv", "explorative.people")
	projecttest.WantError(t, read(p, scientist("kim"), "explorative.people"), "made from: source.people")
	projecttest.Must(t, read(p, scientist("kim", "source.people"), "explorative.people"))
}

func TestAppendingToATableOpensNoneOfItsRows(t *testing.T) {
	p := newLab(t)
	kim, lee := scientist("kim"), scientist("lee")
	ingestProtected(p, kim, "notes.csv", "explorative.notes")
	projecttest.Must(t, read(p, kim, "explorative.notes"))
	ingestProtected(p, lee, "more.csv", "explorative.notes")
	projecttest.WantError(t, read(p, lee, "explorative.notes"), "lee has no clearance")
	projecttest.WantError(t, read(p, kim, "explorative.notes"), "kim has no clearance")
}

func TestReplacingAColleaguesTableWarnsUntilThatIsEnforced(t *testing.T) {
	p := newLab(t)
	kim, lee := scientist("kim", "raw"), scientist("lee")
	save(p, kim, "select zip from raw.people", "explorative.shared", "ok")
	warned := save(p, lee, "select 1 as n", "explorative.shared", "ok").Warnings
	if len(warned) != 1 || warned[0].Rule != "overwrite" {
		t.Errorf("the warnings are %+v", warned)
	}
	if read(p, lee, "explorative.shared AT (VERSION => 1)") == nil {
		t.Error("replacing a table has opened its old version")
	}

	p.Edit("sources:", "policy: {enforce: [overwrite]}\nsources:")
	save(p, lee, "select 2 as n", "explorative.shared", "ok")
	save(p, kim, "select 2 as n", "explorative.shared", "denied")
	report, err := p.ForceSave(t.Context(), kim, "select 2 as n", "explorative.shared", false)
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok")
	save(p, lee, "select 3 as n", "explorative.shared", "denied")
}

func TestAFormerAuthorCannotTakeATableBack(t *testing.T) {
	p := newLab(t)
	p.Edit("sources:", "policy: {enforce: [overwrite]}\nsources:")
	const table = "explorative.notes"
	kim, lee := scientist("kim"), scientist("lee", "raw")
	ingestProtected(p, kim, "notes.csv", table)
	wantStatus := func(status string) func(executor.Report, error) {
		return func(report executor.Report, err error) {
			t.Helper()
			projecttest.Must(t, err)
			projecttest.WantStatuses(t, report, status)
		}
	}
	wantStatus("ok")(p.ForceSave(t.Context(), lee, "select zip from raw.people", table, true))
	wantStatus("denied")(p.ForceRestore(t.Context(), kim, table, 1))
	cleared := scientist("kim", "explorative")
	wantStatus("denied")(p.Restore(t.Context(), cleared, table, 1))
	wantStatus("ok")(p.ForceRestore(t.Context(), cleared, table, 1))
}
