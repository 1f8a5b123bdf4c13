package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// run is one pass over some steps, by one principal.
type run struct {
	*Project
	RunOptions
	who       policy.Principal
	checkOnly bool
	// planned, if set, is given each plan of a check, whose decisions are then not recorded.
	planned func(*plan)
	// only, if set, picks the steps that run. refilling is a table that is written even if nothing has changed.
	only      func(*definition.Step) bool
	refilling string
	report    Report
	recorded  time.Time

	planner   *engine.Planner
	inspector *source.Inspector
	finder    *source.Finder
	// aliases stand in for the names of protected files.
	aliases aliasBook
	// rulesRevision is the version of the rules that the run's commits are conditional on.
	rulesRevision int64
	// uncommitted holds what the earlier steps of a check or a dry run would have written.
	uncommitted map[string]*table
	rehearsed   []*staged
	// attempted is when the current steps began.
	attempted time.Time
	// programOutputs holds what the current step's command wrote, by table.
	programOutputs map[string][]byte
	// waitingRows holds what the current step's releases have withheld, by table.
	waitingRows map[string]heldRows
	// probed holds the zones whose protected area Spark has been seen to encrypt.
	probed map[string]bool
	// overtaken holds the Content that the run has delivered, by sink. It delivers again if another run commits other rows first.
	overtaken map[string]string
	// begun holds what the next commit requires of the delivery that it ends.
	begun map[catalog.Key]int64
	// resumed holds the steps that are not done again, as PIPELINE/NAME.
	resumed map[string]bool
	// turns holds those of the triggered steps that are yet to be taken, and taking those that go with the next commit.
	turns  map[*definition.Step]dueTurn
	taking []*definition.Step
	// closed holds the tables that the run's stricter labels have closed.
	closed []contract.ClosedTable
	// stopped maps the tables that the run could not write to the step that is to blame.
	stopped map[string]string
	// follows is set if the run keeps up with its streams. behind is set if the last micro-batch could not take all that there was.
	follows, behind bool
	feeds           map[string][]stream.Feed
	// batches holds the messages last read, and announced the streams that have committed, both by table.
	batches   map[string]*messages
	announced map[string]bool
	// decisions wait here for the next write to the catalog, which comes before any data is read.
	decisions []catalog.AuditEntry
	// waiting holds the nodes that go with them.
	waiting catalog.Change
}

// Check plans and judges the steps of one pipeline, or of all, without running them.
func (p *Project) Check(ctx context.Context, who policy.Principal, pipeline string) (Report, error) {
	p, err := p.withPipeline(ctx, pipeline)
	if err != nil {
		return Report{}, err
	}
	r := p.newRun(who, RunOptions{Pipeline: pipeline})
	r.checkOnly = true
	return r.executeAndReveal(ctx, nil)
}

// Run runs steps in the order of their dependencies. A step that fails or is denied is no error:
// it shows in the report, and blocks what depends on it.
func (p *Project) Run(ctx context.Context, who policy.Principal, o RunOptions) (Report, error) {
	var notes []string
	if !o.DryRun {
		p, notes = p.takeShipments(ctx)
	}
	p, err := p.withPipeline(ctx, o.Pipeline)
	if err != nil {
		return Report{}, err
	}
	r := p.newRun(who, o)
	r.report.Notes = notes
	report, err := r.executeAndReveal(ctx, nil)
	// A lagoon works on while its lake is out of reach.
	if err == nil && !o.DryRun {
		if failure := p.exchange(ctx, who); failure != nil {
			report.Notes = append(report.Notes, failure.Error())
		}
	}
	return report, err
}

func (p *Project) newRun(who policy.Principal, o RunOptions) *run {
	now := time.Now().UTC()
	return &run{
		Project:     p,
		RunOptions:  o,
		who:         who,
		finder:      p.newFinder(),
		uncommitted: map[string]*table{},
		stopped:     map[string]string{},
		feeds:       map[string][]stream.Feed{},
		batches:     map[string]*messages{},
		announced:   map[string]bool{},
		overtaken:   map[string]string{},
		probed:      map[string]bool{},
		report: Report{
			ID:       newID(now),
			Pipeline: o.Pipeline, DryRun: o.DryRun, Principal: who.Name, Status: Running, Started: now,
			Definition: p.definition.Digest, Policy: p.guard.Gate.Digest(), Steps: []StepReport{},
		},
	}
}

// newID returns an id that sorts by time.
func newID(now time.Time) string {
	return strings.Replace(now.Format("20060102T150405.000"), ".", "", 1) + "-" + strings.ToLower(rand.Text()[:6])
}

func (r *run) commits() bool { return !r.checkOnly && !r.DryRun }

// execute runs the given tasks or, with none, those of the definition.
func (r *run) execute(ctx context.Context, tasks []task) (_ Report, err error) {
	if r.planner, err = engine.NewPlanner(ctx); err != nil {
		return r.report, err
	}
	defer r.release(ctx)
	r.report.Notes = append(r.report.Notes, r.definition.Notes...)
	if tasks == nil {
		if tasks, err = r.tasks(ctx, r.planner, r.Pipeline); err != nil {
			return r.report, err
		}
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return r.only != nil && !r.only(t.Step) })
	}
	if r.Resume {
		if err := r.findResumed(ctx); err != nil {
			return r.report, err
		}
	}
	if r.commits() {
		if err := r.followSources(ctx); err != nil {
			return r.report, err
		}
	}
	if !r.checkOnly {
		if err := r.begin(ctx); err != nil {
			return r.report, err
		}
		defer r.pulse(ctx)()
	}
	if r.Started != nil {
		r.Started(r.report)
	}
	if r.settleLabels(ctx, tasks); r.follows {
		r.keepUp(ctx, units(tasks))
	} else {
		r.passOver(ctx, units(tasks))
	}
	if r.commits() && ctx.Err() == nil {
		r.tidyUp(ctx, tasks)
		r.noteDoubtfulTombstones(ctx)
	}
	r.report.Status, r.report.Finished = overallStatus(r.report.Steps), time.Now().UTC()
	if ctx.Err() != nil {
		r.report.Status = Cancelled
	}
	var change catalog.Change
	if !r.checkOnly {
		r.record(&change)
	}
	err = errors.Join(r.write(context.WithoutCancel(ctx), change), ctx.Err())
	if err == nil && r.commits() {
		if undelivered := r.deliver(ctx); undelivered != nil {
			r.report.Notes = append(r.report.Notes, undelivered.Error())
		}
	}
	return r.report, err
}

func (r *run) passOver(ctx context.Context, all [][]task) {
	for _, units := range chains(all) {
		if ctx.Err() != nil {
			break
		}
		for _, step := range r.chain(ctx, units) {
			if r.report.Steps = append(r.report.Steps, step); r.Done != nil {
				r.Done(step)
			}
		}
	}
}

// write commits a change together with the decisions that are waiting, and any more.
func (r *run) write(ctx context.Context, change catalog.Change, more ...catalog.AuditEntry) error {
	if r.planned != nil {
		return nil
	}
	change.Put = slices.Concat(r.waiting.Put, change.Put)
	err := r.trail.Commit(ctx, change, slices.Concat(r.decisions, more)...)
	if err == nil {
		r.decisions, r.waiting = nil, catalog.Change{}
	}
	return err
}

// release frees what the run held. None of it can harm the lake if freeing it fails.
func (r *run) release(ctx context.Context) {
	for _, s := range r.rehearsed {
		s.discard(ctx)
	}
	for _, feed := range slices.Concat(slices.Collect(maps.Values(r.feeds))...) {
		_ = feed.Close()
	}
	if r.inspector != nil {
		_ = r.inspector.Close()
	}
	_ = r.planner.Close()
}
