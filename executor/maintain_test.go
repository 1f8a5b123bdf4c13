package executor_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/contract"
)

func (p *project) maintain() contract.Maintenance {
	p.t.Helper()
	m, err := p.Service().Maintainer.Maintain(p.t.Context(), owner)
	must(p.t, err)
	for _, table := range m.Tables {
		if table.Error != "" {
			p.t.Fatal(table.Error)
		}
	}
	return m
}

func TestLandingIsEmptiedOnceLoadedAndFilledWhenNeeded(t *testing.T) {
	p := newProject(t, `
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
	p.write("all.csv", "n\n1\n")
	p.write("news1.csv", "n\n10\n")
	const state = "select (select count(*) from landing.all_rows), (select count(*) from landing.news), (select sum(n) from raw.all_rows), sum(n) from raw.news"
	p.run("ok ok ok ok")
	p.wantRows(state, "0 0 1 10")
	p.write("news2.csv", "n\n20\n")
	p.edit("sources:", "policy: {min_k: 6}\nsources:")
	p.run("ok ok ok ok")
	p.run("unchanged unchanged unchanged unchanged")
	p.wantRows(state, "0 0 1 30")
	p.edit("select n from", "select 5 * n as n from")
	p.run("unchanged ok unchanged unchanged")
	p.wantRows(state, "0 0 5 30")
	for path := range p.files("lake/open/landing") {
		if strings.HasSuffix(path, ".parquet") {
			t.Errorf("%s is left", path)
		}
	}
}

func TestRowsAndVersionsExpire(t *testing.T) {
	p := newProject(t, `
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
	p.write("events1.csv", "n,day\n1,1800-01-01\n2,2001-01-01\n3,"+today+"\n")
	p.runAll()
	p.write("events2.csv", "n,day\n4,\n")
	p.runAll()
	if m := p.maintain(); len(m.Tables) > 0 {
		t.Errorf("nothing is old, and yet: %+v", m)
	}
	p.wantRows("select list(n order by n) from distilled.kept", "[2 3 4]")

	wantIn(t, p.everything(), "<11323>") // 2001-01-01
	p.edit(
		"100y, column: day}}",
		"1y, column: day}}\n  explorative.trial: {retention: 1s}\n  distilled.kept: {history: 1s}",
	)
	time.Sleep(1100 * time.Millisecond)
	if got := fmt.Sprint(
		p.maintain().Tables,
	); got != "[{distilled.kept 0 1 0 } {explorative.trial 3 1 0 } {raw.events 1 0 0 }]" {
		t.Errorf("maintenance did %s", got)
	}
	p.wantRows(
		"select (select count(*) from explorative.trial), (select count(*) from distilled.kept), list(n order by n) from raw.events",
		"0 3 [3 4]",
	)
	if strings.Contains(p.everything(), "<11323>") {
		t.Error("an expired row is still in a file")
	}
}

func TestMaintenanceCompactsAndSweepsBesideAWriter(t *testing.T) {
	p := newProject(t, `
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
			p.write(fmt.Sprintf("events%d.csv", i), fmt.Sprintf("n\n%d\n", i))
			p.run("ok ok")
		}
	}
	load(0, 4)
	p.write(".sluice/lake/open/delivery/never/data/1-staged.parquet", "")
	if m := p.maintain(); m.Orphans != 1 || fmt.Sprint(m.Tables) != "[{delivery.events 0 0 4 }]" {
		t.Errorf("maintenance did %+v", m)
	}
	p.run("unchanged unchanged")

	other, writing := &project{Project: p.open(), t: t}, make(chan struct{})
	var maintaining sync.WaitGroup
	maintaining.Go(func() {
		for {
			select {
			case <-writing:
				return
			default:
				if m, err := other.Service().Maintainer.Maintain(
					t.Context(),
					owner,
				); err != nil ||
					strings.Contains(fmt.Sprint(m), "missing") {
					t.Errorf("%+v, %v", m, err)
				}
			}
		}
	})
	load(4, 9)
	close(writing)
	maintaining.Wait()
	p.wantRows("select list(n) from delivery.copy", "[0 1 2 3 4 5 6 7 8]")
}
