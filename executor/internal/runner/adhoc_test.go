package runner_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

func TestAReleaseIsNotRestored(t *testing.T) {
	p := projecttest.NewLabelled(t)
	_, err := p.Restore(t.Context(), projecttest.Owner, "delivery.rows", 1)
	projecttest.WantContains(t, fmt.Sprint(err), "is a release")
	if p.Describe("delivery.rows").Release == nil {
		t.Error("the release has lost its report")
	}
}

func TestAScientistSavesAndPromotes(t *testing.T) {
	p := projecttest.New(
		t,
		"users: {kim: {roles: [data_scientist], clearance: [raw, explorative]}}"+projecttest.Numbers+"      - {from: nums, to: raw.nums, area: protected}\n",
	)
	p.WriteFile("nums.csv", "n\n1\n")
	p.WantRun("ok")
	kim, err := p.Principal("kim")
	projecttest.Must(t, err)
	for _, c := range [][3]string{
		{"from raw.nums", "distilled.mine", "denied"}, {"from raw.nums", "explorative.mine", "ok"}, {"from explorative.mine", "distilled.mine", "ok"},
	} {
		report, err := p.Save(t.Context(), kim, c[0], c[1], false)
		projecttest.Must(t, err)
		projecttest.WantStatuses(t, report, c[2])
	}
	_, err = p.Save(t.Context(), kim, "select 1", "raw.nums", false)
	if err == nil || !p.Describe("distilled.mine").Sealed {
		t.Errorf("saving over a step's table gives %v", err)
	}
}

func TestTimeTravelAndRestore(t *testing.T) {
	p := projecttest.New(t, projecttest.Numbers+"      - {from: nums, to: raw.nums, mode: append}\n")
	p.WriteFile("nums1.csv", "n\n1\n")
	p.WantRun("ok")
	between := time.Now().UTC().Format("2006-01-02 15:04:05.000000")
	p.WriteFile("nums2.csv", "n\n2\n")
	p.WantRun("ok")
	p.WantRows(
		"select sum(nums.n), sum(b.n), sum(c.n) from raw.nums at (version => 1), raw.nums as b AT (TIMESTAMP => timestamp '"+between+"'), raw.nums c",
		"2 2 3",
	)
	projecttest.WantContains(
		t,
		fmt.Sprint(p.Query(t.Context(), projecttest.Owner, "from raw.nums at (version => 7)", new(projecttest.Rows))),
		"no such version",
	)
	report, err := p.Restore(t.Context(), projecttest.Owner, "raw.nums", 1)
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok")
	p.Edit("append}", "append}\n      - {sql: from raw.nums at (version => 2), to: harmonized.then}")
	p.WantRun("unchanged ok")
	p.WantRows("select (select sum(n) from raw.nums), sum(n) from harmonized.then", "1 3")
	_, err = p.Service().Labels.Reclassify(
		t.Context(),
		projecttest.Owner,
		contract.Reclassification{Column: "raw.nums.n", Class: catalog.Sensitive},
	)
	projecttest.Must(t, err)
	engineer := policy.Principal{Name: "e", Roles: []string{"engineer"}}
	for _, sql := range []string{"from raw.nums at (version => 1)", "from harmonized.then"} {
		projecttest.WantContains(t, fmt.Sprint(p.Query(t.Context(), engineer, sql, new(projecttest.Rows))), "is closed")
	}
}
