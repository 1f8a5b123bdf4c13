package runner_test

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/fault"
)

func newDiamond(t *testing.T) *projecttest.Project {
	p := projecttest.New(t, projecttest.Numbers+`
      - {from: nums, to: raw.nums}
      - {name: left, sql: from raw.nums, to: harmonized.l, expectations: [{check: n > 1, action: quarantine}]}
      - {sql: from raw.nums, to: harmonized.r, mode: view}
      - {sql: from harmonized.l union all from harmonized.r, to: distilled.both}
`)
	p.WriteFile("nums.csv", "n\n1\n2\n")
	return p
}

func targets(report executor.Report) string {
	var names []string
	for _, s := range report.Steps {
		names = append(names, s.Target)
	}
	return strings.Join(names, " ")
}

func TestSelectorsChooseSteps(t *testing.T) {
	p := newDiamond(t)
	const left = "harmonized.l harmonized.l_quarantine"
	for selectors, want := range map[string]string{
		"left":                     left,
		"main/left":                left,
		"harmonized.l_quarantine":  left,
		"Harmonized.R":             "harmonized.r",
		"source.nums":              "raw.nums",
		"+left":                    "raw.nums " + left,
		"harmonized.r+":            "harmonized.r distilled.both",
		"+harmonized.r+":           "raw.nums harmonized.r distilled.both",
		"distilled.both raw.nums":  "raw.nums distilled.both",
		"+distilled.both raw.nums": "raw.nums " + left + " harmonized.r distilled.both",
	} {
		report, err := p.CheckWith(
			t.Context(),
			projecttest.Owner,
			executor.CheckOptions{Select: strings.Fields(selectors)},
		)
		projecttest.Must(t, err)
		if got := targets(report); got != want || report.Status != executor.OK {
			t.Errorf("%s selects %s (%s), want %s", selectors, got, report.Status, want)
		}
	}
}

func TestARunTakesOnlyTheSelectedSteps(t *testing.T) {
	p := newDiamond(t)
	failed := p.WantRunWith(executor.RunOptions{Select: []string{"harmonized.r"}}, "failed")
	projecttest.WantContains(t, failed[0].Error, "raw.nums has not been written yet")
	p.WantRunWith(executor.RunOptions{Select: []string{"+left"}}, "ok ok ok")
	p.WantRun("unchanged unchanged unchanged ok ok")

	p.Edit("union all from", "union all frm")
	p.WantRunWith(executor.RunOptions{Select: []string{"left+"}}, "unchanged unchanged failed")
}

func TestAnUnknownSelectorIsRefused(t *testing.T) {
	p := newDiamond(t)
	for selector, want := range map[string]string{
		"+lefd":         `did you mean "left"`,
		"both":          `did you mean "distilled.both"`,
		"main":          "it is a pipeline",
		"left,raw.nums": "a --select of its own",
		"+":             "no step or table",
	} {
		_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{Select: []string{selector}})
		projecttest.WantError(t, err, want)
		if fault.KindOf(err) != fault.NotFound {
			t.Errorf("%s: the error is of the kind %s", selector, fault.KindOf(err))
		}
	}
}

func TestAReportNeedsTheTablesThatSayWhoseItsRowsAre(t *testing.T) {
	p := projecttest.NewShop(t, `
      - {sql: "select track_id, count(*) as n from raw.lines group by 1", to: distilled.tracks, anonymize: {k: 5}}
`)
	report, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{Select: []string{"+distilled.tracks"}})
	projecttest.Must(t, err)
	if got := targets(report); got != "raw.invoices raw.lines distilled.tracks" || report.Status != executor.OK {
		t.Errorf("the run is %s, with %s: %+v", report.Status, got, report.Steps)
	}
}
