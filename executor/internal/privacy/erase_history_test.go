package privacy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

func TestErasureReachesVersionsFromAFormerInput(t *testing.T) {
	p := projecttest.NewCustomers(
		t,
		projecttest.LoadCustomers+`      - {sql: "select 'Dear ' || name as n from raw.crm", to: harmonized.names, area: protected}`,
	)
	p.Edit("'Dear ' || name as n from raw.crm", "1 as n")
	p.MustRun()
	projecttest.WantContains(t, p.DecodedFiles(), "Dear Ann")
	c := p.Erase("customer", "1")
	if strings.Contains(p.DecodedFiles(), "Dear Ann") {
		t.Errorf("an old version still has the name: %+v", c)
	}
}

func TestASavedQueryWithoutAKeyCanBeMendedAsAdvised(t *testing.T) {
	p := projecttest.NewCustomers(t, projecttest.LoadCustomers)
	p.MustSave("select 'Dear ' || name as n from raw.crm", "explorative.names")
	projecttest.WantContains(
		t,
		fmt.Sprint(p.Erase("customer", "1").Unreached),
		"save a query over it that has the subject's key",
	)
	p.MustSave("select id, 'Dear ' || name as n from raw.crm", "explorative.names")
	c := p.Erase("customer", "1")
	if c.Status != contract.ErasureDone || strings.Contains(p.DecodedFiles(), "Dear Ann") {
		t.Errorf("the certificate is %+v", c)
	}
}

func TestAnErasureWritesOnlyWhatHoldsThePersonAndKeepsEveryVersion(t *testing.T) {
	p := projecttest.NewCustomers(t, `
      - {from: crm, to: raw.log, area: protected, mode: append}
      - {sql: from raw.log, to: harmonized.latest, area: protected, mode: merge, key: id, order_by: seen}
      - {sql: from raw.log, to: harmonized.copy, area: protected}
`)
	const days, arrives = 6, 4
	for day := 2; day <= days; day++ {
		rows := fmt.Sprintf("id,name,plan,seen\n2,Bob,basic,%d\n%d,Other,basic,%[1]d\n", day, 100+day)
		if day == arrives {
			rows += "3,Cornelius Longname,gold,4\n"
		}
		p.WriteFile(fmt.Sprintf("crm%d.csv", day), rows)
		p.MustRun()
	}
	before := p.StateFiles("lake/protected/raw/log")
	c := p.Erase("customer", "3")
	after := p.StateFiles("lake/protected/raw/log")
	for path := range after {
		delete(before, path)
	}
	// One data file and its manifest go, and the manifest list and the metadata of each version from then on.
	if len(before) != 2+2*(days-arrives+1) || erasedTable(c, "harmonized.copy").Old.Deleted != days-arrives {
		t.Errorf("%d files have gone, and the certificate is %+v", len(before), c)
	}
	if strings.Contains(p.DecodedFiles(), "Cornelius Longname") {
		t.Error("the person is still in the lake")
	}
	// A second erasure reads the history that the first has written.
	p.Erase("customer", "1")
	var counts, want []string
	for day := 1; day <= days; day++ {
		for table, rows := range map[string]int{"raw.log": 2*day - 1, "harmonized.copy": 2*day - 1, "harmonized.latest": day} {
			counts = append(counts, fmt.Sprintf("(select count(*) from %s at (version => %d))", table, day))
			want = append(want, fmt.Sprint(rows))
		}
	}
	p.WantRows("select "+strings.Join(counts, ", "), strings.Join(want, " "))
	p.WantVerified()
}
