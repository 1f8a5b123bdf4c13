package runner_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/executor/internal/step"
)

func TestTwoServersCommitATurnOnce(t *testing.T) {
	p := projecttest.New(t, `
sources: {ticks: {file: tick.csv}}
tables: {delivery.counter: {columns: {n: integer}}}
sinks: {report: {file: out/report.csv}}
pipelines:
  load: {steps: [{from: ticks, to: raw.tick}]}
  due:
    steps:
      - {sql: from raw.tick, to: delivery.appended, mode: append, trigger: {after: raw.tick}}
      - {sql: from raw.tick, to: delivery.merged, mode: merge, key: n, trigger: {after: raw.tick}}
      - {sql: "select (coalesce(max(n), 0) + 1)::int n from delivery.counter", to: delivery.counter, feedback: [delivery.counter], trigger: {after: raw.tick}}
      - {sql: from delivery.merged, sink: report, trigger: {after: raw.tick}}
`)
	const turns = 3
	servers := []*runner.Runner{projecttest.RunnerOf(t, p.Project), projecttest.RunnerOf(t, p.OpenAnother())}
	for n := 1; n <= turns; n++ {
		p.WriteFile("tick.csv", fmt.Sprintf("n\n%d\n", n))
		p.WantRunWith(executor.RunOptions{Pipeline: "load"}, "ok")
		// Neither goes on before both have found the turn due.
		var found, running sync.WaitGroup
		found.Add(len(servers))
		for _, server := range servers {
			running.Go(func() {
				err := server.RunDue(t.Context(), projecttest.Owner, runner.Options{
					Started: func(runner.Report) { found.Done(); found.Wait() },
					Done: func(report step.Report) {
						if report.Status != step.OK && report.Status != step.Unchanged {
							t.Errorf("%+v", report)
						}
					},
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
	}
	for _, name := range []string{"delivery.appended", "delivery.merged", "delivery.counter", "sink.report"} {
		if version := p.Describe(name).Version; version != turns {
			t.Errorf("%s was committed %d times in %d turns", name, version, turns)
		}
	}
	p.WantRows("select n from delivery.appended order by n", "1; 2; 3")
	p.WantRows("from delivery.counter", "3")
	projecttest.WantContains(t, p.ReadFile("out/report.csv"), "3\n")
}
