package runner

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// chain is the units that one micro-batch passes through, with one commit. A batch unit is a chain of its own.
type chain []unit

// chainsOf cuts ordered units into chains. A stream step without a trigger joins the stream step whose table it reads.
func chainsOf(units []unit) []chain {
	var chains []chain
	// written has the tables that the streams of the current chain write.
	var written []string
	for _, u := range units {
		first := u[0]
		follows := !first.Trigger.Set() && first.Sink == nil && slices.Contains(written, first.StreamedTable())
		sharesTable := slices.ContainsFunc(
			u,
			func(t step.Task) bool { return t.Shared || slices.Contains(written, t.To) },
		)
		if !follows || sharesTable {
			chains = append(chains, nil)
			written = nil
		}
		last := len(chains) - 1
		chains[last] = append(chains[last], u)
		for _, t := range u {
			if t.Streamed {
				written = append(written, t.To)
			}
		}
	}
	return chains
}

func (c chain) first() step.Task { return c[0][0] }

func (c chain) tasks() unit { return slices.Concat(c...) }

// runUntilCaughtUp runs micro-batches until the stream has caught up, and returns one report for each task.
func (r *run) runUntilCaughtUp(ctx context.Context, c chain) []step.Report {
	latest := r.runMicroBatch(ctx, c)
	total := slices.Clone(latest)
	for _, u := range c {
		for i := range u {
			u[i].Replays = false // only the first micro-batch starts over
		}
	}
	for isBehind(latest) && r.commits() && ctx.Err() == nil && total[0].Status == step.OK {
		latest = r.runMicroBatch(ctx, c)
		for i, report := range latest {
			total[i] = addUp(total[i], report)
		}
	}
	return total
}

func isBehind(reports []step.Report) bool {
	return slices.ContainsFunc(reports, func(report step.Report) bool { return report.Behind })
}

// addUp adds the report on a step's latest micro-batch to the report on its earlier ones.
func addUp(earlier, latest step.Report) step.Report {
	if latest.Status == step.Unchanged && earlier.Status == step.OK {
		return earlier
	}
	total := latest
	total.Rows += earlier.Rows
	total.Deleted += earlier.Deleted
	total.Late += earlier.Late
	total.Seconds += earlier.Seconds
	total.Warnings = slices.Concat(latest.Warnings, step.UnrepeatedWarnings(earlier.Warnings, latest.Warnings))
	total.Expectations = slices.Clone(latest.Expectations)
	for i := range min(len(earlier.Expectations), len(total.Expectations)) {
		total.Expectations[i].Rows += earlier.Expectations[i].Rows
		total.Expectations[i].Failed += earlier.Expectations[i].Failed
	}
	return total
}

// runMicroBatch takes what is new through a chain, with one commit. If a unit does not pass, each unit runs on its
// own, so that the ones before it still commit.
func (r *run) runMicroBatch(ctx context.Context, c chain) []step.Report {
	tasks := c.tasks()
	writing := ctx
	if r.commits() && c.first().Source != nil {
		writing = storage.Defer(ctx) // the files stay in memory until the commit, and are then synced together
	}
	reports := r.runUnit(writing, tasks)
	if len(c) > 1 && overallStatus(reports) != step.OK && ctx.Err() == nil {
		for _, t := range tasks {
			delete(r.blockedBy, t.To)
		}
		reports = nil
		for _, u := range c {
			reports = append(reports, r.runMicroBatch(ctx, chain{u})...)
		}
		return reports
	}
	if !r.commits() {
		return reports
	}
	for i, t := range tasks {
		report := &reports[i]
		if report.Status != step.OK {
			continue
		}
		if err := r.afterMicroBatch(ctx, t, report.Version); err != nil && ctx.Err() == nil {
			report.Notes = append(report.Notes, "its upkeep failed, and is tried again later: "+Mask(err.Error()))
		}
	}
	return reports
}

// afterMicroBatch lets go of what a stream no longer needs once it has committed a version.
func (r *run) afterMicroBatch(ctx context.Context, t step.Task, version int64) error {
	if t.Source != nil && t.Source.Stream.HTTP && t.Main() == t.To {
		if err := r.runner.AfterMessages(ctx, t.Source); err != nil {
			return err
		}
	}
	if t.Sink != nil {
		return nil
	}
	return r.runner.Upkeep.AfterMicroBatch(ctx, r.shared.Gate, r.shared.Planner, t.To, version)
}
