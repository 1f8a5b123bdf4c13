package load_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const mergeCustomers = "      - {from: crm, to: raw.crm, area: protected, mode: merge, key: id, order_by: seen}\n"

func TestAMergeKeepsLaterRows(t *testing.T) {
	p := projecttest.NewCustomers(t, mergeCustomers)
	p.WriteFile("crm2.csv", "id,name,plan,seen\n1,Ann,none,5\n")
	p.WantRun("ok")
	p.WriteFile("crm1.csv", "id,name,plan,seen\n1,Ann,gold,1\n2,Bob,gold,1\n")
	p.WantRun("ok")
	p.WriteFile("crm3.csv", "id,name,plan,seen\n1,Ann,gold,\n")
	p.WantRun("ok")
	p.WantRows("select id, plan from raw.crm order by 1", "1 none; 2 gold")
}

func TestAMergeGoesOnAfterARedaction(t *testing.T) {
	p := projecttest.NewCustomers(t, mergeCustomers+"tables: {raw.crm: {on_erase: redact}}")
	p.Erase("customer", "1")
	p.WriteFile("crm1.csv", "id,name,plan,seen\n1,Ann,gold,1\n2,Bob,gold,2\n")
	p.WantRun("ok")
	p.WantRows("select id, name, plan from raw.crm order by 1", "2 Bob gold; <nil> <nil> gold")
}

func TestAMergeWithAQuarantineTakesAFileThatHasGrown(t *testing.T) {
	p := projecttest.New(
		t,
		projecttest.Numbers+"      - {from: nums, to: raw.nums, mode: merge, key: id, expectations: [{check: v > 0, action: quarantine}]}\n",
	)
	p.WriteFile("nums.csv", "id,v\n1,10\n")
	p.WantRun("ok ok")
	p.WriteFile("nums.csv", "id,v\n1,10\n2,-1\n3,30\n")
	p.WantRun("ok ok")
	p.WantRun("unchanged unchanged")
	p.WantRows("select (select count(*) from raw.nums), id from raw.nums_quarantine", "2 2")
}

func TestAMergeTakesAFileThatChangesAValueBack(t *testing.T) {
	const open, closed = "id,state\n1,open\n", "id,state\n1,closed\n"
	p := newBatches(t, "csv", "mode: merge, key: id", "")
	deliver := func(name, content, status, want string) {
		t.Helper()
		p.WriteFile("in/"+name, content)
		p.WantRun(status)
		p.WantRows("select state from raw.t", want)
	}
	deliver("1.csv", open, "ok", "open")
	deliver("2.csv", closed, "ok", "closed")
	deliver("3.csv", open, "ok", "open")
	deliver("2.csv", closed, "unchanged", "open")
	deliver("3.csv", closed, "ok", "closed")
	projecttest.Must(t, os.Rename(filepath.Join(p.Dir, "in/1.csv"), filepath.Join(p.Dir, "in/9.csv")))
	p.WantRun("unchanged")

	// The first release of Sluice skipped this file, and has merged others since.
	forgetTraits(p, "raw.t")
	p.WriteFile("in/0.csv", open)
	projecttest.Must(t, os.Chtimes(filepath.Join(p.Dir, "in/0.csv"), time.Time{}, time.Now().Add(-time.Hour)))
	p.WantRun("unchanged")
	deliver("4.csv", "id,state\n1,late\n", "ok", "late")
	p.WantRun("unchanged")
}
