package executor_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

// newBatches loads the files in/*.EXTENSION into raw.t. The step's other keys, and more of the definition, follow.
func newBatches(t *testing.T, extension, step, more string) *project {
	return newProject(
		t,
		fmt.Sprintf(
			"sources: {s: {file: 'in/*.%s'}}\npipelines:\n  main:\n    steps:\n      - {from: s, to: raw.t, %s}\n%s",
			extension,
			step,
			more,
		),
	)
}

// asFirstRelease leaves a table's memory as that release wrote it.
func (p *project) asFirstRelease(table string) {
	p.t.Helper()
	key, store := catalog.Key{Kind: "table_memory", ID: table}, p.Service().Store
	memory, _, err := catalog.Read[map[string]any](p.t.Context(), store, key)
	must(p.t, err)
	if memory["traits"] == nil {
		p.t.Fatalf("%s has no traits to lose", table)
	}
	delete(memory, "traits")
	var change catalog.Change
	change.PutJSON(key, memory)
	must(p.t, store.Commit(p.t.Context(), change))
}

func (p *project) wantSound() {
	p.t.Helper()
	verified, err := p.Verify(p.t.Context(), owner)
	must(p.t, err)
	if len(verified.Findings) > 0 {
		p.t.Errorf("the lake has findings: %+v", verified.Findings)
	}
}

func TestAnEmptyColumnGetsTheTypeOfItsFirstValues(t *testing.T) {
	for name, c := range map[string]struct {
		step, more, want string
		old              bool
	}{
		"append":    {step: "mode: append", more: "tables: {raw.t: {schema: enforce}}", want: "1 <nil>; 2 <nil>; 1 9; 1 10"},
		"merge":     {step: "mode: merge, key: id, order_by: rev, area: protected", want: "2 <nil>; 1 10"},
		"keep":      {step: "mode: merge, key: id, on_match: keep", want: "1 <nil>; 2 <nil>"},
		"old table": {step: "mode: merge, key: id, order_by: rev", want: "2 <nil>; 1 10", old: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newBatches(t, "csv", c.step, c.more)
			p.write("in/1.csv", "id,rev\n1,\n2,\n")
			p.run("ok")
			if c.old {
				p.asFirstRelease("raw.t")
			}
			p.write("in/2.csv", "id,rev\n1,9\n")
			wantIn(t, fmt.Sprint(p.run("ok")[0].Notes), `"rev" becomes BIGINT`)
			p.write("in/3.csv", "id,rev\n1,10\n")
			p.run("ok")
			p.wantRows("from raw.t order by rev nulls first, id", c.want)
			p.wantRows("select count(*), max(typeof(rev)) from raw.t at (version => 1)", "2 VARCHAR")
			p.wantSound()
		})
	}
}

func TestWhatIsMadeOfAnEmptyColumnFollowsItsType(t *testing.T) {
	p := newBatches(t, "csv", "mode: append, expectations: [{check: id > 0, action: quarantine}]",
		"      - {sql: from raw.t, to: harmonized.copy, stream: true}\n")
	p.write("in/1.csv", "id,fee,code\n1,,x\n")
	p.run("ok ok ok")
	p.write("in/2.csv", "id,fee,code\n2,9.5,7\n-3,10.5,8\n")
	p.run("ok ok ok")
	p.wantRows("select id, fee + 1, code from harmonized.copy order by 1", "1 <nil> x; 2 10.5 7")
	p.wantRows("select fee + 1, typeof(code) from raw.t_quarantine", "11.5 VARCHAR")
}

func TestADeclaredTypeConvertsTheTextOfAnOldTable(t *testing.T) {
	p := newBatches(t, "csv", "mode: merge, key: id, order_by: rev", "")
	p.edit("csv'}", "csv', columns: {rev: {type: string}, zip: {type: string}}}")
	p.write("in/1.csv", "id,rev,zip\n1,9,00420\n2,,10115\n")
	p.run("ok")
	p.asFirstRelease("raw.t")
	p.edit("rev: {type: string}, zip: {type: string}", "")
	p.run("unchanged")

	p.write("in/2.csv", "id,rev,zip\n1,10,80331\n")
	wantIn(t, p.run("failed")[0].Error, "9 comes after 10", "`type`")
	p.edit("columns: {}", "columns: {rev: {type: integer}, zip: {type: integer}}")
	wantIn(t, p.run("failed")[0].Error, "column zip", "1 of its values")
	p.edit(", zip: {type: integer}", "")
	wantIn(t, fmt.Sprint(p.run("ok")[0].Notes), `"zip" is text in its table`)
	p.wantRows("select id, rev + 1, zip from raw.t order by 1", "1 11 80331; 2 <nil> 10115")
}

func TestAStructGainsFieldsUnderEvolve(t *testing.T) {
	p := newBatches(t, "jsonl", "mode: append", "tables: {raw.t: {schema: enforce}}")
	p.write("in/1.jsonl", `{"id":1,"box":{"w":1,"parts":[{"n":1}],"tags":[]}}`)
	p.run("ok")
	p.write("in/2.jsonl", `{"id":2,"box":{"d":5,"parts":[{"n":2,"ok":true}],"tags":[7]}}`)
	wantIn(t, p.run("failed")[0].Error, "schema: evolve")
	p.edit("enforce", "evolve")
	p.run("ok")
	p.write("in/3.jsonl", `{"id":3,"box":{"w":3}}`)
	p.run("ok")
	p.wantRows("select box.w, box.d, box.parts[1].n, box.parts[1].ok, box.tags[1] + 1 from raw.t order by id",
		"1 <nil> 1 <nil> <nil>; <nil> 5 2 true 8; 3 <nil> <nil> <nil> <nil>")
	p.wantSound()
}
