package maintain_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/maintain"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestCompactionKeepsFilesFewAndSparesWhatAReaderHasYetToTake(t *testing.T) {
	p := projecttest.New(t, `
sources: {sensors: {http: true, columns: {value: {type: double}}}}
pipelines:
  live: {steps: [{from: sensors, to: raw.readings}]}
  slow: {steps: [{sql: "SELECT value FROM raw.readings", stream: true, to: harmonized.readings}]}
`)
	for i := range 19 {
		p.Send(fmt.Sprintf(`{"value": %d}`, i))
		_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{Pipeline: "live"})
		projecttest.Must(t, err)
		if i%11 == 0 {
			p.WantRunWith(executor.RunOptions{Pipeline: "slow"}, "ok")
		}
	}
	p.WantRun("unchanged unchanged ok")
	p.WantRows("SELECT count(*), count(DISTINCT value) FROM harmonized.readings", "19 19")
	if files, err := p.Service().Tables.Files(t.Context(), p.Describe("raw.readings")); err != nil || len(files) > 11 {
		t.Errorf("19 commits left %d files: %v", len(files), err)
	}
}

func TestCompactionStopsWaitingForAStepThatIsGone(t *testing.T) {
	// The usual limit would take a thousand commits to reach.
	usual := maintain.AbandonedAfter
	maintain.AbandonedAfter = 2
	t.Cleanup(func() { maintain.AbandonedAfter = usual })
	const slow = `  slow: {steps: [{sql: "SELECT value FROM raw.readings", stream: true, to: harmonized.readings}]}`
	p := projecttest.New(t, `
sources: {sensors: {http: true, columns: {value: {type: double}}}}
pipelines:
  live: {steps: [{from: sensors, to: raw.readings}]}
`+slow)
	p.WantRun("ok ok ok")
	p.Edit(slow, "")
	for range 15 {
		p.Send(`{"value": 1}`)
		p.WantRun("ok unchanged")
	}
	if files, err := p.Service().Tables.Files(t.Context(), p.Describe("raw.readings")); err != nil || len(files) > 6 {
		t.Errorf("16 commits left %d files: %v", len(files), err)
	}
}
