package step

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/openlineage"
)

// ErrMisread marks a failure that may come from types which were inferred from a sample of the source's rows.
// The step should be tried again with the InferenceDepth EveryRow.
var ErrMisread = errors.New("the source needs a closer look")

// errDenied ends a step that the gate has denied. The violations are in the step's report by then.
var errDenied = errors.New("denied")

// Attempt is one try at some steps that commit together. It owns all their scratch state.
// Call Step for each of them, and then either Finish or Abandon.
type Attempt struct {
	run       *Run
	newSource func(Task) Source
	refill    RefillFunc
	started   time.Time

	// sources has each step's source, and versions what each would commit, both by table.
	sources  map[string]Source
	versions map[string]*lake.Table
	staged   []*Staged
	// read has the tables that the steps' plans rest on.
	read []*lake.Table
	// commandOutputs has what a command wrote, by table. A command runs once for all its outputs.
	commandOutputs map[string][]byte
}

// RefillFunc writes a table again that was emptied after its readers had read it, because one of them has to run again.
type RefillFunc func(ctx context.Context, emptied *lake.Table) error

// NewAttempt starts an attempt. NewSource returns the kind of source that a task needs.
func (r *Run) NewAttempt(newSource func(Task) Source, refill RefillFunc) *Attempt {
	return &Attempt{
		run:       r,
		newSource: newSource,
		refill:    refill,
		started:   time.Now(),
		sources:   map[string]Source{},
		versions:  map[string]*lake.Table{},
	}
}

// Step takes a task up to its commit: plan, gate, stage, measure, gate. It fills in the report as it goes.
// A denial is no error, but shows in the report's status.
func (a *Attempt) Step(ctx context.Context, t Task, depth InferenceDepth, report *Report) error {
	err := a.step(ctx, t, depth, report)
	if errors.Is(err, errDenied) {
		return nil
	}
	return err
}

func (a *Attempt) step(ctx context.Context, t Task, depth InferenceDepth, report *Report) error {
	source := a.newSource(t)
	a.sources[t.To] = source
	p, err := a.planWithFilledInputs(ctx, t, depth)
	if err != nil {
		return err
	}
	if fetcher, ok := source.(Fetcher); ok && a.run.Mode != Check && !t.Resumed {
		defer fetcher.Close()
		if p, err = a.fetchAndPlanAgain(ctx, p, fetcher, report); err != nil {
			return err
		}
	}
	a.noteRead(p)
	if a.run.OnPlan != nil {
		a.run.OnPlan(p)
	}
	p.describeIn(report)

	decision, _, err := p.judge(ctx, nil, report)
	if err != nil {
		return err
	}
	p.assumeSpending()
	if a.run.Mode == Commit {
		// The run that wrote the previous version may have been killed before it could do this.
		a.run.Lake.CleanUp(ctx, a.run.Definition, p.Previous)
	}
	switch {
	case a.run.Mode == Check:
		report.Status = OK
		a.run.Journal.add(decision)
		a.versions[p.To] = p.NextVersion()
		return nil
	case p.unchanged || p.Resumed && !p.Streamed:
		return a.skip(ctx, p, decision, report)
	}
	if err := a.auditStart(ctx, p, decision); err != nil {
		return err
	}
	staged, err := stage(ctx, p, report)
	if err != nil {
		return err
	}
	a.staged = append(a.staged, staged)
	a.versions[p.To] = staged.Table
	return nil
}

// planWithFilledInputs plans a task. If it has to run and an input has been emptied, that is written again first.
func (a *Attempt) planWithFilledInputs(ctx context.Context, t Task, depth InferenceDepth) (*Plan, error) {
	for refills := 0; ; refills++ {
		p, err := a.plan(ctx, t, depth)
		if err != nil {
			return nil, err
		}
		emptied := p.emptiedInput()
		if emptied == nil || !p.willRead() {
			return p, nil
		}
		if refills == lake.MaxAttempts {
			return nil, fault.New(fault.Conflict, "other runs keep emptying %s; run this step again", emptied.Name)
		}
		if err := a.refill(ctx, &emptied.Table); err != nil {
			return nil, err
		}
	}
}

// fetchAndPlanAgain reads a database or blobs, once the gate's permission for that is on record.
func (a *Attempt) fetchAndPlanAgain(ctx context.Context, p *Plan, fetcher Fetcher, report *Report) (*Plan, error) {
	a.noteRead(p)
	decision, _, err := p.judge(ctx, nil, report)
	if err != nil {
		return nil, err
	}
	decision.Outcome = audit.Read
	if err := a.run.Journal.Write(ctx, catalog.Change{}, decision); err != nil {
		return nil, err
	}
	if err := fetcher.Fetch(ctx, p); err != nil {
		return nil, err
	}
	return a.plan(ctx, p.Task, p.Depth)
}

func (a *Attempt) noteRead(p *Plan) {
	a.read = append(a.read, query.Tables(p.Inputs)...)
	a.read = append(a.read, p.Previous)
}

// skip reports a step that has nothing to do.
func (a *Attempt) skip(ctx context.Context, p *Plan, decision catalog.AuditEntry, report *Report) error {
	report.Status = Unchanged
	report.Version = p.Previous.Version
	if a.run.Following {
		return nil
	}
	if err := p.judgeStoredRows(ctx, report); err != nil {
		return err
	}
	decision.Outcome = audit.Unchanged
	a.run.Journal.add(decision)
	if err := p.checkAgainstClock(ctx, report); err != nil {
		return err
	}
	if err := p.noteClockInSQL(ctx, report); err != nil {
		return err
	}
	if a.run.Mode != Commit || !p.unchanged {
		return nil
	}
	return p.refreshExplanation(ctx)
}

// auditStart records that a step is about to read its inputs. A stream does so once for its run, and each later
// micro-batch is recorded with its commit.
func (a *Attempt) auditStart(ctx context.Context, p *Plan, decision catalog.AuditEntry) error {
	r := a.run
	if r.streaming[p.To] {
		return nil
	}
	var change catalog.Change
	if r.OnStart != nil {
		r.OnStart(&change)
	}
	if r.emitsLineageEvents() {
		openlineage.Queue(&change, p.lineageEvent().Started())
	}
	query.RecordReads(&change, p.Inputs, p.Analysis, access.Read{Principal: r.Principal.Name, Via: "step", Run: r.ID})
	decision.Outcome = audit.Staged
	return r.Journal.Write(ctx, change, decision)
}

// pending returns the versions that a step sees in place of the catalog's.
func (a *Attempt) pending() map[string]*lake.Table {
	pending := maps.Clone(a.run.uncommitted)
	maps.Copy(pending, a.versions)
	return pending
}

// Read returns the tables that the attempt has read, for lake.Retry.
func (a *Attempt) Read() []*lake.Table {
	return a.read
}

// Finish ends an attempt whose steps have all passed. It commits what they have staged together with a change, and
// reports whether there was anything to commit. A check or a dry run only keeps the results for its later steps.
func (a *Attempt) Finish(ctx context.Context, with catalog.Change) (committed bool, err error) {
	if a.run.Mode != Commit {
		maps.Copy(a.run.uncommitted, a.versions)
		a.run.dryRunVersions = append(a.run.dryRunVersions, a.staged...)
		a.recordOutcome(audit.DryRun)
		return false, nil
	}
	if len(a.staged) == 0 {
		return false, nil
	}
	err = a.staged[0].Plan.target.finish(ctx, a, with)
	return err == nil, err
}

// Abandon ends an attempt in which a step has not passed. It deletes what the others have staged.
func (a *Attempt) Abandon(ctx context.Context) {
	for _, s := range a.staged {
		s.discard(ctx)
	}
	a.recordOutcome(audit.Abandoned)
}

// recordOutcome records the approvals of versions that are not committed.
func (a *Attempt) recordOutcome(outcome string) {
	for _, s := range a.staged {
		a.run.Journal.add(s.approval.Entry(outcome))
	}
}
