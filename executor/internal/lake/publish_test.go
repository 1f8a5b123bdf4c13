package lake_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const deltaLog = "lake/open/raw/t/_delta_log"

func TestAClosedTableLosesItsDeltaLog(t *testing.T) {
	p := projecttest.New(t, `
tables: {raw.t: {publish: delta}}
sources: {s: {file: s.csv, columns: {n: public}}}
pipelines: {main: {steps: [{from: s, to: raw.t}]}}
`)
	p.WriteFile("s.csv", "n\n1\n")
	p.WantRun("ok")
	before := len(p.StateFiles(deltaLog))
	p.Edit("n: public", "n: sensitive")
	p.WantRun("denied")
	if after := len(p.StateFiles(deltaLog)); before != 1 || after != 0 {
		t.Errorf("the log had %d files, and has %d", before, after)
	}
}

func TestADeltaLogFollowsItsDeclaration(t *testing.T) {
	p := projecttest.New(t, `
tables: {raw.t: {publish: delta}}
pipelines: {main: {steps: [{sql: select 1 n, to: raw.t}]}}
`)
	wantCommits := func(want int) {
		t.Helper()
		if got := len(p.StateFiles(deltaLog)); got != want {
			t.Fatalf("the log has %d files, want %d", got, want)
		}
	}
	p.WantRun("ok")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok")
	p.Maintain()
	wantCommits(2)

	projecttest.Must(t, os.Remove(filepath.Join(p.Dir, ".sluice", deltaLog, "00000000000000000000.json")))
	p.Reopen()
	report, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(t, err)
	if len(report.Notes) != 1 {
		t.Fatalf("the notes are %q", report.Notes)
	}
	projecttest.WantContains(t, report.Notes[0], "the Delta log of raw.t is behind", "delete the folder _delta_log")
	projecttest.Must(t, os.RemoveAll(filepath.Join(p.Dir, ".sluice", deltaLog)))
	p.Maintain()
	wantCommits(1)

	p.Edit("1 n,", "1 n, area: protected,")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "raw.t is protected")
	p.Edit("select 1 n, area: protected", "select uuid() id")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "column id", "Delta Lake has no type UUID")

	p.Edit("{publish: delta}", "{}")
	p.Maintain()
	wantCommits(0)
}
