package api

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/sluice-data/sluice/executor"
)

const (
	maxRuns = 4
	// keepEnded is how long an ended run stays in memory, where whoever started it can read its full error messages.
	// The catalog has them masked.
	keepEnded = 10 * time.Minute
)

// runs tracks the runs that this server has started.
type runs struct {
	*server
	ctx    context.Context
	active sync.WaitGroup

	lock    sync.Mutex
	running int
	live    map[string]*liveRun
}

type progress struct {
	Step     string  `json:"step"`
	Fraction float64 `json:"fraction"` // -1 is unknown
}

// runState is a snapshot of a run.
type runState struct {
	report   executor.Report
	progress progress
	// changed is closed when there is a newer state. It is nil for a state from the catalog.
	changed chan struct{}
}

// liveRun is a run that is in progress in this process, or has ended recently.
type liveRun struct {
	cancel context.CancelFunc
	lock   sync.Mutex
	state  runState
}

// update edits the run's state, and wakes whoever waits for a change.
func (l *liveRun) update(edit func(*runState)) {
	l.lock.Lock()
	defer l.lock.Unlock()
	edit(&l.state)
	close(l.state.changed)
	l.state.changed = make(chan struct{})
}

func (l *liveRun) current() runState {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.state
}

// locked calls do under the lock, and then updates the gauge of running runs.
func (r *runs) locked(do func()) {
	r.lock.Lock()
	defer r.lock.Unlock()
	do()
	r.metrics.running.Set(float64(r.running))
}

func (r *runs) find(id string) (live *liveRun) {
	r.locked(func() { live = r.live[id] })
	return live
}

// start returns once the run has begun, or has turned out to be invalid.
func (r *runs) start(c call, o executor.RunOptions) (executor.Report, error) {
	admitted := false
	r.locked(func() {
		admitted = r.running < maxRuns && r.ctx != nil // an embedded server has no ctx, and starts no runs
		if admitted {
			r.running++
		}
	})
	if !admitted {
		return executor.Report{}, newProblem(http.StatusTooManyRequests,
			fmt.Sprintf("%d runs are in progress, which is the limit; try again when one has ended", maxRuns))
	}
	ctx, cancel := context.WithCancel(r.ctx)
	live := &liveRun{cancel: cancel, state: runState{progress: progress{Fraction: -1}, changed: make(chan struct{})}}
	begun := make(chan executor.Report, 1)
	refused := make(chan error, 1)
	o.Started = func(report executor.Report) {
		live.update(func(s *runState) { s.report = report })
		r.locked(func() { r.live[report.ID] = live })
		begun <- report
	}
	o.Progress = func(step string, fraction float64) {
		live.update(func(s *runState) { s.progress = progress{step, fraction} })
	}
	o.Done = func(step executor.StepReport) {
		r.metrics.steps.WithLabelValues(string(step.Status)).Inc()
		live.update(func(s *runState) {
			s.report.Steps = append(s.report.Steps, step)
			s.progress = progress{Fraction: -1}
		})
	}
	r.active.Go(func() {
		defer cancel()
		report, err := r.runRecovering(ctx, c, o, live)
		r.locked(func() { r.running-- })
		if r.find(report.ID) == nil {
			refused <- err
			return
		}
		if err != nil && report.Status != executor.Cancelled {
			report.Status = executor.Failed
			report.Notes = append(report.Notes, r.problemOf(err).Detail)
		}
		r.Log.Info("a run ended", "id", report.ID, "principal", report.Principal, "status", report.Status)
		live.update(func(s *runState) { s.report = report })
		time.AfterFunc(keepEnded, func() { r.locked(func() { delete(r.live, report.ID) }) })
	})
	select {
	case report := <-begun:
		return report, nil
	case err := <-refused:
		return executor.Report{}, err
	}
}

// runRecovering executes a run, and turns a panic into an error, so that a bug in one run does not end the server.
func (r *runs) runRecovering(
	ctx context.Context,
	c call,
	o executor.RunOptions,
	live *liveRun,
) (report executor.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			report = live.current().report
			err = fmt.Errorf("a run panicked with a %T: %s", cause, debug.Stack())
		}
	}()
	return c.project.Run(ctx, c.who, o)
}

// state returns a run's state: from memory for whoever started the run on this server, and from the catalog for anyone
// else.
func (r *runs) state(c call, id string) (runState, error) {
	report, err := c.project.Report(c.ctx, c.who, id)
	if live := r.find(id); err == nil && live != nil && report.Principal == c.who.Name {
		return live.current(), nil
	}
	return runState{report: report, progress: progress{Fraction: -1}}, err
}

// next waits until a run's state changes, or for pollInterval at most, and returns the state.
func (r *runs) next(c call, last runState) (runState, error) {
	select {
	case <-c.ctx.Done():
		return last, c.ctx.Err()
	case <-last.changed:
	case <-time.After(pollInterval):
	}
	if live := r.find(last.report.ID); live != nil && last.changed != nil {
		return live.current(), nil
	}
	return r.state(c, last.report.ID)
}
