//go:build integration

package load_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func (s server) followsDeletedRows(t *testing.T) {
	s.exec(t, "create table items (basket int, line int, amount int, changed int, primary key (basket, line));"+
		"insert into items values (1, 1, 10, 1), (1, 2, 20, 1), (2, 1, 30, 1)")
	p := projecttest.New(t, `
sources:
  whole: {database: {url_env: SHOP_URL, table: items}}
  changes: {database: {url_env: SHOP_URL, table: items, cursor: changed, composite_keys: {id: [basket, line]}}}
pipelines:
  main:
    steps:
      - {from: whole, to: raw.whole, mode: merge, key: [basket, line], deletes: missing}
      - {from: changes, to: raw.changes, area: protected, mode: merge, key: id, deletes: missing}
      - {from: changes, to: raw.history, area: protected, mode: history, key: [basket, line], deletes: missing}
      - {from: changes, to: raw.unaware, area: protected, mode: merge, key: id}
`)
	const totals = "select (select sum(amount) from raw.whole), (select sum(amount) from raw.changes), sum(amount) from raw.history where valid_to is null"
	p.WantRun("ok ok ok ok")
	p.WantRun("unchanged unchanged unchanged unchanged")

	// The cursor sees nothing of this.
	s.exec(t, "delete from items where basket = 1 and line = 2")
	p.WantRun("ok ok ok unchanged")
	p.WantRows(totals, "40 40 40")
	p.WantRun("unchanged unchanged unchanged unchanged")
	full := p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok ok")
	projecttest.WantContains(t, fmt.Sprint(full[3].Notes), "no longer in the source: 1")

	s.exec(
		t,
		"update items set amount = 31, changed = 2 where basket = 2; insert into items values (1, 2, 21, 2); delete from items where basket = 1 and line = 1",
	)
	p.WantRun("ok ok ok ok")
	p.WantRows(totals, "52 52 52")
	p.WantRows(
		"select id, amount, valid_to is null from raw.history order by 1, 2",
		"1/1 10 false; 1/2 20 false; 1/2 21 true; 2/1 30 false; 2/1 31 true",
	)

	// A row that is restored with its old cursor value is told of.
	s.exec(t, "insert into items values (1, 1, 10, 1)")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok ok unchanged")[1].Notes), "raw.changes lacks: 1", "--full")
	s.exec(t, "delete from items where changed = 1")
	p.MustRun()

	s.exec(t, "delete from items")
	for _, step := range p.WantRun("failed failed failed unchanged")[:3] {
		projecttest.WantContains(t, step.Error, "the source came back empty")
	}
	p.WantRows(totals, "52 52 52")
	p.WantVerified()
}

func (s server) changesItsColumns(t *testing.T) {
	s.exec(t, "create table sales (id int primary key, amount int); insert into sales values (1, 10)")
	p := projecttest.New(t, loadDefinition("table: sales, cursor: id", `columns: {"*": public}`, "mode: append")+
		"      - {name: revenue, sql: select sum(amount) as n from raw.t, to: delivery.revenue}\n"+evolving)
	p.WantRun("ok ok")
	s.exec(
		t,
		"alter table sales "+s.either(
			"alter amount type",
			"modify amount",
		)+" bigint; insert into sales values (2, 5000000000)",
	)
	p.WantRun("ok ok")
	p.WantRows("from delivery.revenue", "5000000010")
	s.exec(t, "alter table sales rename column amount to total; insert into sales values (3, 1)")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok")[0].Warnings), "read by main/revenue")
}

func (s server) mergesANewColumnIntoAllRows(t *testing.T) {
	s.exec(
		t,
		"create table fees (id int primary key, total int, gone int); insert into fees values (1, 10, 0), (2, 20, 1), (3, 30, 0)",
	)
	p := projecttest.New(
		t,
		loadDefinition("table: fees, cursor: id", `columns: {"*": public}`, "mode: merge, key: id")+evolving,
	)
	p.WantRun("ok")
	s.exec(t, "alter table fees rename column total to gross")
	p.WantRun("ok")
	p.WantRows("select sum(gross), count(total) from raw.t", "60 0")
	p.WantRun("unchanged")
	p.Edit("key: id", "key: id, deletes: {flag: gone}")
	p.WantRun("ok")
	p.WantRows("select sum(gross) from raw.t", "40")
	p.WantRun("unchanged")
}
