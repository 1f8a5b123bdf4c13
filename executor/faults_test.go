package executor_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// runBatchWithFaults adds a batch and runs. It returns the report, and the text of the report and of the run's error.
func runBatchWithFaults(w *projecttest.Workload, faults *projecttest.Faults) (executor.Report, string) {
	faulty := w.Intercept(faults.Files, faults.Catalog)
	w.AddBatchThrough(faulty)
	report, err := faulty.Run(w.T.Context(), projecttest.Owner, executor.RunOptions{})
	said := fmt.Sprint(report, err)
	if strings.Contains(said, projecttest.SecretName) {
		w.T.Errorf("an error has a protected value: %s", said)
	}
	return report, said
}

// countFaultPoints returns a workload whose next batch also makes files obsolete, and the points that this batch
// passes.
func countFaultPoints(t *testing.T) (*projecttest.Workload, []string) {
	base := projecttest.NewWorkload(t, "")
	base.AddBatch()
	base.WantRun("ok ok ok ok unchanged ok")
	counter := &projecttest.Faults{Fail: func(int, string) error { return nil }}
	runBatchWithFaults(base.Copy(t), counter)
	return base, counter.Points
}

// samplePoints picks the numbers of a few points of the given kinds or, at full size, of all such points.
func samplePoints(points []string, few int, kinds ...string) (picked []int) {
	for _, number := range rand.New(rand.NewPCG(1, 9)).Perm(len(points)) {
		if slices.Contains(kinds, points[number]) && (projecttest.FullSize() || len(picked) < few) {
			picked = append(picked, number)
		}
	}
	return picked
}

func TestAFailureAtAnyPointLosesNothing(t *testing.T) {
	base, points := countFaultPoints(t)
	t.Logf("a run passes %d points", len(points))
	for _, number := range samplePoints(points, 2, "create", "write", "sync", "claim", "remove", "commit", "committed") {
		t.Run(fmt.Sprint("once/", number, "_", points[number]), func(t *testing.T) {
			w := base.Copy(t)
			faults := &projecttest.Faults{Fail: func(at int, _ string) error {
				if at != number {
					return nil
				}
				return syscall.EIO
			}}
			report, _ := runBatchWithFaults(w, faults)
			if len(faults.Points) <= number {
				t.Fatalf("the run passed only %d points", len(faults.Points))
			}
			w.WantIntact(report)
			w.WantRecovery()
		})
	}
	// From a point on nothing can be written, to the lake or to the catalog, but files can be removed.
	for _, number := range samplePoints(points, 1, "create", "commit") {
		t.Run(fmt.Sprint("full/", number, "_", points[number]), func(t *testing.T) {
			w := base.Copy(t)
			report, said := runBatchWithFaults(w, &projecttest.Faults{Fail: func(at int, point string) error {
				if at < number || point == "remove" {
					return nil
				}
				return syscall.ENOSPC
			}})
			projecttest.WantContains(t, said, "no space left")
			w.WantIntact(report)
			w.WantRecovery()
		})
	}
}

func TestAMicroBatchThatNewRulesOvertakeIsNoFailure(t *testing.T) {
	p := projecttest.New(t, projecttest.Readings)
	p.Send(projecttest.Reading("a", 0, 1))
	var overtake sync.Once
	faults := &projecttest.Faults{Fail: func(_ int, point string) error {
		if point == "create" {
			overtake.Do(func() {
				p.WriteFile("policies/new.rego", "package sluice\n\nviolations := set()\n")
				_, err := p.OpenAnother().Save(t.Context(), projecttest.Owner, "SELECT 1 AS n", "raw.one", false)
				projecttest.Must(t, err)
			})
		}
		return nil
	}}
	follower := p.Intercept(faults.Files, faults.Catalog)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	follower.Follow(ctx, projecttest.Owner, executor.RunOptions{Done: func(s executor.StepReport) {
		if s.Status != executor.OK {
			t.Errorf("%s is %s: %s", s.Name, s.Status, s.Error)
		}
		stop()
	}})
	p.WantRows("SELECT count(*), (FROM raw.one) FROM raw.readings", "1 1")
}

func TestAFailureAtAnyPointOfAnErasureOrOfArchivingLosesNothing(t *testing.T) {
	base := projecttest.NewWorkload(t, "")
	base.AddBatch()
	base.MustRun()
	counter := &projecttest.Faults{Fail: func(int, string) error { return nil }}
	projecttest.Must(
		t,
		projecttest.EraseAndArchive(t.Context(), base.Copy(t).Intercept(counter.Files, counter.Catalog)),
	)
	points := counter.Points
	for _, number := range samplePoints(points, 2, "create", "write", "sync", "remove", "commit", "committed") {
		t.Run(fmt.Sprint(number, "_", points[number]), func(t *testing.T) {
			w := base.Copy(t)
			// As after a kill, nothing succeeds from the point on, so nothing is cleaned up.
			faults := &projecttest.Faults{Fail: func(at int, _ string) error {
				if at < number {
					return nil
				}
				return syscall.EIO
			}}
			if err := projecttest.EraseAndArchive(t.Context(), w.Intercept(faults.Files, faults.Catalog)); err == nil {
				t.Error("the failure was not reported")
			}
			w.WantErasureToRecover()
		})
	}
}
