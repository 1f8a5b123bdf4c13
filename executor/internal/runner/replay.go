package runner

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// markReplayed marks the tasks that the run is to replay, each with those that commit together with it.
func (r *run) markReplayed(ctx context.Context, tasks []step.Task) error {
	if len(r.options.Replay) == 0 {
		return nil
	}
	all, err := r.runner.allTasks(ctx, r.shared.Planner)
	if err != nil {
		return err
	}
	for _, name := range r.options.Replay {
		at := slices.IndexFunc(tasks, func(t step.Task) bool { return t.IsCalled(name) })
		if at < 0 {
			return errNoStepToReplay(name, tasks)
		}
		named := tasks[at]
		for i, t := range tasks {
			if i != at && (t.Group == "" || t.Group != named.Group) {
				continue
			}
			if err := checkReplayable(t); err != nil {
				return err
			}
			if err := r.checkReadersCanFollow(all, t.To); err != nil {
				return err
			}
			tasks[i].Replays = true
		}
	}
	return nil
}

func errNoStepToReplay(name string, tasks []step.Task) error {
	var streams []string
	for _, t := range tasks {
		if t.Streamed {
			streams = append(streams, t.Name, t.To)
		}
	}
	return fault.New(fault.NotFound, "this run has no step or table %q to replay%s", name, suggest.Hint(name, streams))
}

func checkReplayable(t step.Task) error {
	switch {
	case !t.Streamed:
		return fault.Invalidf("%s is no stream, and always reads its whole input; use --full to run it again", t.Name)
	case t.Source != nil && t.Source.Stream.HTTP:
		return fault.Invalidf("messages that came over HTTP are gone once they are loaded, "+
			"so a replay would empty %s; replay the steps that stream that table instead", t.To)
	case t.ReplayObstacle() != "":
		return fault.Invalidf(
			"%s cannot be replayed, since %s; write a new table beside it",
			t.Name,
			t.ReplayObstacle(),
		)
	}
	return nil
}

// checkReadersCanFollow refuses to replay a table whose rows would then be doubled somewhere down its streams.
func (r *run) checkReadersCanFollow(tasks []step.Task, table string) error {
	for restarting := []string{table}; len(restarting) > 0; restarting = restarting[1:] {
		name := restarting[0]
		if r.runner.Definition.Forwards(name) {
			return fault.Invalidf("%s is forwarded to the lake, which would get its rows a second time", name)
		}
		for _, t := range tasks {
			if !t.Streams(name) {
				continue
			}
			if t.WouldDoubleRows() {
				return fault.Invalidf("the step %s would append the rows of %s a second time, and cannot be replayed, "+
					"since %s; give it a `key`", t.Name, name, t.ReplayObstacle())
			}
			if t.ReplayObstacle() == "" && !slices.Contains(t.Feedback, name) {
				restarting = append(restarting, t.To)
			}
		}
	}
	return nil
}
