package step_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestAnExpectationOnTheTimeIsCheckedWhenNothingHasChanged(t *testing.T) {
	p := projecttest.New(t, `
sources: {beats: {file: "beats*.csv"}}
pipelines:
  main:
    steps:
      - {from: beats, to: raw.overwritten, expectations: [&fresh {name: fresh, check: until > now()}]}
      - {from: beats, to: raw.appended, mode: append, expectations: [*fresh]}
      - {from: beats, to: raw.warned, expectations: [{check: until > current_timestamp, action: warn}]}
      - {from: beats, to: raw.filtered, expectations: [{check: until > now(), action: drop}]}
      - {from: beats, to: raw.timeless, expectations: [{check: "known = 1 or 'now' = 'today'"}]}
      - {sql: select now() as loaded, to: raw.stamped}
`)
	// On a slow machine the row may be stale before the first run is over. It then gets longer to live.
	var until time.Time
	for life := 2 * time.Second; time.Now().After(until); life *= 2 {
		until = time.Now().Add(life)
		p.WriteFile("beats.csv", "known,until\n1,"+until.UTC().Format("2006-01-02 15:04:05.000000")+"\n")
		_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
		projecttest.Must(t, err)
	}
	time.Sleep(time.Until(until))

	steps := p.WantRun("failed failed unchanged ok unchanged unchanged")
	projecttest.WantContains(t, steps[0].Error, "fresh: 1 of 1 rows fail")
	projecttest.WantContains(t, steps[1].Error, "fresh: 1 of 1 rows fail")
	if checked := steps[2].Expectations; len(checked) != 1 || checked[0].Failed != 1 {
		t.Errorf("the warning's counts are %v", checked)
	}
	p.WantRows("select count(*) from raw.filtered", "0")
	projecttest.WantContains(t, fmt.Sprint(steps[5].Notes), "its sql reads the clock")

	// Only the last rows count for an append.
	p.WriteFile("beats2.csv", "known,until\n1,2999-01-01 00:00:00\n")
	p.WantRun("failed ok ok ok ok unchanged")
	p.WantRun("failed unchanged unchanged ok unchanged unchanged")
	// That holds too once compaction has mixed them with the stale ones.
	for _, year := range []string{"2997", "2998"} {
		p.WriteFile("beats"+year+".csv", "known,until\n1,"+year+"-01-01 00:00:00\n")
		p.WantRunWith(executor.RunOptions{Select: []string{"raw.appended"}}, "ok")
	}
	if done := p.Maintain().Tables; len(done) != 1 || done[0].FilesCompacted < 4 {
		t.Fatalf("maintenance did %+v", done)
	}
	p.WantRunWith(executor.RunOptions{Select: []string{"raw.appended"}}, "unchanged")
}
