package executor_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

const mergeCustomers = "      - {from: crm, to: raw.crm, area: protected, mode: merge, key: id, order_by: seen}\n"

func TestAMergeKeepsLaterRows(t *testing.T) {
	p := newCustomers(t, mergeCustomers)
	p.write("crm2.csv", "id,name,plan,seen\n1,Ann,none,5\n")
	p.run("ok")
	p.write("crm1.csv", "id,name,plan,seen\n1,Ann,gold,1\n2,Bob,gold,1\n")
	p.run("ok")
	p.write("crm3.csv", "id,name,plan,seen\n1,Ann,gold,\n")
	p.run("ok")
	p.wantRows("select id, plan from raw.crm order by 1", "1 none; 2 gold")
}

func TestAMergeGoesOnAfterARedaction(t *testing.T) {
	p := newCustomers(t, mergeCustomers+"tables: {raw.crm: {on_erase: redact}}")
	p.erase("customer", "1")
	p.write("crm1.csv", "id,name,plan,seen\n1,Ann,gold,1\n2,Bob,gold,2\n")
	p.run("ok")
	p.wantRows("select id, name, plan from raw.crm order by 1", "2 Bob gold; <nil> <nil> gold")
}

func TestAMergeWithAQuarantineTakesAFileThatHasGrown(t *testing.T) {
	p := newProject(
		t,
		numbers+"      - {from: nums, to: raw.nums, mode: merge, key: id, expectations: [{check: v > 0, action: quarantine}]}\n",
	)
	p.write("nums.csv", "id,v\n1,10\n")
	p.run("ok ok")
	p.write("nums.csv", "id,v\n1,10\n2,-1\n3,30\n")
	p.run("ok ok")
	p.run("unchanged unchanged")
	p.wantRows("select (select count(*) from raw.nums), id from raw.nums_quarantine", "2 2")
}

func TestAMergeTakesAFileThatChangesAValueBack(t *testing.T) {
	const open, closed = "id,state\n1,open\n", "id,state\n1,closed\n"
	p := newBatches(t, "csv", "mode: merge, key: id", "")
	deliver := func(name, content, status, want string) {
		t.Helper()
		p.write("in/"+name, content)
		p.run(status)
		p.wantRows("select state from raw.t", want)
	}
	deliver("1.csv", open, "ok", "open")
	deliver("2.csv", closed, "ok", "closed")
	deliver("3.csv", open, "ok", "open")
	deliver("2.csv", closed, "unchanged", "open")
	deliver("3.csv", closed, "ok", "closed")
	must(t, os.Rename(filepath.Join(p.dir, "in/1.csv"), filepath.Join(p.dir, "in/9.csv")))
	p.run("unchanged")

	// The first release has passed over this file, and merged others since.
	p.asFirstRelease("raw.t")
	p.write("in/0.csv", open)
	must(t, os.Chtimes(filepath.Join(p.dir, "in/0.csv"), time.Time{}, time.Now().Add(-time.Hour)))
	p.run("unchanged")
	deliver("4.csv", "id,state\n1,late\n", "ok", "late")
	p.run("unchanged")
}
