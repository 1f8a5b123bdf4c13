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
		projecttest.LoadCustomers+`      - {sql: "select upper(name) as n from raw.crm", to: harmonized.names, area: protected}`,
	)
	p.Edit("upper(name) as n from raw.crm", "1 as n")
	p.MustRun()
	projecttest.WantContains(t, p.DecodedFiles(), "ANN")
	c := p.Erase("customer", "1")
	if strings.Contains(p.DecodedFiles(), "ANN") {
		t.Errorf("an old version still has the name: %+v", c)
	}
}

func TestASavedQueryWithoutAKeyCanBeMendedAsAdvised(t *testing.T) {
	p := projecttest.NewCustomers(t, projecttest.LoadCustomers)
	p.MustSave("select upper(name) as n from raw.crm", "explorative.names")
	projecttest.WantContains(
		t,
		fmt.Sprint(p.Erase("customer", "1").Unreached),
		"save a query over it that has the subject's key",
	)
	p.MustSave("select id, upper(name) as n from raw.crm", "explorative.names")
	if c := p.Erase("customer", "1"); c.Status != contract.ErasureDone || strings.Contains(p.DecodedFiles(), "ANN") {
		t.Errorf("the certificate is %+v", c)
	}
}
