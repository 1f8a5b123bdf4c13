package executor_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// injector is asked at each point where a store can fail, and makes it fail by returning an error.
type injector struct {
	lock   sync.Mutex
	points []string
	strike func(number int, point string) error
}

func (i *injector) at(point string) error {
	i.lock.Lock()
	defer i.lock.Unlock()
	i.points = append(i.points, point)
	return i.strike(len(i.points)-1, point)
}

func (i *injector) into(p *executor.Project) *executor.Project {
	return p.Intercept(
		func(s storage.Store) storage.Store { return faultyFiles{s, i} },
		func(s catalog.Store) catalog.Store { return faultyCatalog{s, i} },
	)
}

type faultyFiles struct {
	storage.Store
	*injector
}

func (f faultyFiles) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	if err := f.at("create"); err != nil {
		return nil, err
	}
	w, err := f.Store.Create(ctx, location)
	return &faultyWriter{WriteCloser: w, injector: f.injector}, err
}

func (f faultyFiles) Claim(ctx context.Context, location string, content []byte) error {
	if err := f.at("claim"); err != nil {
		return err
	}
	return cmp.Or(f.Store.Claim(ctx, location, content), f.at("sync"))
}

func (f faultyFiles) Remove(ctx context.Context, location string) error {
	if err := f.at("remove"); err != nil {
		return err
	}
	return f.Store.Remove(ctx, location)
}

type faultyWriter struct {
	io.WriteCloser
	*injector
	begun bool
}

// Write fails halfway. The many short writes of a header count as one.
func (w *faultyWriter) Write(p []byte) (int, error) {
	if !w.begun || len(p) >= 128 {
		w.begun = true
		if err := w.at("write"); err != nil {
			n, _ := w.WriteCloser.Write(p[:len(p)/2])
			return n, err
		}
	}
	return w.WriteCloser.Write(p)
}

func (w *faultyWriter) Close() error { return cmp.Or(w.WriteCloser.Close(), w.at("sync")) }

type faultyCatalog struct {
	catalog.Store
	*injector
}

// Commit fails before it has any effect or, as when a connection breaks, after all of it.
func (c faultyCatalog) Commit(ctx context.Context, change catalog.Change) error {
	if err := c.at("commit"); err != nil {
		return err
	}
	if err := c.Store.Commit(ctx, change); err != nil {
		return err
	}
	return c.at("committed")
}

// feedUnder adds a batch and runs, with faults. It returns all that was said of them.
func (w *workload) feedUnder(i *injector) (executor.Report, string) {
	faulty := i.into(w.Project)
	w.addBatch(faulty)
	report, err := faulty.Run(w.t.Context(), owner, executor.RunOptions{})
	said := fmt.Sprint(report, err)
	if strings.Contains(said, secretName) {
		w.t.Errorf("an error has a protected value: %s", said)
	}
	return report, said
}

// pointsOf returns a workload whose next batch also makes files obsolete, and the points that this batch passes.
func pointsOf(t *testing.T) (*workload, []string) {
	base := newWorkload(t, "")
	base.addBatch(base.Project)
	base.run("ok ok ok ok unchanged ok")
	counter := &injector{strike: func(int, string) error { return nil }}
	base.fork(t).feedUnder(counter)
	return base, counter.points
}

// sample picks a few points of some kinds, or at full size all.
func sample(points []string, few int, kinds ...string) (picked []int) {
	for _, number := range rand.New(rand.NewPCG(1, 9)).Perm(len(points)) {
		if slices.Contains(kinds, points[number]) && (fullSize() || len(picked) < few) {
			picked = append(picked, number)
		}
	}
	return picked
}

func TestAFailureAtAnyPointLosesNothing(t *testing.T) {
	base, points := pointsOf(t)
	t.Logf("a run passes %d points", len(points))
	for _, number := range sample(points, 2, "create", "write", "sync", "claim", "remove", "commit", "committed") {
		t.Run(fmt.Sprint("once/", number, "_", points[number]), func(t *testing.T) {
			w := base.fork(t)
			i := &injector{strike: func(at int, _ string) error {
				if at != number {
					return nil
				}
				return syscall.EIO
			}}
			report, _ := w.feedUnder(i)
			if len(i.points) <= number {
				t.Fatalf("the run passed only %d points", len(i.points))
			}
			w.wantSound(report)
			w.wantRecovery()
		})
	}
	// From a point on nothing can be written, to the lake or to the catalog, but files can be removed.
	for _, number := range sample(points, 1, "create", "commit") {
		t.Run(fmt.Sprint("full/", number, "_", points[number]), func(t *testing.T) {
			w := base.fork(t)
			report, said := w.feedUnder(&injector{strike: func(at int, point string) error {
				if at < number || point == "remove" {
					return nil
				}
				return syscall.ENOSPC
			}})
			wantIn(t, said, "no space left")
			w.wantSound(report)
			w.wantRecovery()
		})
	}
}
