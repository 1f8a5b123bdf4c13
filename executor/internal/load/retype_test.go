package load_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// newBatches loads the files in/*.EXTENSION into raw.t. The step's other keys, and more of the definition, follow.
func newBatches(t *testing.T, extension, step, more string) *projecttest.Project {
	return projecttest.New(
		t,
		fmt.Sprintf(
			"sources: {s: {file: 'in/*.%s'}}\npipelines:\n  main:\n    steps:\n      - {from: s, to: raw.t, %s}\n%s",
			extension,
			step,
			more,
		),
	)
}

// forgetTraits makes a table's memory look as if the first release of Sluice had written it, which stored no traits.
func forgetTraits(p *projecttest.Project, table string) {
	p.T.Helper()
	key, store := catalog.Key{Kind: "table_memory", ID: table}, p.Service().Store
	memory, _, err := catalog.Read[map[string]any](p.T.Context(), store, key)
	projecttest.Must(p.T, err)
	if memory["traits"] == nil {
		p.T.Fatalf("%s has no traits to lose", table)
	}
	delete(memory, "traits")
	var change catalog.Change
	change.PutJSON(key, memory)
	projecttest.Must(p.T, store.Commit(p.T.Context(), change))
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
			p.WriteFile("in/1.csv", "id,rev\n1,\n2,\n")
			p.WantRun("ok")
			if c.old {
				forgetTraits(p, "raw.t")
			}
			p.WriteFile("in/2.csv", "id,rev\n1,9\n")
			projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok")[0].Notes), `"rev" becomes BIGINT`)
			p.WriteFile("in/3.csv", "id,rev\n1,10\n")
			p.WantRun("ok")
			p.WantRows("from raw.t order by rev nulls first, id", c.want)
			p.WantRows("select count(*), max(typeof(rev)) from raw.t at (version => 1)", "2 VARCHAR")
			p.WantVerified()
		})
	}
}

func TestWhatIsMadeOfAnEmptyColumnFollowsItsType(t *testing.T) {
	p := newBatches(t, "csv", "mode: append, expectations: [{check: id > 0, action: quarantine}]",
		"      - {sql: from raw.t, to: harmonized.copy, stream: true}\n")
	p.WriteFile("in/1.csv", "id,fee,code\n1,,x\n")
	p.WantRun("ok ok ok")
	p.WriteFile("in/2.csv", "id,fee,code\n2,9.5,7\n-3,10.5,8\n")
	p.WantRun("ok ok ok")
	p.WantRows("select id, fee + 1, code from harmonized.copy order by 1", "1 <nil> x; 2 10.5 7")
	p.WantRows("select fee + 1, typeof(code) from raw.t_quarantine", "11.5 VARCHAR")
}

func TestADeclaredTypeConvertsTheTextOfAnOldTable(t *testing.T) {
	p := newBatches(t, "csv", "mode: merge, key: id, order_by: rev", "")
	p.Edit("csv'}", "csv', columns: {rev: {type: string}, zip: {type: string}}}")
	p.WriteFile("in/1.csv", "id,rev,zip\n1,9,00420\n2,,10115\n")
	p.WantRun("ok")
	forgetTraits(p, "raw.t")
	p.Edit("rev: {type: string}, zip: {type: string}", "")
	p.WantRun("unchanged")

	p.WriteFile("in/2.csv", "id,rev,zip\n1,10,80331\n")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "9 comes after 10", "`type`")
	p.Edit("columns: {}", "columns: {rev: {type: integer}, zip: {type: integer}}")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "column zip", "1 of its values")
	p.Edit(", zip: {type: integer}", "")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok")[0].Notes), `"zip" is text in its table`)
	p.WantRows("select id, rev + 1, zip from raw.t order by 1", "1 11 80331; 2 <nil> 10115")
}

func TestAStructGainsFieldsUnderEvolve(t *testing.T) {
	p := newBatches(t, "jsonl", "mode: append", "tables: {raw.t: {schema: enforce}}")
	p.WriteFile("in/1.jsonl", `{"id":1,"box":{"w":1,"parts":[{"n":1}],"tags":[]}}`)
	p.WantRun("ok")
	p.WriteFile("in/2.jsonl", `{"id":2,"box":{"d":5,"parts":[{"n":2,"ok":true}],"tags":[7]}}`)
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "schema: evolve")
	p.Edit("enforce", "evolve")
	p.WantRun("ok")
	p.WriteFile("in/3.jsonl", `{"id":3,"box":{"w":3}}`)
	p.WantRun("ok")
	p.WantRows("select box.w, box.d, box.parts[1].n, box.parts[1].ok, box.tags[1] + 1 from raw.t order by id",
		"1 <nil> 1 <nil> <nil>; <nil> 5 2 true 8; 3 <nil> <nil> <nil> <nil>")
	p.WantVerified()
}
