//go:build integration

package executor_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
)

func (p *project) folderOf(table string) string {
	folder, _, _ := strings.Cut(p.describe(table).MetadataLocation, "/metadata/")
	return folder
}

func deltaRsFollowsATable(t *testing.T, s *site, storage string) {
	p := newProject(t, storage+`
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
		want := strings.ReplaceAll(p.query("select * from "+table+" order by columns(*)::varchar"), "<nil>", "None")
		if got := s.python(t, "delta", p.folderOf(table)); got != want || want == "" {
			t.Fatalf("delta-rs reads %s as\n%s, want\n%s", table, got, want)
		}
	}
	log := func(table string) (all string) {
		if storage != "" {
			return s.contents(p.folderOf(table) + "/_delta_log/")
		}
		return fmt.Sprint(p.files("lake/open/" + strings.Replace(table, ".", "/", 1) + "/_delta_log"))
	}
	visit := func(n int, content string) {
		p.write(fmt.Sprintf("in/%d.csv", n), content)
		p.runWith(executor.RunOptions{Pipeline: "visits"}, "ok")
	}
	remove := func(version int) {
		if commit := fmt.Sprintf("%s/_delta_log/%020d.json", p.folderOf("raw.visits"), version); storage == "" {
			must(t, os.Remove(commit))
		} else {
			must(t, (&objects.Client{}).Remove(t.Context(), commit))
		}
	}
	for n := range 12 {
		if visit(n, fmt.Sprintf("n\n%d\n", n+10)); n == 1 {
			same("raw.visits")
		}
	}
	// As in a long log, only the checkpoint tells of the start.
	for version := range 10 {
		remove(version)
	}
	visit(12, "n,Gate Name\n30,east\n")
	same("raw.visits")
	if m := p.maintain(); len(m.Tables) != 1 || m.Tables[0].FilesCompacted == 0 {
		t.Fatalf("nothing was compacted: %+v", m)
	}
	same("raw.visits")
	wantIn(t, log("raw.visits"), "OPTIMIZE")

	// A crash after the catalog's commit leaves the log without its last one.
	remove(13)
	p.reopen()
	p.runWith(executor.RunOptions{Pipeline: "visits"}, "unchanged")
	wantIn(t, log("raw.visits"), "OPTIMIZE")
	p.edit(`"in/*.csv"`, "in/3.csv")
	p.edit("mode: append", "mode: overwrite")
	p.runWith(executor.RunOptions{Pipeline: "visits"}, "ok")
	same("raw.visits")
	wantIn(t, s.python(t, "delta_append", p.folderOf("raw.visits")), "refused", "writtenBySluice")

	p.write("people.csv", "id,ward\n1,Zebulon's\n2,b\n3,b\n4,b\n5,b\n6,b\n7,b\n")
	p.runWith(executor.RunOptions{Pipeline: "people"}, "ok ok")
	same("delivery.people")
	pseudonym := p.query("select id from delivery.people where ward <> 'b'")
	p.erase("patient", "1")
	p.wantRows("select count(*) from delivery.people", "6")
	same("delivery.people")
	if text := log("delivery.people"); strings.Contains(text, "Zebulon") || strings.Contains(text, pseudonym[:16]) {
		t.Errorf("the log has an erased value: %s", text)
	}
}

func deltaRsReadsEveryType(t *testing.T, s *site) {
	p := newProject(t, `
tables: {raw.t: {publish: delta}}
pipelines: {main: {steps: [{to: raw.t, sql: "select 1 a"}]}}
`)
	p.run("ok")
	p.edit(
		"1 a",
		`true a, 1 b, 2::bigint c, 1.5::float d, 2.5::double e, 1.25::decimal(9,2) f, 3::decimal(38,1) g, date '2024-02-29' h, `+
			`timestamp '2024-02-29 01:02:03.000004' i, timestamptz '2024-02-29 01:00:00+01' j, 'é' k, 'x'::blob l, [1, null] m, {'p': {'q': 'r'}} n, map {'k': 1} o`,
	)
	p.run("ok")
	const want = "True 1 2 1.5 2.5 1.25 3.0 2024-02-29 2024-02-29 01:02:03.000004 2024-02-29 00:00:00+00:00 é b'x' [1, None] {'p': {'q': 'r'}} [('k', 1)]"
	if got := s.python(t, "delta", p.folderOf("raw.t")); got != want {
		t.Errorf("delta-rs reads\n%s, want\n%s", got, want)
	}
}

func anIcebergTableIsASource(t *testing.T, s *site, warehouse string) {
	first, last, _ := strings.Cut(s.python(t, "write_iceberg", warehouse), " ")
	p := newProject(t, `
sources: {orders: {iceberg: "`+first+`"}}
pipelines: {main: {steps: [{from: orders, to: raw.orders}]}}
`)
	p.run("ok")
	p.run("unchanged")
	p.wantRows("select id, region, note, price::varchar, tags::varchar, size.w from raw.orders order by id",
		"1 north dropped 1.10 [a, NULL] 1; 2 south dropped <nil> [] <nil>; 3 <nil> dropped -3.30 <nil> 3")
	p.wantRows("select distinct seen::varchar, local::varchar, clock::varchar, token::varchar from raw.orders",
		"2024-02-29 23:30:00.123456+00 2024-02-29 23:30:00.123456 23:30:00.123456 00000000-0000-0000-0000-000000000007")
	p.edit(first, last)
	p.run("ok")
	p.wantRows(
		"select id, typeof(id), cost::varchar, size.width, note from raw.orders order by id",
		"1 BIGINT 1.10 1 <nil>; 3 BIGINT -3.30 3 <nil>",
	)

	p.edit("raw.orders}", "raw.orders, mode: append}")
	wantIn(t, p.run("failed")[0].Error, "would double its rows")
	p.edit(", mode: append", "")
	own := p.describe("raw.orders").MetadataLocation
	p.edit(last, own)
	wantIn(t, p.run("failed")[0].Error, "holds the lake itself")
	p.edit(own, last+".json")
	wantIn(t, p.run("failed")[0].Error, "does not exist")
}

func anIcebergTableOfAdoptedFilesIsASource(t *testing.T, s *site) {
	metadata := strings.TrimPrefix(s.python(t, "adopt_iceberg", t.TempDir()), "file://")
	p := newProject(t, `
sources: {theirs: {iceberg: "`+metadata+`"}}
pipelines: {main: {steps: [{from: theirs, to: raw.t}]}}
`)
	p.run("ok")
	p.wantRows(
		"select region, shelf, day, price, open, hour, decode(code), count(*) from raw.t group by all order by 1",
		"north 7 1969-12-31 -1.10 true 2024-01-01T05:00:00Z ab 4; south 7 1969-12-31 -1.10 true 2024-01-01T05:00:00Z ab 60000; "+
			"<nil> 8 <nil> <nil> <nil> <nil> <nil> 1",
	)
	p.wantRows("select seen, local from raw.t where id < 10 order by id",
		"2024-02-29T23:30:00.123456Z 2024-02-29T23:30:00.123456; 0001-01-01T00:00:00Z 0001-01-01T00:00:00; "+
			"9999-12-31T23:59:59.999999Z 9999-12-31T23:59:59.999999; <nil> <nil>; 1970-01-01T00:00:01.001Z 1969-12-31T23:59:59.999999")
	p.wantRows(
		"select visits = [local, null], stay.since = local, marks['a'] = local from raw.t where id = 1",
		"true true true",
	)
	p.wantRows(
		"select count(*) from raw.t where note = repeat('note ' || id, 5) and visits = repeat([make_timestamp(id)], id % 4)",
		"60000",
	)

	content, err := os.ReadFile(metadata)
	must(t, err)
	must(
		t,
		os.WriteFile(
			metadata,
			[]byte(strings.Replace(string(content), "schema.name-mapping.default", "other", 1)),
			0o600,
		),
	)
	wantIn(
		t,
		p.runWith(executor.RunOptions{Full: true}, "failed")[0].Error,
		"no field ids",
		"schema.name-mapping.default",
	)
}
