package load_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestAMergeDeletesTheKeysThatHaveLeftItsSource(t *testing.T) {
	p := newBatches(t, "csv", "mode: merge, key: id, expectations: [{check: v > 0, action: drop}]", "")
	p.WriteFile("in/a.csv", "id,v\n1,10\n2,20\n3,30\n")
	p.WantRun("ok")
	p.WriteFile("in/a.csv", "id,v\n1,11\n2,20\n")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok")[0].Notes), "no longer in the source: 1", "deletes: missing")
	p.WantRows("select id from raw.t order by 1", "1; 2; 3")

	// Turning it on is enough to catch up.
	p.Edit("key: id", "key: id, deletes: missing")
	if deleted := p.WantRun("ok")[0].Deleted; deleted != 1 {
		t.Errorf("it deleted %d keys", deleted)
	}
	p.WantRun("unchanged")

	// A row that an expectation keeps out has not left the source, and neither has one in another file.
	p.WriteFile("in/a.csv", "id,v\n1,-1\n")
	p.WriteFile("in/b.csv", "id,v\n2,21\n")
	p.WantRun("ok")
	p.WantRows("select id, v from raw.t order by 1", "1 11; 2 21")
	projecttest.Must(t, os.Remove(filepath.Join(p.Dir, "in/b.csv")))
	p.WantRun("ok")
	p.WantRows("select id, v from raw.t", "1 11")

	p.WriteFile("in/a.csv", "id,v\n")
	failed := p.WantRunWith(executor.RunOptions{Full: true}, "failed")[0]
	projecttest.WantContains(t, failed.Error, "the source came back empty")
	p.WantRows("select id, v from raw.t", "1 11")
	p.WantVerified()
}

func TestAFlagMarksDeletedRows(t *testing.T) {
	for name, flags := range map[string][2]string{
		"boolean": {"false", "true"},
		"number":  {"0", "1"},
		"time":    {"", "2024-01-02 03:04:05"},
		"text":    {"N", "Y"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newBatches(t, "csv", "mode: merge, key: id, order_by: n, deletes: {flag: gone}", "")
			p.WriteFile("in/1.csv", fmt.Sprintf("id,n,gone\n1,1,%[1]s\n2,1,%[1]s\n3,5,%[1]s\n", flags[0]))
			p.WantRun("ok")
			// The deletion of 3 is older than its row, and 4 never arrived.
			p.WriteFile("in/2.csv", fmt.Sprintf("id,n,gone\n1,2,%[1]s\n3,2,%[1]s\n4,2,%[1]s\n", flags[1]))
			p.WantRun("ok")
			p.WantRows("select id from raw.t order by 1", "2; 3")
		})
	}
	p := newBatches(t, "csv", "mode: merge, key: id, deletes: {flag: op}", "")
	p.WriteFile("in/1.csv", "id,op\n1,insert\n")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "neither true nor false in 1 rows")
}

// Random days of a source, beside a model of what a merge and a history must have.
func TestAHistoryHasARowForEachChange(t *testing.T) {
	p := newBatches(
		t,
		"csv",
		"mode: history, key: id, deletes: missing",
		"      - {sql: 'select id, v from raw.t where valid_to is null', to: harmonized.now, mode: merge, key: id, deletes: missing}\n",
	)
	random := rand.New(rand.NewPCG(17, 1))
	source := map[int]string{0: "0"}
	versions := 1
	var days []string
	for range 6 {
		for id := 1; id < 6; id++ {
			before, had := source[id]
			value := []string{"", "1", "2", "gone"}[random.IntN(4)]
			if value == "gone" {
				delete(source, id)
				continue
			}
			source[id] = value
			if !had || before != value {
				versions++
			}
		}
		csv := "id,v\n"
		var want []string
		for _, id := range slices.Sorted(maps.Keys(source)) {
			csv += fmt.Sprintf("%d,%s\n", id, source[id])
			want = append(want, fmt.Sprintf("%d=%s", id, source[id]))
		}
		p.WriteFile("in/a.csv", csv)
		p.MustRun()
		days = append(days, strings.Join(want, "; "))
		p.WantRows("select concat(id, '=', v) from harmonized.now order by id", days[len(days)-1])
	}
	p.WantRows("select count(*) from raw.t", fmt.Sprint(versions))
	// The table says what the source had on each day.
	stored, err := projecttest.RunnerOf(t, p.Project).Lake.Versions(t.Context(), "raw.t")
	projecttest.Must(t, err)
	for day, v := range stored {
		at := fmt.Sprintf("make_timestamptz(%d)", v.Updated.UnixMicro())
		p.WantRows(
			fmt.Sprintf(
				"select concat(id, '=', v) from raw.t where valid_from <= %[1]s and coalesce(valid_to > %[1]s, true) order by id",
				at,
			),
			days[day],
		)
	}
	p.WantVerified()
}

func TestAMergedTableBecomesAHistoryAndStaysOne(t *testing.T) {
	p := newBatches(t, "csv", "mode: merge, key: id", "")
	p.WriteFile("in/1.csv", "id,v\n1,a\n2,b\n")
	p.WantRun("ok")
	p.Edit("mode: merge", "mode: history")
	p.WriteFile("in/2.csv", "id,v\n1,c\n2,b\n")
	if mode := p.WantRun("ok")[0].Mode; mode != "history" {
		t.Errorf("the mode is %s", mode)
	}
	p.WantRows(
		"select id, v, valid_from is null, valid_to is null from raw.t order by 1, 2",
		"1 a true false; 1 c false true; 2 b true true",
	)
	p.Edit("mode: history", "mode: merge")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "raw.t is a history")
	p.Edit("mode: merge, key: id", "mode: overwrite")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "raw.t is a history")
}

func TestAnErasureReachesAHistoryAndDeletesNobodyElse(t *testing.T) {
	p := projecttest.NewCustomers(
		t,
		`      - {from: crm, to: raw.crm, area: protected, mode: history, key: id, deletes: missing}
      - {from: crm, to: raw.kept, area: protected, mode: merge, key: id, deletes: missing}
tables: {raw.kept: {on_erase: redact}}`,
	)
	p.WriteFile("crm1.csv", "id,name,plan,seen\n1,Annabella,none,2\n2,Bob,basic,1\n")
	p.MustRun()
	p.Erase("customer", "1")
	p.WriteFile("crm1.csv", "id,name,plan,seen\n1,Annabella,gold,3\n2,Bob,gold,3\n")
	p.MustRun()
	p.WantRows("select id, plan, valid_to is null from raw.crm order by valid_from", "2 basic false; 2 gold true")
	p.WantRows("select id, plan from raw.kept order by 1", "2 gold; <nil> none")
	if strings.Contains(p.DecodedFiles(), "Annabella") {
		t.Error("the lake still has the person")
	}
}

func TestRowsThatAreRetainedForAnErasedPersonAreNotDeleted(t *testing.T) {
	p := projecttest.NewCustomers(
		t,
		projecttest.LoadCustomers+`      - {from: crm, to: raw.loaded, area: protected, mode: merge, key: id, deletes: missing}
      - {sql: from raw.crm, to: harmonized.made, area: protected, mode: merge, key: id, deletes: missing}
tables: {raw.loaded: &law {on_erase: {retain: tax law}}, harmonized.made: *law}`,
	)
	p.Erase("customer", "1")
	p.WriteFile("crm1.csv", "id,name,plan,seen\n3,Cy,gold,1\n")
	p.MustRun()
	p.WantRows("select id from raw.loaded union all select id from harmonized.made order by 1", "1; 1; 3; 3")
}

func TestAFlagDeletesNoRowThatIsRetainedForAnErasedPerson(t *testing.T) {
	p := projecttest.NewCustomers(t, `
      - {from: crm, to: raw.crm, area: protected, mode: merge, key: id}
      - sql: select *, plan = 'none' as gone from raw.crm
        to: harmonized.crm
        area: protected
        mode: merge
        key: id
        deletes: {flag: gone}
tables: {raw.crm: &law {on_erase: {retain: tax law}}, harmonized.crm: *law}`)
	p.Erase("customer", "1")
	p.WriteFile("crm2.csv", "id,name,plan,seen\n1,Ann,none,2\n2,Bob,none,2\n3,Cy,gold,2\n")
	p.MustRun()
	p.WantRows("select id, plan from harmonized.crm order by 1", "1 gold; 3 gold")
}

func TestANewFlagDeletesTheRowsThatItMarksAlready(t *testing.T) {
	p := newBatches(t, "csv", "mode: merge, key: id", "")
	p.WriteFile("in/1.csv", "id,gone\n1,false\n2,true\n")
	p.WantRun("ok")
	p.Edit("key: id", "key: id, deletes: {flag: gone}")
	p.WantRun("ok")
	p.WantRows("select id from raw.t", "1")
	p.WantRun("unchanged")
}
