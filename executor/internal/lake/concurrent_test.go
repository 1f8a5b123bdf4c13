package lake_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestConcurrentAppendsLoseNoRows(t *testing.T) {
	p := projecttest.New(t, "")
	var writers sync.WaitGroup
	start := make(chan struct{})
	for writer, opened := range []*executor.Project{p.Project, p.OpenAnother()} {
		for i := range 3 {
			p.WriteFile(fmt.Sprintf("%d-%d.csv", writer, i), fmt.Sprintf("n\n%d\n", writer*3+i))
		}
		writers.Go(func() {
			<-start
			for i := range 3 {
				// Protected, so that they also race to make the keys.
				in := executor.Ingestion{
					File:   fmt.Sprintf("%d-%d.csv", writer, i),
					To:     "raw.events",
					Area:   "protected",
					Append: true,
				}
				report, err := opened.Ingest(t.Context(), projecttest.Owner, in, executor.RunOptions{})
				if err != nil || report.Status != executor.OK {
					t.Errorf("%s: %v, %+v", in.File, err, report.Steps)
				}
			}
		})
	}
	close(start)
	writers.Wait()
	p.WantRows("from raw.events order by n", "0; 1; 2; 3; 4; 5")
	wantConsistent(p, "raw.events")
}

func TestConcurrentRunsAppendAFileOnce(t *testing.T) {
	p := projecttest.New(t, projecttest.AppendEvents)
	p.WriteFile("in/a.csv", "n\n1\n")
	var runs sync.WaitGroup
	for _, opened := range []*executor.Project{p.Project, p.OpenAnother()} {
		runs.Go(func() {
			report, err := opened.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
			if err != nil || report.Status != executor.OK {
				t.Errorf("%v, %+v", err, report.Steps)
			}
		})
	}
	runs.Wait()
	p.WantRows("from raw.events", "1")
	wantConsistent(p, "raw.events")
}

// newSerialChain runs one step at a time, so that a test can step in between two.
func newSerialChain(t *testing.T) *projecttest.Project {
	p := projecttest.NewChain(t)
	p.Edit("version: 1", "version: 1\nparallel: 1")
	return p
}

func TestARunCommitsNothingUnderRulesThatWereReplaced(t *testing.T) {
	p := newSerialChain(t)
	tighten := sync.OnceFunc(func() {
		p.Edit("pipelines:", "policy: {min_k: 7}\npipelines:\n  other: {steps: [{sql: select 1 as n, to: raw.other}]}")
		p.WantRunWith(executor.RunOptions{Pipeline: "other"}, "ok")
	})
	steps := p.WantRunWith(
		executor.RunOptions{Done: func(executor.StepReport) { tighten() }},
		"ok failed blocked failed",
	)
	projecttest.WantContains(t, steps[1].Error, "changed while the step ran")
	if files := p.StateFiles("lake/open/harmonized"); len(files) > 0 {
		t.Errorf("%d abandoned files are left", len(files))
	}
}

func TestCancellingAStepLeavesItsTable(t *testing.T) {
	p := newSerialChain(t)
	p.WantRun("ok ok ok ok")
	before := len(p.StateFiles("lake"))
	p.Edit(
		"select n * 2 as n from raw.numbers",
		"select max(hash(range + n)) as n from raw.numbers cross join range(1000000000000000)",
	)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, err := p.Run(ctx, projecttest.Owner, executor.RunOptions{Progress: func(string, float64) { cancel() }})
	if !errors.Is(err, context.Canceled) || report.Status != executor.Cancelled {
		t.Fatalf("got %s and %v, want a cancelled run", report.Status, err)
	}
	projecttest.WantStatuses(t, report, "unchanged failed")
	projecttest.WantContains(t, report.Steps[1].Error, "cancelled; harmonized.doubled is as it was")
	p.WantRows("from harmonized.doubled order by n", "2; 4")
	if after := len(p.StateFiles("lake")); after != before {
		t.Errorf("the lake had %d files, and has %d", before, after)
	}
}

func TestACancelledRunResumesAfterItsLastCommit(t *testing.T) {
	p := newSerialChain(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, err := p.Run(ctx, projecttest.Owner, executor.RunOptions{Done: func(executor.StepReport) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	projecttest.WantStatuses(t, report, "ok")
	p.WantRun("unchanged ok ok ok")
}
