package step_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestExpectationsWarnDropQuarantineAndFail(t *testing.T) {
	p := projecttest.New(t, projecttest.Numbers+`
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
	p.WriteFile("nums1.csv", "n,tag\n2,a\n3,a\n-2,x\n6,a\n,a\n")
	got := fmt.Sprint(p.WantRun("ok ok")[0].Expectations)
	if got != "[{small warn 5 1} {even drop 5 1} {positive quarantine 5 1} {known quarantine 5 1} {sane fail 5 0}]" {
		t.Errorf("the counts are %s", got)
	}
	p.WantRows("select list(n order by n) from raw.nums", "[2 6 <nil>]")
	p.WantRows("from raw.nums_quarantine", "-2 x positive, known")
	if q := p.Describe("raw.nums_quarantine"); !q.Sealed || !q.Columns[2].Restricted() {
		t.Errorf("the quarantine is %+v", q)
	}
	p.WriteFile("nums2.csv", "n,tag\n-4,a\n200,a\n")
	projecttest.WantContains(t, p.WantRun("failed blocked")[0].Error, "sane: 1 of 2 rows fail")
	p.WantRows("select count(*) from raw.nums_quarantine", "1")
	for check, want := range map[string]string{"n in (from raw.nums)": "another table", "nn > 0": "nn", `"true) AS BOOLEAN), true) FROM raw.nums --"`: "check"} {
		p.Edit("check: n < 100", "check: "+check)
		projecttest.WantContains(t, p.WantRun("failed blocked")[0].Error, want)
		p.Edit("check: "+check, "check: n < 100")
	}
}

func TestAnExpectationThatChoosesRowsInfluencesThem(t *testing.T) {
	p := projecttest.NewLabelled(t)
	p.Edit(
		`"select id, town, plan from harmonized.crm", to: delivery.rows, anonymize: {}`,
		`"select id, town, plan from harmonized.crm", to: delivery.rows, anonymize: {columns: {town: drop}}, expectations: [{check: "town = 'Ulm'", action: drop}]`,
	)
	p.Edit("town: quasi", "town: sensitive")
	report, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(report.Steps[4].Violations), "chose these rows")
}

func TestConstraintsHoldForOldAndNewRows(t *testing.T) {
	p := projecttest.New(t, `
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
	p.WriteFile("kinds.csv", "kind\na\n")
	p.WriteFile("nums1.csv", "id,kind,price\n1,a,1.5\n2,,2\n")
	p.WantRun("ok ok")
	for rows, want := range map[string]string{
		"id,kind,price\n1,a,1": "repeat a value of id", "id,kind,price\n,a,1": "have no id", "id,kind,price\n3,b,1": "a kind that raw.kinds.kind lacks",
		"id,kind,price\n3,a,-1": "fail the check price", "id,kind,price,more\n3,a,1,1": "enforces its schema", "id,kind\n3,a": "lacks the column price",
	} {
		p.WriteFile("nums2.csv", rows)
		projecttest.WantContains(t, p.WantRun("unchanged failed")[1].Error, want)
	}
	p.WantRows("select typeof(any_value(price)), sum(price) from raw.nums", "DECIMAL(9,2) 3.50")
}

func TestASchemaEvolves(t *testing.T) {
	p := projecttest.New(
		t,
		"tables: {raw.nums: {schema: evolve}}"+strings.Replace(
			projecttest.Numbers,
			"csv}",
			`csv, columns: {"*": public}}`,
			1,
		)+`
      - {from: nums, to: raw.nums, mode: append, area: protected}
`,
	)
	for i, rows := range []string{"a,b\n1,2\n", "c,a\nx,3\n", "b\n4\n"} {
		p.WriteFile(fmt.Sprintf("nums%d.csv", i), rows)
		p.WantRun("ok")
	}
	p.WantRun("unchanged")
	p.WantRows("from raw.nums", "1 2 <nil>; 3 <nil> x; <nil> 4 <nil>")
	if d := p.Describe("raw.nums"); !d.Columns[2].Has(catalog.Unclassified) || d.Counts["c"].Nulls != 2 {
		t.Errorf("the table is %+v", d)
	}
}

func TestAnAppendIsScannedInTheTablesOrder(t *testing.T) {
	p := projecttest.New(t, projecttest.Numbers+`
      - {from: nums, to: raw.nums}
      - {sql: "select tag, 'x' as note from raw.nums", to: harmonized.notes, mode: append}
`)
	p.WriteFile("nums.csv", "tag\nann\n")
	p.WantRun("ok ok")
	p.Edit("select tag, 'x' as note", "select tag || '@example.org' as note, tag")
	p.WriteFile("nums.csv", "tag\nbob\n")
	p.WantRun("ok denied")
}

func TestMergeReplacesRowsByKey(t *testing.T) {
	p := projecttest.New(
		t,
		projecttest.Numbers+"      - {from: nums, to: raw.nums, mode: merge, key: id, area: protected}\n",
	)
	p.WriteFile("nums1.csv", "id,v\n1,10\n2,20\n")
	p.WantRun("ok")
	p.WriteFile("nums2.csv", "id,v\n3,30\n")
	p.WantRun("ok")
	p.WriteFile("nums3.csv", "id,v\n2,21\n2,22\n4,40\n")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "order_by")
	p.Edit("key: id", "key: id, order_by: v")
	p.WantRun("ok")
	p.WantRun("unchanged")
	p.WantRows("from raw.nums order by 1", "1 10; 2 22; 3 30; 4 40")
	files := len(p.StateFiles("lake/protected/raw/nums/data"))
	if files != 4 || p.Describe("raw.nums").Counts["id"].Distinct != 4 {
		t.Errorf("there are %d data files; one of the first two should have stayed as it was", files)
	}
	p.WriteFile("nums3.csv", "id,v\n,1\n")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "no id")
}

func TestPartitionsAreSkipped(t *testing.T) {
	p := projecttest.New(
		t,
		"tables: {raw.nums: {partition_by: [land, month(day)]}}"+projecttest.Numbers+"      - {from: nums, to: raw.nums, area: protected}\n",
	)
	p.WriteFile("nums.csv", "land,day,n\nDE,2024-01-31,1\nFR,2024-01-02,2\nDE,2024-02-01,4\nDE,2024-01-01,8\n,,16\n")
	p.WantRun("ok")
	files := p.StateFiles("lake/protected/raw/nums/data")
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
			projecttest.Must(t, os.Rename(path, path+".gone"))
			if p.Query(t.Context(), projecttest.Owner, sql, new(projecttest.Rows)) == nil {
				skips++
			}
			projecttest.Must(t, os.Rename(path+".gone", path))
		}
		if got := fmt.Sprint(p.QueryText(sql), ", skips ", skips); got != want {
			t.Errorf("%s: got %s, want %s", where, got, want)
		}
	}
}

func TestAViewHoldsNothingAndPassesTheGate(t *testing.T) {
	p := projecttest.New(t, "users: {ana: {roles: [business_user]}}"+projecttest.Numbers+`
      - {from: nums, to: raw.nums}
      - {sql: select n from raw.nums where n > 1, to: harmonized.big, mode: view}
      - {sql: select 2 * n as twice from harmonized.big, to: delivery.twice, mode: view}
      - {sql: select sum(twice) as total from delivery.twice, to: delivery.total}
`)
	p.WriteFile("nums.csv", "n\n1\n2\n")
	p.WantRun("ok ok ok ok")
	p.WriteFile("nums.csv", "n\n1\n2\n3\n")
	p.WantRun("ok unchanged unchanged ok")
	p.WantRows(
		"select total, sum(twice), (select count(*) from raw.nums where n = 1) from delivery.total, delivery.twice group by 1",
		"10 10 1",
	)
	ana, err := p.Principal("ana")
	projecttest.Must(t, err)
	projecttest.Must(t, p.Query(t.Context(), ana, "from delivery.twice", new(projecttest.Rows)))
	if len(p.StateFiles("lake/open/harmonized")) > 0 || len(p.Maintain().Tables) > 0 {
		t.Error("the view has files")
	}
	p.Edit("to: raw.nums}", "to: raw.nums, area: protected}")
	p.WantRun("ok denied blocked blocked")
	projecttest.WantContains(
		t,
		fmt.Sprint(p.Query(t.Context(), ana, "from delivery.twice", new(projecttest.Rows))),
		"than it was judged for",
	)
}
