package runner_test

import (
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

func TestOnlyNewDataMakesATableFresh(t *testing.T) {
	p := projecttest.New(t, `
tables:
  raw.people: {freshness: 1h}
  raw.merged: {freshness: 1h}
  harmonized.copy: {freshness: 1h}
  harmonized.view: {freshness: 1h}
sources:
  people: {file: people*.csv, columns: {id: {class: identifier, subject: person}, "*": public}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected, mode: append}
      - {from: people, to: raw.merged, area: protected, mode: merge, key: id}
      - {sql: select * from raw.people, to: harmonized.copy, area: protected}
      - {sql: from raw.people, to: harmonized.view, area: protected, mode: view}
`)
	refreshed := func() map[string]time.Time {
		all, err := p.CheckFreshness(t.Context(), projecttest.Owner)
		projecttest.Must(t, err)
		times := map[string]time.Time{}
		for _, f := range all {
			times[f.Table] = f.Refreshed
			if f.Stale != f.Refreshed.IsZero() {
				t.Errorf("%s", f)
			}
		}
		return times
	}
	last := refreshed()
	wantRefreshed := func(after string, want bool) {
		t.Helper()
		now := refreshed()
		for table, at := range now {
			if at.After(last[table]) != want || at.Before(last[table]) || len(now) != 4 {
				t.Errorf("after %s, %s has gone from %s to %s", after, table, last[table], at)
			}
		}
		last = now
	}
	p.WriteFile("people1.csv", "id,n\n7001,1\n7002,2\n")
	p.MustRun()
	wantRefreshed("the first run", true)
	p.WriteFile("people2.csv", "id,n\n7003,3\n")
	p.MustRun()
	wantRefreshed("a new file", true)

	p.WantRunWith(executor.RunOptions{Full: true}, "unchanged unchanged ok ok")
	wantRefreshed("--full", false)
	p.WriteFile("people3.csv", "id,n\n")
	p.MustRun()
	wantRefreshed("a file without rows", false)
	p.Edit("select *", "select distinct *")
	p.Edit(`"*": public`, `n: sensitive`)
	p.MustRun()
	wantRefreshed("an edit and a new label", false)
	p.Maintain()
	p.Erase("person", "7001")
	p.MustRun()
	wantRefreshed("maintenance and an erasure", false)
	view, err := p.Service().Describe(t.Context(), projecttest.Owner, contract.Ref{Name: "harmonized.view"})
	projecttest.Must(t, err)
	if f := view.Freshness; f == nil || !f.Refreshed.Equal(last["raw.people"]) {
		t.Errorf("the view's freshness is %v", f)
	}
}
