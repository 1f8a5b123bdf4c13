package executor_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const numbers = `
sources:
  nums: {file: nums*.csv}
pipelines:
  main:
    steps:
`

func TestExpectationsWarnDropQuarantineAndFail(t *testing.T) {
	p := newProject(t, numbers+`
      - from: nums
        to: raw.nums
        area: protected
        mode: append
        expectations:
          - {name: small, check: n < 5, action: warn}
          - {name: even, check: n % 2 = 0, action: drop}
          - {name: positive, check: n > 0, action: quarantine}
          - {name: known, check: "tag <> 'x'", action: quarantine}
          - {name: sane, check: n < 100}
`)
	p.write("nums1.csv", "n,tag\n2,a\n3,a\n-2,x\n6,a\n,a\n")
	if got := fmt.Sprint(
		p.run("ok ok")[0].Expectations,
	); got != "[{small warn 5 1} {even drop 5 1} {positive quarantine 5 1} {known quarantine 5 1} {sane fail 5 0}]" {
		t.Errorf("the counts are %s", got)
	}
	p.wantRows("select list(n order by n) from raw.nums", "[2 6 <nil>]")
	p.wantRows("from raw.nums_quarantine", "-2 x positive, known")
	if q := p.describe("raw.nums_quarantine"); !q.Sealed || !q.Columns[2].Restricted() {
		t.Errorf("the quarantine is %+v", q)
	}
	p.write("nums2.csv", "n,tag\n-4,a\n200,a\n")
	wantIn(t, p.run("failed blocked")[0].Error, "sane: 1 of 2 rows fail")
	p.wantRows("select count(*) from raw.nums_quarantine", "1")
	for check, want := range map[string]string{"n in (from raw.nums)": "another table", "nn > 0": "nn", `"true) AS BOOLEAN), true) FROM raw.nums --"`: "check"} {
		p.edit("check: n < 100", "check: "+check)
		wantIn(t, p.run("failed blocked")[0].Error, want)
		p.edit("check: "+check, "check: n < 100")
	}
}

func TestAnExpectationThatChoosesRowsInfluencesThem(t *testing.T) {
	p := newLabelled(t)
	p.edit(
		`"select id, town, plan from harmonized.crm", to: delivery.rows, anonymize: {}`,
		`"select id, town, plan from harmonized.crm", to: delivery.rows, anonymize: {columns: {town: drop}}, expectations: [{check: "town = 'Ulm'", action: drop}]`,
	)
	p.edit("town: quasi", "town: sensitive")
	report, err := p.Check(t.Context(), owner, "")
	must(t, err)
	wantIn(t, fmt.Sprint(report.Steps[4].Violations), "chose these rows")
}

func TestConstraintsHoldForOldAndNewRows(t *testing.T) {
	p := newProject(t, `
tables:
  raw.nums:
    columns:
      id: {type: integer, not_null: true, unique: true}
      kind: {references: raw.kinds.kind}
      price: {type: "decimal(9,2)", check: price >= 0}
sources:
  nums: {file: nums*.csv}
  kinds: {file: kinds.csv}
pipelines:
  main:
    steps:
      - {from: nums, to: raw.nums, mode: append}
      - {from: kinds, to: raw.kinds}
`)
	p.write("kinds.csv", "kind\na\n")
	p.write("nums1.csv", "id,kind,price\n1,a,1.5\n2,,2\n")
	p.run("ok ok")
	for rows, want := range map[string]string{
		"id,kind,price\n1,a,1": "repeat a value of id", "id,kind,price\n,a,1": "have no id", "id,kind,price\n3,b,1": "a kind that raw.kinds.kind lacks",
		"id,kind,price\n3,a,-1": "fail the check price", "id,kind,price,more\n3,a,1,1": "enforces its schema", "id,kind\n3,a": "lacks the column price",
	} {
		p.write("nums2.csv", rows)
		wantIn(t, p.run("unchanged failed")[1].Error, want)
	}
	p.wantRows("select typeof(any_value(price)), sum(price) from raw.nums", "DECIMAL(9,2) 3.50")
}

func TestASchemaEvolves(t *testing.T) {
	p := newProject(
		t,
		"tables: {raw.nums: {schema: evolve}}"+strings.Replace(numbers, "csv}", `csv, columns: {"*": public}}`, 1)+`
      - {from: nums, to: raw.nums, mode: append, area: protected}
`,
	)
	for i, rows := range []string{"a,b\n1,2\n", "c,a\nx,3\n", "b\n4\n"} {
		p.write(fmt.Sprintf("nums%d.csv", i), rows)
		p.run("ok")
	}
	p.run("unchanged")
	p.wantRows("from raw.nums", "1 2 <nil>; 3 <nil> x; <nil> 4 <nil>")
	if d := p.describe("raw.nums"); !d.Columns[2].Has(catalog.Unclassified) || d.Counts["c"].Nulls != 2 {
		t.Errorf("the table is %+v", d)
	}
}

func TestAnAppendIsScannedInTheTablesOrder(t *testing.T) {
	p := newProject(t, numbers+`
      - {from: nums, to: raw.nums}
      - {sql: "select tag, 'x' as note from raw.nums", to: harmonized.notes, mode: append}
`)
	p.write("nums.csv", "tag\nann\n")
	p.run("ok ok")
	p.edit("select tag, 'x' as note", "select tag || '@example.org' as note, tag")
	p.write("nums.csv", "tag\nbob\n")
	p.run("ok denied")
}

func TestMergeReplacesRowsByKey(t *testing.T) {
	p := newProject(t, numbers+"      - {from: nums, to: raw.nums, mode: merge, key: id, area: protected}\n")
	p.write("nums1.csv", "id,v\n1,10\n2,20\n")
	p.run("ok")
	p.write("nums2.csv", "id,v\n3,30\n")
	p.run("ok")
	p.write("nums3.csv", "id,v\n2,21\n2,22\n4,40\n")
	wantIn(t, p.run("failed")[0].Error, "order_by")
	p.edit("key: id", "key: id, order_by: v")
	p.run("ok")
	p.run("unchanged")
	p.wantRows("from raw.nums order by 1", "1 10; 2 22; 3 30; 4 40")
	if files := len(
		p.files("lake/protected/raw/nums/data"),
	); files != 4 ||
		p.describe("raw.nums").Counts["id"].Distinct != 4 {
		t.Errorf("there are %d data files; one of the first two should have stayed as it was", files)
	}
	p.write("nums3.csv", "id,v\n,1\n")
	wantIn(t, p.run("failed")[0].Error, "no id")
}

func TestPartitionsAreSkipped(t *testing.T) {
	p := newProject(
		t,
		"tables: {raw.nums: {partition_by: [land, month(day)]}}"+numbers+"      - {from: nums, to: raw.nums, area: protected}\n",
	)
	p.write("nums.csv", "land,day,n\nDE,2024-01-31,1\nFR,2024-01-02,2\nDE,2024-02-01,4\nDE,2024-01-01,8\n,,16\n")
	p.run("ok")
	files := p.files("lake/protected/raw/nums/data")
	if len(files) != 4 {
		t.Fatalf("there are %d files", len(files))
	}
	// With one file gone at a time, a query works only if it skips that one.
	for where, want := range map[string]string{
		"land = 'DE' and day >= date '2024-02-01'": "4, skips 2", "'FR' = t.land": "2, skips 2", "day between '2024-01-15' and '2024-02-15'": "5, skips 1",
		"land in ('FR', 'IT')": "2, skips 2", "land = 'FR' or n = 1": "3, skips 0", "land is null": "16, skips 0", "n = 4": "4, skips 0",
		"land = 'FR' and n < (select max(n) from raw.nums)": "2, skips 0",
	} {
		sql, skips := "select sum(n) from raw.nums t where "+where, 0
		for path := range files {
			must(t, os.Rename(path, path+".gone"))
			if p.Query(t.Context(), owner, sql, new(rows)) == nil {
				skips++
			}
			must(t, os.Rename(path+".gone", path))
		}
		if got := fmt.Sprint(p.query(sql), ", skips ", skips); got != want {
			t.Errorf("%s: got %s, want %s", where, got, want)
		}
	}
}

func TestTimeTravelAndRestore(t *testing.T) {
	p := newProject(t, numbers+"      - {from: nums, to: raw.nums, mode: append}\n")
	p.write("nums1.csv", "n\n1\n")
	p.run("ok")
	between := time.Now().UTC().Format("2006-01-02 15:04:05.000000")
	p.write("nums2.csv", "n\n2\n")
	p.run("ok")
	p.wantRows(
		"select sum(nums.n), sum(b.n), sum(c.n) from raw.nums at (version => 1), raw.nums as b AT (TIMESTAMP => timestamp '"+between+"'), raw.nums c",
		"2 2 3",
	)
	wantIn(t, fmt.Sprint(p.Query(t.Context(), owner, "from raw.nums at (version => 7)", new(rows))), "no such version")
	report, err := p.Restore(t.Context(), owner, "raw.nums", 1)
	must(t, err)
	wantStatuses(t, report, "ok")
	p.edit("append}", "append}\n      - {sql: from raw.nums at (version => 2), to: harmonized.then}")
	p.run("unchanged ok")
	p.wantRows("select (select sum(n) from raw.nums), sum(n) from harmonized.then", "1 3")
	_, err = p.Service().Labels.Reclassify(
		t.Context(),
		owner,
		contract.Reclassification{Column: "raw.nums.n", Class: catalog.Sensitive},
	)
	must(t, err)
	engineer := policy.Principal{Name: "e", Roles: []string{"engineer"}}
	for _, sql := range []string{"from raw.nums at (version => 1)", "from harmonized.then"} {
		wantIn(t, fmt.Sprint(p.Query(t.Context(), engineer, sql, new(rows))), "is closed")
	}
}

func TestAViewHoldsNothingAndPassesTheGate(t *testing.T) {
	p := newProject(t, "users: {ana: {roles: [business_user]}}"+numbers+`
      - {from: nums, to: raw.nums}
      - {sql: select n from raw.nums where n > 1, to: harmonized.big, mode: view}
      - {sql: select 2 * n as twice from harmonized.big, to: delivery.twice, mode: view}
      - {sql: select sum(twice) as total from delivery.twice, to: delivery.total}
`)
	p.write("nums.csv", "n\n1\n2\n")
	p.run("ok ok ok ok")
	p.write("nums.csv", "n\n1\n2\n3\n")
	p.run("ok unchanged unchanged ok")
	p.wantRows(
		"select total, sum(twice), (select count(*) from raw.nums where n = 1) from delivery.total, delivery.twice group by 1",
		"10 10 1",
	)
	ana, err := p.Principal("ana")
	must(t, err)
	must(t, p.Query(t.Context(), ana, "from delivery.twice", new(rows)))
	if len(p.files("lake/open/harmonized")) > 0 || len(p.maintain().Tables) > 0 {
		t.Error("the view has files")
	}
	p.edit("to: raw.nums}", "to: raw.nums, area: protected}")
	p.run("ok denied blocked blocked")
	wantIn(t, fmt.Sprint(p.Query(t.Context(), ana, "from delivery.twice", new(rows))), "than it was judged for")
}
