//go:build integration

package executor_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func tableFolder(p *projecttest.Project, table string) string {
	folder, _, _ := strings.Cut(p.Describe(table).MetadataLocation, "/metadata/")
	return folder
}

func deltaRsFollowsATable(t *testing.T, s *peers, storage string) {
	p := projecttest.New(t, storage+`
tables: {raw.visits: {publish: delta, schema: evolve}, delivery.people: {publish: delta}}
sources:
  door: {file: "in/*.csv"}
  clinic: {file: people.csv, columns: {id: {class: identifier, subject: patient}, ward: public}}
pipelines:
  visits: {steps: [{from: door, to: raw.visits, mode: append}]}
  people:
    steps:
      - {from: clinic, to: raw.people, area: protected}
      - {sql: from raw.people, to: delivery.people, anonymize: {columns: {id: pseudonymize}}}
`)
	same := func(table string) {
		t.Helper()
		want := strings.ReplaceAll(p.QueryText("select * from "+table+" order by columns(*)::varchar"), "<nil>", "None")
		if got := s.python(t, "delta", tableFolder(p, table)); got != want || want == "" {
			t.Fatalf("delta-rs reads %s as\n%s, want\n%s", table, got, want)
		}
	}
	log := func(table string) (all string) {
		if storage != "" {
			return s.contents(tableFolder(p, table) + "/_delta_log/")
		}
		return fmt.Sprint(p.StateFiles("lake/open/" + strings.Replace(table, ".", "/", 1) + "/_delta_log"))
	}
	visit := func(n int, content string) {
		p.WriteFile(fmt.Sprintf("in/%d.csv", n), content)
		p.WantRunWith(executor.RunOptions{Pipeline: "visits"}, "ok")
	}
	remove := func(version int) {
		commit := fmt.Sprintf("%s/_delta_log/%020d.json", tableFolder(p, "raw.visits"), version)
		if storage == "" {
			projecttest.Must(t, os.Remove(commit))
		} else {
			projecttest.Must(t, (&objects.Client{}).Remove(t.Context(), commit))
		}
	}
	for n := range 12 {
		visit(n, fmt.Sprintf("n\n%d\n", n+10))
		if n == 1 {
			same("raw.visits")
		}
	}
	// As in a long log, the first commits are gone and only the checkpoint covers them.
	for version := range 10 {
		remove(version)
	}
	visit(12, "n,Gate Name\n30,east\n")
	same("raw.visits")
	if m := p.Maintain(); len(m.Tables) != 1 || m.Tables[0].FilesCompacted == 0 {
		t.Fatalf("nothing was compacted: %+v", m)
	}
	same("raw.visits")
	projecttest.WantContains(t, log("raw.visits"), "OPTIMIZE")

	// A crash after the catalog's commit leaves the log without its last one.
	remove(13)
	p.Reopen()
	p.WantRunWith(executor.RunOptions{Pipeline: "visits"}, "unchanged")
	projecttest.WantContains(t, log("raw.visits"), "OPTIMIZE")
	p.Edit(`"in/*.csv"`, "in/3.csv")
	p.Edit("mode: append", "mode: overwrite")
	p.WantRunWith(executor.RunOptions{Pipeline: "visits"}, "ok")
	same("raw.visits")
	projecttest.WantContains(t, s.python(t, "delta_append", tableFolder(p, "raw.visits")), "refused", "writtenBySluice")

	p.WriteFile("people.csv", "id,ward\n1,Zebulon's\n2,b\n3,b\n4,b\n5,b\n6,b\n7,b\n")
	p.WantRunWith(executor.RunOptions{Pipeline: "people"}, "ok ok")
	same("delivery.people")
	pseudonym := p.QueryText("select id from delivery.people where ward <> 'b'")
	p.Erase("patient", "1")
	p.WantRows("select count(*) from delivery.people", "6")
	same("delivery.people")
	if text := log("delivery.people"); strings.Contains(text, "Zebulon") || strings.Contains(text, pseudonym[:16]) {
		t.Errorf("the log has an erased value: %s", text)
	}
}

func deltaRsReadsEveryType(t *testing.T, s *peers) {
	p := projecttest.New(t, `
tables: {raw.t: {publish: delta}}
pipelines: {main: {steps: [{to: raw.t, sql: "select 1 a"}]}}
`)
	p.WantRun("ok")
	p.Edit(
		"1 a",
		`true a, 1 b, 2::bigint c, 1.5::float d, 2.5::double e, 1.25::decimal(9,2) f, 3::decimal(38,1) g, date '2024-02-29' h, `+
			`timestamp '2024-02-29 01:02:03.000004' i, timestamptz '2024-02-29 01:00:00+01' j, 'é' k, 'x'::blob l, [1, null] m, {'p': {'q': 'r'}} n, map {'k': 1} o`,
	)
	p.WantRun("ok")
	const want = "True 1 2 1.5 2.5 1.25 3.0 2024-02-29 2024-02-29 01:02:03.000004 2024-02-29 00:00:00+00:00 é b'x' [1, None] {'p': {'q': 'r'}} [('k', 1)]"
	if got := s.python(t, "delta", tableFolder(p, "raw.t")); got != want {
		t.Errorf("delta-rs reads\n%s, want\n%s", got, want)
	}
}

func anIcebergTableIsASource(t *testing.T, s *peers, warehouse string) {
	first, last, _ := strings.Cut(s.python(t, "write_iceberg", warehouse), " ")
	p := projecttest.New(t, `
sources: {orders: {iceberg: "`+first+`"}}
pipelines: {main: {steps: [{from: orders, to: raw.orders}]}}
`)
	p.WantRun("ok")
	p.WantRun("unchanged")
	p.WantRows("select id, region, note, price::varchar, tags::varchar, size.w from raw.orders order by id",
		"1 north dropped 1.10 [a, NULL] 1; 2 south dropped <nil> [] <nil>; 3 <nil> dropped -3.30 <nil> 3")
	p.WantRows("select distinct seen::varchar, local::varchar, clock::varchar, token::varchar from raw.orders",
		"2024-02-29 23:30:00.123456+00 2024-02-29 23:30:00.123456 23:30:00.123456 00000000-0000-0000-0000-000000000007")
	p.Edit(first, last)
	p.WantRun("ok")
	p.WantRows(
		"select id, typeof(id), cost::varchar, size.width, note from raw.orders order by id",
		"1 BIGINT 1.10 1 <nil>; 3 BIGINT -3.30 3 <nil>",
	)

	p.Edit("raw.orders}", "raw.orders, mode: append}")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "would double its rows")
	p.Edit(", mode: append", "")
	own := p.Describe("raw.orders").MetadataLocation
	p.Edit(last, own)
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "holds the lake itself")
	p.Edit(own, last+".json")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "does not exist")
}

func anIcebergTableOfAdoptedFilesIsASource(t *testing.T, s *peers) {
	metadata := strings.TrimPrefix(s.python(t, "adopt_iceberg", t.TempDir()), "file://")
	p := projecttest.New(t, `
sources: {theirs: {iceberg: "`+metadata+`"}}
pipelines: {main: {steps: [{from: theirs, to: raw.t}]}}
`)
	p.WantRun("ok")
	p.WantRows(
		"select region, shelf, day, price, open, hour, decode(code), count(*) from raw.t group by all order by 1",
		"north 7 1969-12-31 -1.10 true 2024-01-01T05:00:00Z ab 4; south 7 1969-12-31 -1.10 true 2024-01-01T05:00:00Z ab 60000; "+
			"<nil> 8 <nil> <nil> <nil> <nil> <nil> 1",
	)
	p.WantRows("select seen, local from raw.t where id < 10 order by id",
		"2024-02-29T23:30:00.123456Z 2024-02-29T23:30:00.123456; 0001-01-01T00:00:00Z 0001-01-01T00:00:00; "+
			"9999-12-31T23:59:59.999999Z 9999-12-31T23:59:59.999999; <nil> <nil>; 1970-01-01T00:00:01.001Z 1969-12-31T23:59:59.999999")
	p.WantRows(
		"select visits = [local, null], stay.since = local, marks['a'] = local from raw.t where id = 1",
		"true true true",
	)
	p.WantRows(
		"select count(*) from raw.t where note = repeat('note ' || id, 5) and visits = repeat([make_timestamp(id)], id % 4)",
		"60000",
	)

	content, err := os.ReadFile(metadata)
	projecttest.Must(t, err)
	projecttest.Must(
		t,
		os.WriteFile(
			metadata,
			[]byte(strings.Replace(string(content), "schema.name-mapping.default", "other", 1)),
			0o600,
		),
	)
	projecttest.WantContains(
		t,
		p.WantRunWith(executor.RunOptions{Full: true}, "failed")[0].Error,
		"no field ids",
		"schema.name-mapping.default",
	)
}
