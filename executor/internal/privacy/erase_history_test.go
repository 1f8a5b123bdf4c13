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
