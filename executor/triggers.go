package executor

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/policy"
)

const (
	defaultTrigger = time.Second
	streamPoll     = 20 * time.Millisecond
	// A stream's run ends after streamRunLength, and a new one goes on, since stray files are spared for as long as their run lasts.
	streamRunLength = time.Hour
)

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
		awake := slices.DeleteFunc(
			slices.Clone(all),
			func(unit []task) bool { return time.Now().Before(resting[unit[0].Step]) },
		)
		for _, units := range chains(awake) {
			// Each is asked, since one that has rested has a backlog of its own.
			if !slices.ContainsFunc(
				units,
				func(unit []task) bool { return r.due(ctx, unit[0], last[units[0][0].Step]) },
			) {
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
			if onlyOvertaken(reports) && r.latest(ctx) != r.Project {
				return
			}
			for i, report := range reports {
				if report.Status != OK && report.Status != Unchanged {
					resting[tasks[i].Step] = time.Now().Add(restAfterFailure)
				}
				at := slices.IndexFunc(
					r.report.Steps,
					func(s StepReport) bool { return s.Pipeline == report.Pipeline && s.Name == report.Name },
				)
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

// onlyOvertaken reports whether nothing has come of a micro-batch, and only because the rules have changed.
func onlyOvertaken(reports []StepReport) bool {
	overtaken := func(s StepReport) bool { return strings.Contains(s.Error, errOvertaken.Error()) }
	return slices.ContainsFunc(reports, overtaken) &&
		!slices.ContainsFunc(
			reports,
			func(s StepReport) bool { return s.Status != Unchanged && s.Status != Blocked && !overtaken(s) },
		)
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
	if err != nil {
		return 0, err
	}
	start, err := r.startOf(ctx, own.memory.writerMemory, t.source, feeds)
	for i := 0; i < len(feeds) && err == nil; i++ {
		var lag int64
		lag, err = feeds[i].Lag(ctx, start.offsets)
		waiting += lag
	}
	return waiting, err
}
