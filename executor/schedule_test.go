package executor_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

func TestTwoServersCommitATurnOnce(t *testing.T) {
	p := newProject(t, `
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
	servers := []*executor.Project{p.Project, p.open()}
	for n := 1; n <= turns; n++ {
		p.write("tick.csv", fmt.Sprintf("n\n%d\n", n))
		p.runWith(executor.RunOptions{Pipeline: "load"}, "ok")
		// Neither goes on before both have found the turn due.
		var found, running sync.WaitGroup
		found.Add(len(servers))
		for _, server := range servers {
			running.Go(func() {
				err := executor.RunDue(server, t.Context(), owner, executor.RunOptions{
					Started: func(executor.Report) { found.Done(); found.Wait() },
					Done: func(step executor.StepReport) {
						if step.Status != executor.OK && step.Status != executor.Unchanged {
							t.Errorf("%+v", step)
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
		if version := p.describe(name).Version; version != turns {
			t.Errorf("%s was committed %d times in %d turns", name, version, turns)
		}
	}
	p.wantRows("select n from delivery.appended order by n", "1; 2; 3")
	p.wantRows("from delivery.counter", "3")
	wantIn(t, p.read("out/report.csv"), "3\n")
}
