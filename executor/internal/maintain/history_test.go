package maintain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestMaintenanceSaysWhatHistoryCosts(t *testing.T) {
	p := projecttest.New(t, projecttest.Numbers+`
      - {from: nums, to: raw.nums}
      - {sql: from raw.nums, to: harmonized.nums}
      - {sql: from raw.nums, to: delivery.nums}
tables: {harmonized.nums: {history: 30d}}
`)
	for day := range 3 {
		p.WriteFile("nums.csv", fmt.Sprintf("n\n%d\n", day))
		p.MustRun()
	}
	m := p.Maintain()
	want := map[string]string{"raw.nums": "3 ", "harmonized.nums": "3 30d", "delivery.nums": "2 2 versions"}
	for _, h := range m.History {
		var stored int64
		for _, content := range p.StateFiles("lake/open/" + strings.Replace(h.Table, ".", "/", 1)) {
			stored += int64(len(content))
		}
		hasAdvice := strings.Contains(h.Fix, h.Table+": {history: ")
		if fmt.Sprint(h.Versions, " ", h.Bound) != want[h.Table] || hasAdvice != (h.Bound == "") ||
			h.OldBytes+h.CurrentBytes != stored || h.OldBytes < h.CurrentBytes/2 || h.CurrentBytes == 0 {
			t.Errorf("%+v, with %d bytes stored", h, stored)
		}
	}
	// Two entries come later: that maintenance is done, and that the trail is read.
	if len(m.History) != len(want) || m.Audit.Entries != int64(len(p.AuditTrail())-2) || m.Audit.Bytes == 0 {
		t.Errorf("the report is %+v", m)
	}
}

func TestAMergeKeepsItsFilesFewButNotFromAStreamThatLagsBehind(t *testing.T) {
	p := projecttest.New(t, `
sources: {nums: {file: "nums*.csv", columns: {"*": public}}}
pipelines:
  main: {steps: [{from: nums, to: raw.nums, mode: merge, key: n}]}
  late: {steps: [{sql: from raw.nums, stream: true, to: harmonized.nums}]}
`)
	merge := func(days ...int) {
		for _, day := range days {
			p.WriteFile(fmt.Sprintf("nums%d.csv", day), fmt.Sprintf("n,day\n0,%d\n%[1]d,%[1]d\n", day))
			p.WantRunWith(executor.RunOptions{Pipeline: "main"}, "ok")
		}
	}
	merge(1)
	p.MustRun()
	merge(2, 3, 4, 5)
	p.MustRun()
	p.WantRows("select count(*), sum(n) from harmonized.nums where n > 0", "5 15")
	merge(6)
	project := projecttest.RunnerOf(t, p.Project)
	current, err := project.Lake.EngineInput(t.Context(), p.Describe("raw.nums"))
	if err != nil || len(current.Files) != 2 {
		t.Errorf("the table has %d files: %v", len(current.Files), err)
	}
	p.WantRows("select count(*), sum(day) from raw.nums", "7 27")
}
