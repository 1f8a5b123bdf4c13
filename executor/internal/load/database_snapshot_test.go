//go:build integration

package load_test

import (
	"slices"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const snapshotDefinition = `
tables: {raw.t: {freshness: 1h}}
sources: {shop: {database: {url_env: SHOP_URL, table: snapped, cursor: changed}}}
pipelines:
  main:
    steps:
      - {from: shop, to: raw.t, mode: merge, key: id}
      - {sql: select sum(total) as total from raw.t, to: harmonized.t}
`

func (s server) isCheckedFromASnapshot(t *testing.T) {
	s.exec(t, "create table snapped (id int primary key, changed int, total decimal(9,2))")
	defer s.exec(t, "drop table snapped")
	p := projecttest.New(t, snapshotDefinition)
	status, err := p.Snapshot(t.Context(), projecttest.Owner)
	projecttest.Must(t, err)
	projecttest.Must(t, executor.WriteSnapshot(p.Dir, status.Snapshot))

	s.exec(t, "alter table snapped drop column total")
	status, err = p.Snapshot(t.Context(), projecttest.Owner)
	projecttest.Must(t, err)
	if !slices.Equal(status.Differences, []string{"shop: the column total is gone"}) {
		t.Errorf("the differences are %q", status.Differences)
	}
	report, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok failed")

	t.Setenv("SHOP_URL", "")
	report, err = p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok ok")
	if !slices.Equal(report.FromSnapshot, []string{"shop"}) {
		t.Errorf("the snapshot has served for %q", report.FromSnapshot)
	}
	p.WantRun("failed blocked")
}

func (s server) isFreshOnlyWithNewRows(t *testing.T) {
	s.exec(t, "create table snapped (id int primary key, changed int, total decimal(9,2))")
	defer s.exec(t, "drop table snapped")
	p := projecttest.New(t, snapshotDefinition)
	var last time.Time
	wantRefreshed := func(o executor.RunOptions, statuses string, want bool) {
		t.Helper()
		p.WantRunWith(o, statuses)
		all, err := p.CheckFreshness(t.Context(), projecttest.Owner)
		projecttest.Must(t, err)
		if all[0].Refreshed.After(last) != want {
			t.Errorf("it has gone from %s to %s", last, all[0].Refreshed)
		}
		last = all[0].Refreshed
	}
	s.exec(t, "insert into snapped values (1, 1, 5), (2, 2, 5)")
	wantRefreshed(executor.RunOptions{}, "ok ok", true)
	s.exec(t, "update snapped set changed = 3, total = 6 where id = 1")
	wantRefreshed(executor.RunOptions{}, "ok ok", true)
	wantRefreshed(executor.RunOptions{}, "unchanged unchanged", false)
	wantRefreshed(executor.RunOptions{Full: true}, "ok ok", false)
}
