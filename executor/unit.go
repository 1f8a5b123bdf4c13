package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/policy"
)

// unit runs tasks that commit together, or one alone.
func (r *run) unit(ctx context.Context, tasks []task) (reports []StepReport) {
	defer r.finder.Close()
	for _, t := range tasks {
		for _, name := range t.needs() {
			if culprit, ok := r.stopped[name]; ok {
				reports = blankReports(tasks)
				r.stop(tasks, reports, culprit, fmt.Sprintf("it needs %s, and the step %s did not pass", name, culprit))
				return reports
			}
		}
	}
	var at int
	var err error
	scrutinies := make([]scrutiny, len(tasks))
	for attempt, retries, delay := 1, 0, cmp.Or(tasks[0].RetryDelay, 10*time.Second); ; attempt++ {
		var seen []*table
		reports = blankReports(tasks)
		if r.turnTaken(ctx, tasks) {
			for i := range reports {
				reports[i].Status = Unchanged
			}
			return reports
		}
		if at, seen, err = r.attempt(
			ctx,
			tasks,
			scrutinies,
			reports,
		); err == nil || ctx.Err() != nil ||
			attempt-retries == maxAttempts {
			if retries > 0 {
				reports[0].Notes = append(reports[0].Notes, fmt.Sprintf("it took %d attempts", retries+1))
			}
			break
		}
		if errors.Is(err, errMisread) {
			scrutinies[at] = everyRow
		} else if errors.Is(err, catalog.ErrConflict) || r.moved(ctx, seen) {
			continue
		} else if retries++; retries > tasks[0].Retries || fault.KindOf(err) != fault.Failed || r.checkOnly || !sleep(ctx, delay<<min(retries-1, 6)) {
			break
		}
	}
	t, report := tasks[at], &reports[at]
	err = r.putAliases(reports, t.To, err)
	if denied, ok := errors.AsType[*policy.DeniedError](err); ok {
		report.Status, report.Violations = Denied, denied.Violations
	} else if err != nil {
		report.Status, report.Error = Failed, describeFailure(ctx, t, err)
		report.Invalid = fault.KindOf(err) == fault.Invalid || fault.KindOf(err) == fault.NotFound
	}
	if report.Status == Failed || report.Status == Denied {
		why := masked(report.Error)
		if report.Status == Denied {
			why = (&policy.DeniedError{Violations: report.Violations}).Error()
		}
		r.tell(
			&r.waiting,
			t,
			nil,
			func(s openlineage.Step) openlineage.Event { return s.Failed(why, ctx.Err() != nil) },
		)
		r.stop(tasks, reports, t.Name, "it commits together with "+t.Name+", which did not pass")
	}
	return reports
}

func blankReports(tasks []task) []StepReport {
	reports := make([]StepReport, len(tasks))
	for i, t := range tasks {
		reports[i] = StepReport{
			Name:       t.Name,
			Pipeline:   t.Pipeline,
			Target:     t.To,
			Area:       t.Area,
			Mode:       t.Mode,
			Violations: []catalog.Violation{},
		}
	}
	return reports
}

// stop blocks a unit's tasks, but for the one that is to blame, and all that depends on them.
func (r *run) stop(tasks []task, reports []StepReport, culprit, why string) {
	for i, t := range tasks {
		report := &reports[i]
		if r.stopped[t.To], report.Rows, report.Version, report.Release = culprit, 0, 0, nil; report.Status != Failed &&
			report.Status != Denied {
			report.Status, report.Error = Blocked, why
		}
	}
}

// attempt stages each task, and commits all or none. It returns the last task that it got to, and the tables that it has seen.
func (r *run) attempt(
	ctx context.Context,
	tasks []task,
	scrutinies []scrutiny,
	reports []StepReport,
) (at int, seen []*table, err error) {
	var versions []*staged
	r.programOutputs, r.waitingRows, r.attempted = nil, map[string]heldRows{}, time.Now()
	earlier := map[string]*table{}
	for at = range tasks {
		var p *plan
		var s *staged
		started := time.Now()
		earlier[tasks[at].To] = r.uncommitted[tasks[at].To]
		if p, s, err = r.step(ctx, tasks[at], scrutinies[at], &reports[at]); p != nil {
			seen = append(append(seen, p.inputs...), p.previous)
		}
		if reports[at].Seconds = time.Since(started).Round(time.Millisecond).Seconds(); s != nil {
			versions = append(versions, s)
		}
		if err != nil || reports[at].Status == Denied {
			break
		}
	}
	passed := err == nil && reports[at].Status != Denied
	if r.programOutputs = nil; !passed || r.commits() {
		maps.Copy(r.uncommitted, earlier)
	}
	if passed && r.commits() && len(versions) > 0 {
		return at, seen, r.withTurns(tasks, func() error {
			if tasks[0].Sink != nil {
				return r.commitSink(ctx, versions[0])
			}
			return r.commit(ctx, versions...)
		})
	}
	for _, s := range versions {
		if s.decision.Outcome = "rehearsed"; passed {
			r.rehearsed = append(r.rehearsed, s)
		} else {
			s.decision.Outcome = "abandoned"
			s.discard(ctx)
		}
		r.decisions = append(r.decisions, s.decision)
	}
	return at, seen, err
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func describeFailure(ctx context.Context, t task, err error) string {
	if ctx.Err() != nil {
		return "cancelled; " + t.To + " is as it was"
	}
	if errors.Is(err, engine.ErrMemory) {
		return err.Error() + "; raise `memory` in sluice.yaml, select fewer rows or columns, split the step, or give it `engine: spark`"
	}
	if kind := fault.KindOf(err); kind == fault.Invalid || kind == fault.Data {
		return detect.Detector{}.Scrub(err.Error()) // it may quote a value that was yet to be scanned
	}
	return err.Error()
}
