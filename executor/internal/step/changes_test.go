package step_test

import (
	"sync"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestAReaderBetweenTwoAppendsOfOneRunGetsTheLaterRowsToo(t *testing.T) {
	p := projecttest.New(t, `
sources:
  east: {file: east.csv}
  west: {file: west.csv}
pipelines:
  loads:
    steps:
      - {from: east, to: raw.sales, mode: append}
      - {from: west, to: raw.sales, mode: append}
  readers:
    steps:
      - {sql: from raw.sales, to: harmonized.streamed, stream: true}
      - {sql: from raw.sales, to: harmonized.copied}
`)
	p.WriteFile("east.csv", "n\n1\n")
	p.WriteFile("west.csv", "n\n2\n")
	read := func() { p.WantRunWith(executor.RunOptions{Pipeline: "readers"}, "ok ok") }
	readOnce := sync.OnceFunc(read)
	p.WantRunWith(executor.RunOptions{Pipeline: "loads", Done: func(executor.StepReport) { readOnce() }}, "ok ok")
	read()
	p.WantRows("from harmonized.streamed order by n", "1; 2")
	p.WantRows("from harmonized.copied order by n", "1; 2")
}

func TestAFailedCommitIsReportedForTheStepAndNotItsQuarantine(t *testing.T) {
	p := projecttest.New(t, `
pipelines:
  main:
    steps:
      - sql: select 1 as n
        to: raw.numbers
        expectations: [{name: positive, check: n > 0, action: quarantine}]
  other: {steps: [{sql: select 1 as n, to: raw.other}]}
`)
	changeRules := func(executor.Report) {
		p.Edit("pipelines:", "policy: {min_k: 7}\npipelines:")
		p.WantRunWith(executor.RunOptions{Pipeline: "other"}, "ok")
	}
	steps := p.WantRunWith(executor.RunOptions{Pipeline: "main", Started: changeRules}, "failed blocked")
	projecttest.WantContains(t, steps[0].Target+": "+steps[0].Error, "raw.numbers: the policy, zones or users changed")
}
