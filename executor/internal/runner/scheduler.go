package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/executor/internal/step"
)

// scheduler starts each chain of a run once those that it must wait for have ended, and a lane is free.
// One goroutine owns it. The lanes only send their outcomes.
type scheduler struct {
	run   *run
	lanes *lanes
	jobs  []*job
	// ready has the indexes of the jobs that wait only for a lane, in order.
	ready    []int
	outcomes chan outcome
	// isAlone is set while a job runs that has all the memory.
	isAlone bool
	// announced counts the jobs, from the first on, for which Done has been called.
	announced int
	// callbacks keeps the caller's Progress and Done from being called at the same time.
	callbacks sync.Mutex
}

// job is a chain with its place in the schedule.
type job struct {
	chain chain
	// waitingFor is how many earlier jobs have yet to end before it can start.
	waitingFor int
	// successors has the indexes of the jobs that wait for it.
	successors     []int
	needsAllMemory bool
	// reports is nil until the job has ended.
	reports []step.Report
}

// outcome is what has come of a try at a job.
type outcome struct {
	index          int
	lane           *run
	reports        []step.Report
	needsAllMemory bool
	// panicked has the value and the stack of a panic, which the run's own goroutine is to raise.
	panicked string
}

func (r *run) newScheduler(ctx context.Context, chains []chain) (*scheduler, error) {
	predecessors, err := r.predecessorsOf(ctx, chains)
	if err != nil {
		return nil, err
	}
	s := &scheduler{run: r, outcomes: make(chan outcome)}
	if s.lanes, err = r.newLanes(ctx); err != nil {
		return nil, err
	}
	for i, c := range chains {
		s.jobs = append(s.jobs, &job{chain: c, waitingFor: len(predecessors[i])})
		for _, earlier := range predecessors[i] {
			s.jobs[earlier].successors = append(s.jobs[earlier].successors, i)
		}
		if len(predecessors[i]) == 0 {
			s.ready = append(s.ready, i)
		}
	}
	if onProgress := r.shared.OnProgress; onProgress != nil {
		r.shared.OnProgress = func(name string, fraction float64) {
			s.callbacks.Lock()
			defer s.callbacks.Unlock()
			onProgress(name, fraction)
		}
	}
	return s, nil
}

func (s *scheduler) runAll(ctx context.Context) {
	defer s.lanes.close(ctx)
	defer s.awaitBusyLanes() // after a panic, they still use what the run is about to close
	for {
		for ctx.Err() == nil && s.startNext(ctx) {
			s.ready = s.ready[1:]
		}
		if len(s.lanes.busy) == 0 {
			break
		}
		s.take(<-s.outcomes)
		s.announceInOrder()
	}
	// After a cancellation, some of the jobs that have ended come after ones that never started.
	for _, j := range s.jobs[s.announced:] {
		s.run.callDone(j.reports)
	}
}

// startNext starts the first job that is ready, and reports whether it could.
func (s *scheduler) startNext(ctx context.Context) bool {
	if len(s.ready) == 0 || s.isAlone || len(s.lanes.busy) == s.lanes.limit {
		return false
	}
	index := s.ready[0]
	j := s.jobs[index]
	isIdle := len(s.lanes.busy) == 0
	hasNoRival := isIdle && len(s.ready) == 1 || s.lanes.limit == 1
	var lane *run
	switch {
	case !hasNoRival && !j.needsAllMemory && s.lanes.fitsShare(ctx, j.chain):
		lane = s.lanes.takeShare(ctx)
	case isIdle:
		lane = s.lanes.takeAll()
		s.isAlone = true
	}
	if lane == nil {
		return false
	}
	go s.work(ctx, lane, index, j.chain)
	return true
}

func (s *scheduler) work(ctx context.Context, lane *run, index int, c chain) {
	result := outcome{index: index, lane: lane}
	defer func() {
		if cause := recover(); cause != nil {
			result.panicked = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
		s.outcomes <- result
	}()
	result.reports, result.needsAllMemory = lane.runChain(ctx, c)
}

// take ends a job, or has it run again with all the memory.
func (s *scheduler) take(result outcome) {
	s.lanes.giveBack(result.lane)
	s.isAlone = false
	if result.panicked != "" {
		panic(result.panicked)
	}
	j := s.jobs[result.index]
	if result.needsAllMemory {
		j.needsAllMemory = true
		s.markReady(result.index)
		return
	}
	j.reports = result.reports
	s.addToReport(result.index)
	for _, successor := range j.successors {
		s.jobs[successor].waitingFor--
		if s.jobs[successor].waitingFor == 0 {
			s.markReady(successor)
		}
	}
}

func (s *scheduler) markReady(index int) {
	at, _ := slices.BinarySearch(s.ready, index)
	s.ready = slices.Insert(s.ready, at, index)
}

// addToReport puts a job's reports after those of the earlier jobs that have ended.
func (s *scheduler) addToReport(index int) {
	at := 0
	for _, earlier := range s.jobs[:index] {
		at += len(earlier.reports)
	}
	r := s.run
	r.lock.Lock()
	defer r.lock.Unlock()
	r.report.Steps = slices.Insert(r.report.Steps, at, s.jobs[index].reports...)
}

// announceInOrder calls Done for the jobs that have ended, up to the first that has not. So a run's output has the
// same order each time.
func (s *scheduler) announceInOrder() {
	s.callbacks.Lock()
	defer s.callbacks.Unlock()
	for s.announced < len(s.jobs) && s.jobs[s.announced].reports != nil {
		s.run.callDone(s.jobs[s.announced].reports)
		s.announced++
	}
}

func (s *scheduler) awaitBusyLanes() {
	for len(s.lanes.busy) > 0 {
		result := <-s.outcomes
		s.lanes.giveBack(result.lane)
	}
}
