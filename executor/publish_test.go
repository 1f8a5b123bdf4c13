package executor_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

const deltaLog = "lake/open/raw/t/_delta_log"

func TestAClosedTableLosesItsDeltaLog(t *testing.T) {
	p := newProject(t, `
tables: {raw.t: {publish: delta}}
sources: {s: {file: s.csv, columns: {n: public}}}
pipelines: {main: {steps: [{from: s, to: raw.t}]}}
`)
	p.write("s.csv", "n\n1\n")
	p.run("ok")
	before := len(p.files(deltaLog))
	p.edit("n: public", "n: sensitive")
	p.run("denied")
	if after := len(p.files(deltaLog)); before != 1 || after != 0 {
		t.Errorf("the log had %d files, and has %d", before, after)
	}
}

func TestADeltaLogFollowsItsDeclaration(t *testing.T) {
	p := newProject(t, `
tables: {raw.t: {publish: delta}}
pipelines: {main: {steps: [{sql: select 1 n, to: raw.t}]}}
`)
	wantCommits := func(want int) {
		t.Helper()
		if got := len(p.files(deltaLog)); got != want {
			t.Fatalf("the log has %d files, want %d", got, want)
		}
	}
	p.run("ok")
	p.runWith(executor.RunOptions{Full: true}, "ok")
	p.maintain()
	wantCommits(2)

	must(t, os.Remove(filepath.Join(p.dir, ".sluice", deltaLog, "00000000000000000000.json")))
	p.reopen()
	report, err := p.Run(t.Context(), owner, executor.RunOptions{})
	if must(t, err); len(report.Notes) != 1 {
		t.Fatalf("the notes are %q", report.Notes)
	}
	wantIn(t, report.Notes[0], "the Delta log of raw.t is behind", "delete the folder _delta_log")
	must(t, os.RemoveAll(filepath.Join(p.dir, ".sluice", deltaLog)))
	p.maintain()
	wantCommits(1)

	p.edit("1 n,", "1 n, area: protected,")
	wantIn(t, p.run("failed")[0].Error, "raw.t is protected")
	p.edit("select 1 n, area: protected", "select uuid() id")
	wantIn(t, p.run("failed")[0].Error, "column id", "Delta Lake has no type UUID")

	p.edit("{publish: delta}", "{}")
	p.maintain()
	wantCommits(0)
}
