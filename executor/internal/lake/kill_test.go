package lake_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// wantConsistent checks that a table's files, its catalog entry and the audit trail agree.
func wantConsistent(p *projecttest.Project, table string) {
	p.T.Helper()
	d := p.Describe(table)
	p.WantRows("select count(*) from "+table, fmt.Sprint(d.Rows))
	var commits int64
	for _, entry := range p.AuditTrail() {
		if entry.Object == table && entry.Outcome == "committed" {
			commits++
		}
	}
	if commits != d.Version {
		p.T.Errorf("%s has version %d, and %d commits in the audit trail", table, d.Version, commits)
	}
}

func TestAKillLeavesTheOldStateOrTheNew(t *testing.T) {
	lakes, kills := 1, 3
	if projecttest.FullSize() {
		lakes, kills = 10, 20
	}
	random := rand.New(rand.NewPCG(2, 3))
	for range lakes {
		w := projecttest.NewWorkload(t, "")
		// A whole run shows how long there is to strike.
		w.AddBatch()
		child := w.StartChild()
		started := time.Now()
		projecttest.Must(t, child.Wait())
		span := time.Since(started)
		// One kill falls in each equal part of the run, and each run takes up what the one before has left.
		for _, part := range random.Perm(kills) {
			w.AddBatch()
			child := w.StartChild()
			time.Sleep(time.Duration((float64(part) + random.Float64()) / float64(kills) * float64(span)))
			projecttest.Must(t, child.Process.Kill())
			if err := child.Wait(); err != nil && child.ProcessState.Exited() {
				t.Fatalf("a run after a kill failed by itself: %v", err)
			}
			w.WantIntact(executor.Report{})
		}
		w.WantRecovery()
		wantConsistent(w.Project, "raw.people")
	}
}

func TestAKilledErasureOrArchivingIsFinishedByTheNext(t *testing.T) {
	kills := 1
	if projecttest.FullSize() {
		kills = 40
	}
	base := projecttest.NewWorkload(t, "")
	base.AddBatch()
	base.MustRun()
	t.Setenv(projecttest.ChildErasesVariable, "1")
	whole := base.Copy(t).StartChild()
	started := time.Now()
	projecttest.Must(t, whole.Wait())
	span := time.Since(started)
	for part := range kills {
		w := base.Copy(t)
		child := w.StartChild()
		time.Sleep(time.Duration((float64(part) + 0.5) / float64(kills) * float64(span)))
		projecttest.Must(t, child.Process.Kill())
		if err := child.Wait(); err != nil && child.ProcessState.Exited() {
			t.Fatalf("the erasure failed by itself: %v", err)
		}
		w.WantErasureToRecover()
	}
}
