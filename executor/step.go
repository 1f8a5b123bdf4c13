package executor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/profile"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/policy"
)

// maxAttempts bounds how often a step starts over because other runs keep changing its tables.
const maxAttempts = 25

// errMisread means that a source's sampled types did not fit all its rows.
var errMisread = errors.New("the source needs a closer look")

// step takes one task along the path, up to its commit. It returns what it has staged, if anything.
func (r *run) step(ctx context.Context, t task, scrutiny scrutiny, report *StepReport) (*plan, *staged, error) {
	p, err := r.plan(ctx, t, scrutiny)
	for tries := 0; err == nil && p.emptiedInput() != nil && p.hasRows && !p.unchanged && !r.checkOnly && tries < maxAttempts; tries++ {
		if err = r.refill(ctx, p.emptiedInput()); err == nil {
			p, err = r.plan(ctx, t, scrutiny)
		}
	}
	if err == nil && t.takesIn() && !r.checkOnly && !r.resumed[p.Pipeline+"/"+p.Name] {
		if t.intake, err = r.takeIn(ctx, p, report); t.intake == nil {
			return p, nil, err
		}
		defer t.intake.close()
		p, err = r.plan(ctx, t, scrutiny)
	}
	if err != nil {
		return nil, nil, err
	}
	if r.planned != nil {
		r.planned(p)
	}
	report.Area, report.Type, report.Operations = p.Area, stepType(p.Step, p.zone), p.operations
	if report.Notes = p.notes; p.unchanged && p.previous.Emptied == expired {
		report.Notes = append(report.Notes, "its rows have expired; --full writes them again")
	}
	s, err := r.carryOut(ctx, p, report)
	return p, s, err
}

// carryOut is the path after planning: gate, stage, measure, gate.
func (r *run) carryOut(ctx context.Context, p *plan, report *StepReport) (*staged, error) {
	before, err := r.decide(ctx, p, nil, report)
	if err != nil || !before.Allowed {
		return nil, err
	}
	if r.commits() {
		r.removeObsolete(ctx, p.previous)
	}
	switch {
	case r.checkOnly:
		report.Status = OK
		r.decisions = append(r.decisions, before)
		r.uncommitted[p.To] = p.next(r.report.ID)
		return nil, nil
	case p.unchanged || r.resumed[p.Pipeline+"/"+p.Name] && !p.Streamed:
		before.Outcome, report.Status, report.Version = "unchanged", Unchanged, p.previous.Version
		if !r.follows {
			r.decisions = append(r.decisions, before)
		}
		return nil, nil
	}
	if err := r.announce(ctx, p, before); err != nil {
		return nil, err
	}

	s := &staged{plan: p, table: p.next(r.report.ID), profile: profile.New(len(p.output.Columns))}
	var measured *policy.Measured
	allowed, err := r.stage(ctx, s, func(found *policy.Measured) (_ bool, err error) {
		measured, report.Anonymity, found.Expectations = found, found.Anonymity, s.table.Expectations
		s.decision, err = r.decide(ctx, p, measured, report)
		return s.decision.Allowed, err
	})
	report.Notes = append(report.Notes, anonymize.SpellingNotes(report.Anonymity)...)
	if report.Expectations = s.table.Expectations; !allowed || err != nil {
		if report.Status == Denied && report.Anonymity != nil {
			report.Notes = append(report.Notes, p.anonymize.Hints(report.Anonymity)...)
		}
		return nil, err
	}
	if s.derivations, err = r.derive(ctx, s, measured); err != nil {
		s.discard(ctx)
		return nil, err
	}
	r.uncommitted[p.To], report.Late = s.table, s.late
	report.Notes = append(report.Notes, s.notes...)
	report.Status, report.Rows, report.Version, report.Release = OK, s.rows, s.table.Version, s.table.Release
	return s, nil
}

// announce records that a step is about to read. A stream does so once for its run: each later micro-batch is recorded with its commit.
func (r *run) announce(ctx context.Context, p *plan, before catalog.AuditEntry) error {
	if r.announced[p.To] {
		return nil
	}
	before.Outcome = "staged"
	var change catalog.Change
	if time.Since(r.recorded) > recordInterval {
		r.record(&change)
	}
	r.tell(&change, p.task, p, openlineage.Step.Started)
	noteReads(&change, p.inputs, p.analysis, access.Read{Principal: r.who.Name, Via: "step", Run: r.report.ID})
	return r.write(ctx, change, before)
}

// decide asks the gate about a plan, before it runs or with its measurements. It reports and records
// a denial; an approval is the caller's to record, with what came of it.
func (r *run) decide(
	ctx context.Context,
	p *plan,
	measured *policy.Measured,
	report *StepReport,
) (catalog.AuditEntry, error) {
	input := p.input
	input.Principal, input.Phase, input.Measured = r.who, "before", measured
	if measured != nil {
		input.Phase = "after"
	}
	entry, err := r.guard.Judge(ctx, input)
	// A check is not kept as a run, and has attempted nothing.
	if r.checkOnly {
		entry.Outcome = "checked"
	} else {
		entry.Run = r.report.ID
	}
	if err == nil && !entry.Allowed {
		entry.Outcome, report.Status, report.Violations = cmp.Or(entry.Outcome, "denied"), Denied, entry.Violations
		r.decisions = append(r.decisions, entry)
	}
	return entry, err
}
