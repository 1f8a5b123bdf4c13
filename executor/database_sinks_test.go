//go:build integration

package executor_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
)

func (s server) want(t *testing.T, query, want string) {
	t.Helper()
	var got string
	if must(t, s.DB.QueryRow(query).Scan(&got)); got != want {
		t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

func (s server) receivesTypes(t *testing.T) {
	p := newProject(t, `
sources: {back: {database: {url_env: SHOP_URL, table: "odd name"}}}
sinks: {out: {database: {url_env: SHOP_URL, table: "odd name"}, protected: true}}
pipelines:
  out:
    steps:
      - to: raw.out
        area: protected
        sql: >
          select 9223372036854775807 - i as "n""; --", 1234567890123456789012345678.0123456789 as d, 1.2345678::float as f, 0.1::double + 0.2 as x,
            e'a\t''😀\n' || '\N' as t, '' as e, null::text as z, '\x00\xFF'::blob as b, date '0999-12-31' as day,
            timestamp '2100-01-02 03:04:05.678901' as moment, true as flag, timestamptz '2020-01-01 05:00:00+05' as utc, {a: [1]} as nested
          from range(2500) r(i)
      - {sql: from raw.out, sink: out}
  back: {steps: [{from: back, to: raw.back, area: protected}]}
`)
	p.runWith(executor.RunOptions{Pipeline: "out"}, "ok ok")
	p.runWith(executor.RunOptions{Pipeline: "out", Full: true}, "ok ok")
	p.runWith(executor.RunOptions{Pipeline: "back"}, "ok")
	p.wantRows("select count(*) from (select * exclude (nested) from raw.out intersect all select * exclude (nested) from raw.back)", "2500")
	p.wantRows("select count(*), min(nested) from raw.back", `2500 {"a":[1]}`)
}

func (s server) receivesAllOrNothing(t *testing.T) {
	s.exec(t, "create table totals (n int check (n <> 15000), note text); insert into totals values (-1, 'old')")
	p := newProject(t, `
sinks: {out: {database: {url_env: SHOP_URL, table: totals}}}
pipelines: {main: {steps: [{sql: "from range(20000) r(n)", to: delivery.n}, {sql: from delivery.n, sink: out, mode: overwrite}]}}
`)
	wantIn(t, p.run("ok failed")[1].Error, "breaks a constraint")
	s.want(t, "select sum(n) from totals", "-1")
	p.edit("20000", "3")
	p.run("ok ok")
	p.run("unchanged unchanged")
	s.want(t, "select sum(n) from totals", "3")

	// The catalog goes back to the moment of the delivery, as if the run had been killed before its commit.
	p.edit("overwrite", "append")
	p.edit("range(3)", "range(15000, 15001)")
	p.run("ok failed")
	s.exec(t, "drop table totals; create table totals (n int)")
	store := p.Service().Store
	nodes, err := store.Get(t.Context(), catalog.DatasetKey("sink.out"), catalog.Key{Kind: "table_memory", ID: "sink.out"}, catalog.Key{Kind: "pending_delivery", ID: "sink.out sql delivery.n"})
	must(t, err)
	p.run("unchanged ok")
	must(t, store.Commit(t.Context(), catalog.Change{Put: nodes}))
	p.run("unchanged ok")
	p.run("unchanged unchanged")
	p.edit("range(15000, 15001)", "range(1, 2)")
	p.run("ok ok")
	s.want(t, "select sum(n) from totals", "15001")
	if !s.postgres {
		s.exec(t, "alter table totals engine = MyISAM")
		p.edit("range(1, 2)", "range(2)")
		wantIn(t, p.run("ok failed")[1].Error, "no InnoDB table")
	}
}

func (s server) receivesReleases(t *testing.T) {
	p := newSinkingPeople(t)
	p.edit("{file: public.csv}", "{database: {url_env: SHOP_URL, table: released}}")
	p.edit("select id, zip, team from delivery.people\", sink: public,", "select id, zip, team, 1 as one from delivery.people\", sink: public,")
	p.run("unchanged unchanged unchanged ok")
	p.edit("sink: public,", "sink: public, mode: append,")
	p.write("people.csv", p.read("people.csv")+"12,name12z,A7012,team12\n")
	p.run("ok ok ok ok")
	s.want(t, "select count(*) from released where zip = 'A7***'", "25")
	wantIn(t, fmt.Sprint(p.erase("person", "3").Unreached), "sink.public at public.csv and released in the")
}
