package query_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// events has three row groups. Its column body is by far the largest, and lies last in each.
const events = `select i as id, i % 7 as kind, date '2024-01-01' + (i // 1000)::int as day, 'k' || (1000000 + i) as code,
	(i / 100)::decimal(12, 2) as amount, case when i % 5 > 0 then i % 11 end as sparse,
	{'a': i % 3, 'b': [i % 2, 5]} as detail, [i % 4, 9] as tags, md5(i::varchar) || md5((-i)::varchar) as body
	from range(300000) t(i)`

const loadEvents = `sources:
  events: {file: events.parquet, columns: {"*": public}}
pipelines:
  main:
    steps:
      - {from: events, to: raw.events, area: protected}
      - {sql: "select id, kind, length(body) as size, sparse from raw.events where kind <> 3", to: raw.sizes, mode: view, area: protected}
`

// newEvents loads the events into a protected table. It also returns a plain DuckDB with the same table and view.
func newEvents(t *testing.T, moreSteps string) (*projecttest.Project, *sql.DB) {
	p := projecttest.New(t, loadEvents)
	plain, err := sql.Open("duckdb", "")
	projecttest.Must(t, err)
	t.Cleanup(func() { projecttest.Must(t, plain.Close()) })
	_, err = plain.Exec(fmt.Sprintf(`create schema raw; create table raw.events as %s; copy raw.events to '%s';
		create view raw.sizes as select id, kind, length(body) as size, sparse from raw.events where kind <> 3`,
		events, filepath.Join(p.Dir, "events.parquet")))
	projecttest.Must(t, err)
	p.WantRun("ok ok")
	p.WriteFile("sluice.yaml", p.ReadFile("sluice.yaml")+moreSteps)
	p.Reopen()
	return p, plain
}

func TestSkippingChangesNoResult(t *testing.T) {
	p, plain := newEvents(t, "")
	for _, query := range []string{
		"select count(*) from raw.events",
		"select count(sparse) from raw.events",
		"select count(*) from raw.events where sparse is null",
		"select count(*) from (select distinct kind, sparse from raw.events)",
		"select count(*) from (select kind from raw.events union select sparse from raw.events)",
		"select count(*) from (select kind from raw.events except select sparse from raw.events where sparse > 2)",
		"select count(*) from (select unnest(tags) from raw.events)",
		"select count(*) from raw.events a where exists (from raw.events b where b.id = a.sparse + 299995)",
		"select count(*) from raw.events a join raw.events b using (code)",
		"select id from raw.events order by body limit 3",
		"select id from raw.events where id < 6 order by body",
		"select first(id) from (from raw.events where id < 50 order by body)",
		"select string_agg(kind, '' order by body) from raw.events where id < 50",
		"select sum(id) filter (sparse = 3) from raw.events",
		"select distinct on (kind) id from raw.events order by kind, body",
		"select id from raw.events qualify row_number() over (partition by kind order by body) = 1 order by id",
		"select sum(n) from (select count(*) as n from raw.events group by sparse having max(kind) > 0)",
		"with everything as (from raw.events) select max(detail.b[1] + detail.a) from everything",
		"with shared as materialized (from raw.events) select max(a.id) from shared a, shared b where a.id = b.sparse",
		"select hash(e) from raw.events e where id = 200000",
		"select code from raw.events where id in (0, 122879, 122880, 299999, 300000) order by 1",
		"select code from raw.events where id = cast('245760' as bigint)",
		"select id from raw.events where code = cast('k1245759' as varchar)",
		"select count(*) from raw.events where id between 122000 and 123000",
		"select count(*) from raw.events where id > 299999",
		"select count(*) from raw.events where id < 5 or id > 299990",
		"select count(*) from raw.events where day = '2024-05-02'",
		"select count(*) from raw.events where amount >= 1228 and amount <= 1229",
		"select count(*) from raw.events where id <= 122879.5",
		"select id from raw.events limit 3",
		"select id from raw.events limit 3 offset 122879",
		"select id from (from raw.events limit 200000 offset 100000) limit 2 offset 150000",
		"select id from (from raw.events offset 250000) limit 2",
		"select id from raw.events where sparse = 10 and id % 100000 = 99999 limit 2",
		"select count(*) over () from raw.events limit 1",
		"select max(id) from raw.events limit 1",
		"select id from raw.sizes limit 2 offset 120000",
		"select count(*), sum(size), count(sparse) from raw.sizes",
		"select count(*) from raw.sizes join raw.events using (id) where raw.events.id < 9 and code > ''",
	} {
		asText := "select r::varchar from (" + query + ") as r"
		var want sql.NullString
		projecttest.Must(t, plain.QueryRow("select string_agg(#1, '; ') from ("+asText+")").Scan(&want))
		p.WantRows(asText, want.String)
	}
}

func TestOnlyWhatIsNeededIsUnsealed(t *testing.T) {
	p, _ := newEvents(t, `  later:
    steps:
      - {sql: "select kind, count(*) as n from raw.events group by kind", to: raw.kinds, area: protected}
      - {sql: "select body from raw.events limit 5", to: raw.first, area: protected}
`)
	// Damage in the bodies of the second row group shows who unseals those.
	for path, content := range p.StateFiles("lake") {
		if len(content) > 10<<20 {
			damaged := []byte(content)
			damaged[len(damaged)*7/10] ^= 1
			projecttest.Must(t, os.WriteFile(path, damaged, 0o600))
		}
	}
	for query, want := range map[string]string{
		"select count(*) from raw.events":                             "300000",
		"select max(id) from raw.events":                              "299999",
		"select length(body) from raw.events limit 2":                 "64; 64",
		"select length(body) from raw.events where id = 299000":       "64",
		"select length(body) from raw.events where code < 'k1000001'": "64",
		"select max(kind) from raw.sizes":                             "6",
	} {
		p.WantRows(query, want)
	}
	p.WantRun("unchanged unchanged ok ok")
	p.WantRows("select sum(n) from raw.kinds", "300000")
	for _, query := range []string{"select body from raw.events where id = 200000", "select max(size) from raw.sizes"} {
		err := p.Query(t.Context(), projecttest.Owner, query, &projecttest.Rows{})
		if err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s gave %v", query, err)
		}
	}
}
