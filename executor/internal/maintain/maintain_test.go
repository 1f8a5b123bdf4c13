package maintain_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestLandingIsEmptiedOnceLoadedAndFilledWhenNeeded(t *testing.T) {
	p := projecttest.New(t, `
sources:
  all: {file: all.csv}
  news: {file: news*.csv}
pipelines:
  main:
    steps:
      - {from: all, to: landing.all_rows}
      - {sql: "select n from landing.all_rows", to: raw.all_rows}
      - {from: news, to: landing.news, mode: append}
      - {sql: "from landing.news", to: raw.news, mode: append}
`)
	p.WriteFile("all.csv", "n\n1\n")
	p.WriteFile("news1.csv", "n\n10\n")
	const state = "select (select count(*) from landing.all_rows), (select count(*) from landing.news), (select sum(n) from raw.all_rows), sum(n) from raw.news"
	p.WantRun("ok ok ok ok")
	p.WantRows(state, "0 0 1 10")
	p.WriteFile("news2.csv", "n\n20\n")
	p.Edit("sources:", "policy: {min_k: 6}\nsources:")
	p.WantRun("ok ok ok ok")
	p.WantRun("unchanged unchanged unchanged unchanged")
	p.WantRows(state, "0 0 1 30")
	p.Edit("select n from", "select 5 * n as n from")
	p.WantRun("unchanged ok unchanged unchanged")
	p.WantRows(state, "0 0 5 30")
	for path := range p.StateFiles("lake/open/landing") {
		if strings.HasSuffix(path, ".parquet") {
			t.Errorf("%s is left", path)
		}
	}
}

func TestRowsAndVersionsExpire(t *testing.T) {
	p := projecttest.New(t, `
tables:
  raw.events: {retention: {keep: 100y, column: day}}
sources:
  events: {file: events*.csv}
pipelines:
  main:
    steps:
      - {from: events, to: raw.events, mode: append, area: protected}
      - {sql: "from raw.events", to: explorative.trial, area: protected}
      - {sql: "select n from explorative.trial", to: distilled.kept, area: protected}
`)
	today := time.Now().UTC().Format(time.DateOnly)
	p.WriteFile("events1.csv", "n,day\n1,1800-01-01\n2,2001-01-01\n3,"+today+"\n")
	p.MustRun()
	p.WriteFile("events2.csv", "n,day\n4,\n")
	p.MustRun()
	if m := p.Maintain(); len(m.Tables) > 0 {
		t.Errorf("nothing is old, and yet: %+v", m)
	}
	p.WantRows("select list(n order by n) from distilled.kept", "[2 3 4]")

	projecttest.WantContains(t, p.DecodedFiles(), "<11323>") // 2001-01-01
	p.Edit(
		"100y, column: day}}",
		"1y, column: day}}\n  explorative.trial: {retention: 1s}\n  distilled.kept: {history: 1s}",
	)
	time.Sleep(1100 * time.Millisecond)
	got := fmt.Sprint(p.Maintain().Tables)
	if got != "[{distilled.kept 0 1 0 } {explorative.trial 3 1 0 } {raw.events 1 0 0 }]" {
		t.Errorf("maintenance did %s", got)
	}
	p.WantRows(
		"select (select count(*) from explorative.trial), (select count(*) from distilled.kept), list(n order by n) from raw.events",
		"0 3 [3 4]",
	)
	if strings.Contains(p.DecodedFiles(), "<11323>") {
		t.Error("an expired row is still in a file")
	}
}

func TestMaintenanceCompactsAndSweepsBesideAWriter(t *testing.T) {
	p := projecttest.New(t, `
sources:
  events: {file: events*.csv}
pipelines:
  main:
    steps:
      - {from: events, to: delivery.events, mode: append}
      - {sql: "from delivery.events", to: delivery.copy}
zones: [{name: delivery, from: [sources], historized: false}]
`)
	load := func(from, to int) {
		for i := from; i < to; i++ {
			p.WriteFile(fmt.Sprintf("events%d.csv", i), fmt.Sprintf("n\n%d\n", i))
			p.WantRun("ok ok")
		}
	}
	load(0, 4)
	p.WriteFile(".sluice/lake/open/delivery/never/data/1-staged.parquet", "")
	if m := p.Maintain(); m.Orphans != 1 || fmt.Sprint(m.Tables) != "[{delivery.events 0 0 4 }]" {
		t.Errorf("maintenance did %+v", m)
	}
	p.WantRun("unchanged unchanged")

	other, writing := &projecttest.Project{Project: p.OpenAnother(), T: t}, make(chan struct{})
	var maintaining sync.WaitGroup
	maintaining.Go(func() {
		for {
			select {
			case <-writing:
				return
			default:
				m, err := other.Service().Maintainer.Maintain(t.Context(), projecttest.Owner)
				if err != nil || strings.Contains(fmt.Sprint(m), "missing") {
					t.Errorf("%+v, %v", m, err)
				}
			}
		}
	})
	load(4, 9)
	close(writing)
	maintaining.Wait()
	p.WantRows("select list(n) from delivery.copy", "[0 1 2 3 4 5 6 7 8]")
}
