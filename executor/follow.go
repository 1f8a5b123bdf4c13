package executor

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/policy"
)

const (
	defaultTrigger = time.Second
	streamPoll     = 20 * time.Millisecond
	schedulePoll   = time.Second
	// A stream's run ends after streamRunLength, and a new one goes on, since stray files are spared for as long as their run lasts.
	streamRunLength = time.Hour
	// idleExchange is how often a lagoon with nothing to ship calls its lake, which audits each call.
	idleExchange = time.Minute
	// restAfterFailure is how long a stream step that did not pass is left alone, unless the project's files change.
	restAfterFailure = 10 * time.Second
)

// Follow runs the streams, the batch steps whose triggers are due and the exchange between lagoons and lake, until ctx ends. It takes up changes to the
// project's files before each micro-batch. Of the options it heeds Pipeline, and Done, which hears of each commit and failure.
// Of the processes that follow the same on one Neo4j, one works and the others stand by.
func (p *Project) Follow(ctx context.Context, who policy.Principal, o RunOptions) {
	if !p.inNeo4j {
		p.follow(ctx, who, o)
		return
	}
	p.whileLeading(ctx, digest(o.Pipeline, who.Roles, who.Clearance), func(ctx context.Context) { p.latest(ctx).follow(ctx, who, o) })
}

func (p *Project) follow(ctx context.Context, who policy.Principal, o RunOptions) {
	var lock sync.Mutex
	tell := func(step StepReport) {
		lock.Lock()
		defer lock.Unlock()
		if o.Done != nil && step.Status != Unchanged && ctx.Err() == nil {
			o.Done(step)
		}
	}
	var loops sync.WaitGroup
	var exchanged time.Time
	exchange := func(p *Project, ctx context.Context, who policy.Principal, _ RunOptions) error {
		if time.Since(exchanged) < idleExchange && !p.hasToShip(ctx) {
			return nil
		}
		exchanged = time.Now()
		return p.exchange(ctx, who)
	}
	var in inbox
	defer in.close()
	takeShipments := func(p *Project, ctx context.Context, _ policy.Principal, _ RunOptions) error {
		if p.definition.LagoonsTopic == "" {
			return nil
		}
		passedOver, err := in.drain(ctx, p)
		if len(passedOver) > 0 {
			tell(StepReport{Pipeline: o.Pipeline, Status: Failed, Error: strings.Join(passedOver, "\n")})
		}
		return err
	}
	for _, pass := range []func(*Project, context.Context, policy.Principal, RunOptions) error{(*Project).runStreams, (*Project).runDue, (*Project).catchUpAll, exchange, takeShipments} {
		loops.Go(func() {
			for current := p; ctx.Err() == nil; {
				pause := schedulePoll
				if err := pass(current, ctx, who, RunOptions{Pipeline: o.Pipeline, Done: tell}); err != nil {
					tell(StepReport{Pipeline: o.Pipeline, Status: Failed, Error: err.Error()})
					pause = restAfterFailure
				}
				if next := current.latest(ctx); next != current {
					current = next
				} else {
					sleep(ctx, pause)
				}
			}
		})
	}
	loops.Wait()
}

// latest returns the project under its files as they are now, unless those are not valid.
func (p *Project) latest(ctx context.Context) *Project {
	if next, err := p.Reload(ctx); err == nil {
		return next
	}
	return p
}

// stepsOf returns the steps of one pipeline, or of all.
func (p *Project) stepsOf(pipeline string) []*definition.Step {
	chosen := p.definition.WithIncluded(pipeline)
	return slices.DeleteFunc(p.definition.Steps(), func(s *definition.Step) bool { return pipeline != "" && !slices.Contains(chosen, s.Pipeline) })
}

func (p *Project) runStreams(ctx context.Context, who policy.Principal, o RunOptions) error {
	r := p.newRun(who, o)
	r.follows, r.only = true, func(s *definition.Step) bool { return s.Streamed }
	if !slices.ContainsFunc(p.stepsOf(o.Pipeline), r.only) {
		return nil
	}
	_, err := r.execute(ctx, nil)
	return err
}

// keepUp runs micro-batches as their triggers call for, until the rules change.
func (r *run) keepUp(ctx context.Context, all [][]task) {
	r.report.Steps = blankReports(slices.Concat(all...))
	for i := range r.report.Steps {
		r.report.Steps[i].Status = Unchanged
	}
	last, resting, checked := map[*definition.Step]time.Time{}, map[*definition.Step]time.Time{}, time.Now()
	for time.Since(r.report.Started) < streamRunLength && sleep(ctx, streamPoll) {
		awake := slices.DeleteFunc(slices.Clone(all), func(unit []task) bool { return time.Now().Before(resting[unit[0].Step]) })
		for _, units := range chains(awake) {
			// Each is asked, since one that has rested has a backlog of its own.
			if !slices.ContainsFunc(units, func(unit []task) bool { return r.due(ctx, unit[0], last[units[0][0].Step]) }) {
				continue
			}
			if checked = time.Now(); r.outdated(ctx) {
				return
			}
			// An erasure rewrites the same tables, and would never get its turn.
			if d, err := r.readDirectives(ctx); err != nil || len(d.Pending) > 0 {
				sleep(ctx, schedulePoll)
				break
			}
			clear(r.stopped)
			r.behind, last[units[0][0].Step] = false, time.Now()
			tasks, reports := slices.Concat(units...), r.microBatch(ctx, units)
			if ctx.Err() != nil && overallStatus(reports) != OK {
				return
			}
			if r.behind {
				delete(last, units[0][0].Step)
			}
			// The next run takes these messages, under the rules that have overtaken this one.
			if !slices.ContainsFunc(reports, func(s StepReport) bool { return s.Status == OK }) && r.checkRules(ctx) != nil && r.latest(ctx) != r.Project {
				return
			}
			for i, report := range reports {
				if report.Status != OK && report.Status != Unchanged {
					resting[tasks[i].Step] = time.Now().Add(restAfterFailure)
				}
				at := slices.IndexFunc(r.report.Steps, func(s StepReport) bool { return s.Pipeline == report.Pipeline && s.Name == report.Name })
				r.report.Steps[at] = r.report.Steps[at].followedBy(report)
				r.Done(report)
			}
			if time.Since(r.recorded) > recordInterval || overallStatus(reports) != OK {
				var change catalog.Change
				r.record(&change)
				_ = r.write(ctx, change) // what waits goes with the next write
			}
		}
		if time.Since(checked) > schedulePoll {
			if checked = time.Now(); r.outdated(ctx) {
				return
			}
		}
	}
}

func (r *run) outdated(ctx context.Context) bool {
	return r.latest(ctx) != r.Project || r.checkRules(ctx) != nil
}

// due reports whether a stream step's trigger calls for a micro-batch. After an error it does, so that the step reports that.
func (r *run) due(ctx context.Context, t task, last time.Time) bool {
	every := t.Trigger.Every
	if !t.Trigger.Set() && t.source != nil {
		every = defaultTrigger
	}
	timeIsUp := (every > 0 || !t.Trigger.Set()) && time.Since(last) >= every
	if !timeIsUp && t.Trigger.Rows == 0 {
		return false
	}
	waiting, err := r.backlog(ctx, t)
	return err != nil || waiting > 0 && (timeIsUp || waiting >= t.Trigger.Rows)
}

// backlog returns about how many messages or rows a stream step has yet to take.
func (r *run) backlog(ctx context.Context, t task) (waiting int64, err error) {
	current, err := r.readTables(ctx, t.To, t.streamed())
	if err != nil || !current[0].exists() {
		return math.MaxInt64, err
	}
	own, _ := current[0].as(t.writer(), t.Shared)
	if input := current[1]; t.source == nil {
		if own.memory.Seen == input.memory.Stamp {
			return 0, nil
		} else if t.Trigger.Rows == 0 {
			return 1, nil
		}
		whole, err := r.filesAs(ctx, input.Dataset)
		err = cmp.Or(err, (&increment{after: own.memory.Position}).narrow(&whole))
		for _, f := range whole.Files {
			waiting += f.Rows
		}
		return max(waiting, 1), err
	}
	feeds, err := r.feedsOf(t)
	for i := 0; i < len(feeds) && err == nil; i++ {
		var lag int64
		lag, err = feeds[i].Lag(ctx, own.memory.offsets(t.source))
		waiting += lag
	}
	return waiting, err
}
