package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/detect"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/policy"
)

// maxAttempts bounds how often a step starts over because other runs keep changing its tables.
const maxAttempts = 25

// errMisread means that a source's sampled types did not fit all its rows.
var errMisread = errors.New("the source needs a closer look")

// step takes one task along the whole path.
func (r *run) step(ctx context.Context, t task) StepReport {
	started := time.Now()
	blank := StepReport{Name: t.Name, Pipeline: t.Pipeline, Target: t.To, Area: t.Area, Violations: []catalog.Violation{}}
	report := blank
	for _, name := range t.needs() {
		if culprit, ok := r.stopped[name]; ok {
			r.stopped[t.To] = culprit
			report.Status, report.Error = Blocked, fmt.Sprintf("it needs %s, and the step %s did not pass", name, culprit)
			return report
		}
	}
	var err error
	for attempt, scrutiny := 1, remembered; ; attempt++ {
		report = blank
		var plan *plan
		if plan, err = r.plan(ctx, t, scrutiny); err != nil {
			break
		}
		if emptied := plan.emptiedInput(); emptied != nil && plan.hasRows && !plan.unchanged && !r.checkOnly && attempt < maxAttempts {
			if err = r.refill(ctx, emptied); err != nil {
				break
			}
			continue
		}
		if r.planned != nil {
			r.planned(plan)
		}
		if report.Notes = plan.notes; plan.unchanged && plan.previous.Emptied == expired {
			report.Notes = append(report.Notes, "its rows have expired; --full writes them again")
		}
		if err = r.carryOut(ctx, plan, &report); err == nil || ctx.Err() != nil || attempt == maxAttempts {
			break
		}
		if errors.Is(err, errMisread) {
			scrutiny = everyRow
		} else if !errors.Is(err, catalog.ErrConflict) && !r.moved(ctx, append(slices.Clip(plan.inputs), plan.previous)) {
			break
		}
	}
	if err != nil {
		report.Status, report.Rows, report.Error = Failed, 0, describeFailure(ctx, t, err)
		report.Invalid = fault.KindOf(err) == fault.Invalid || fault.KindOf(err) == fault.NotFound
	}
	if report.Status == Failed || report.Status == Denied {
		r.stopped[t.To] = t.Name
		why := masked(report.Error)
		if report.Status == Denied {
			why = (&policy.DeniedError{Violations: report.Violations}).Error()
		}
		r.tell(&r.waiting, t, nil, func(s openlineage.Step) openlineage.Event { return s.Failed(why, ctx.Err() != nil) })
	}
	report.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return report
}

func describeFailure(ctx context.Context, t task, err error) string {
	if ctx.Err() != nil {
		return "cancelled; " + t.To + " is as it was"
	}
	if kind := fault.KindOf(err); kind == fault.Invalid || kind == fault.Data {
		return detect.Detector{}.Scrub(err.Error()) // it may quote a value that was yet to be scanned
	}
	return err.Error()
}

// carryOut is the path after planning: gate, stage, measure, gate, commit.
func (r *run) carryOut(ctx context.Context, p *plan, report *StepReport) error {
	before, err := r.decide(ctx, p, nil, report)
	if err != nil || !before.Allowed {
		return err
	}
	if r.commits() {
		r.removeObsolete(ctx, p.previous)
	}
	switch {
	case r.checkOnly:
		before.Outcome, report.Status = "checked", OK
		r.decisions = append(r.decisions, before)
		r.uncommitted[p.To] = p.next(r.report.ID)
		return nil
	case p.unchanged:
		before.Outcome, report.Status, report.Version = "unchanged", Unchanged, p.previous.Version
		r.decisions = append(r.decisions, before)
		return nil
	}
	before.Outcome = "staged"
	var change catalog.Change
	if time.Since(r.recorded) > recordInterval {
		r.record(&change)
	}
	r.tell(&change, p.task, p, openlineage.Step.Started)
	noteReads(&change, p.inputs, p.analysis, access.Read{Principal: r.who.Name, Via: "step", Run: r.report.ID})
	if err := r.write(ctx, change, before); err != nil {
		return err
	}

	var after catalog.AuditEntry
	var measured *policy.Measured
	s, err := r.stage(ctx, p, func(found *policy.Measured) (bool, error) {
		measured, report.Anonymity = found, found.Anonymity
		after, err = r.decide(ctx, p, measured, report)
		return after.Allowed, err
	})
	if s == nil {
		if report.Status == Denied && report.Anonymity != nil {
			report.Notes = append(report.Notes, p.anonymize.Hints(report.Anonymity)...)
		}
		return err
	}
	s.decision = after
	if s.derivations, err = r.derive(ctx, s, measured); err != nil {
		s.discard(ctx)
		return err
	}
	if r.DryRun {
		s.decision.Outcome = "rehearsed"
		r.decisions, r.rehearsed, r.uncommitted[p.To] = append(r.decisions, s.decision), append(r.rehearsed, s), s.table
	} else if err := r.commit(ctx, s); err != nil {
		return err
	}
	report.Status, report.Rows, report.Version, report.Release = OK, s.rows, s.table.Version, s.table.Release
	return nil
}

// decide asks the gate about a plan, before it runs or with its measurements. It reports and records
// a denial; an approval is the caller's to record, with what came of it.
func (r *run) decide(ctx context.Context, p *plan, measured *policy.Measured, report *StepReport) (catalog.AuditEntry, error) {
	input := p.input
	input.Principal, input.Phase, input.Measured = r.who, "before", measured
	if measured != nil {
		input.Phase = "after"
	}
	entry, err := r.guard.Judge(ctx, input)
	entry.Run = r.report.ID
	if err == nil && !entry.Allowed {
		entry.Outcome, report.Status, report.Violations = "denied", Denied, entry.Violations
		r.decisions = append(r.decisions, entry)
	}
	return entry, err
}
