package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// task is a step with what it reads: a source, or the tables that its statement names.
type task struct {
	*definition.Step
	source    *definition.Source
	statement statement
	unparsed  error
}

// needs lists the tables that must be written before the task runs.
func (t task) needs() []string {
	return slices.DeleteFunc(slices.Clone(t.statement.Tables), func(name string) bool { return slices.Contains(t.Feedback, name) })
}

// tasks returns the steps of one pipeline, or of all, in the order of their dependencies and otherwise as written.
func (p *Project) tasks(ctx context.Context, planner *engine.Planner, only string) ([]task, error) {
	var tasks []task
	var names []string
	for _, pipeline := range p.definition.Pipelines {
		names = append(names, pipeline.Name)
		if only != "" && pipeline.Name != only {
			continue
		}
		for _, step := range pipeline.Steps {
			t := task{Step: step, source: p.definition.Sources[step.From]}
			if t.source == nil {
				t.statement, t.unparsed = parse(ctx, planner, step.SQL)
			}
			tasks = append(tasks, t)
		}
	}
	if len(names) == 0 {
		return nil, fault.Invalidf("the project has no pipelines; add one to sluice.yaml, or start one with `sluice init`")
	}
	if only != "" && !slices.Contains(names, only) {
		return nil, fault.New(fault.NotFound, "there is no pipeline %q, only %s%s", only, strings.Join(names, ", "), suggest.Hint(only, names))
	}
	return inOrder(tasks)
}

func inOrder(tasks []task) ([]task, error) {
	writers := map[string]task{}
	for _, t := range tasks {
		writers[t.To] = t
	}
	var ordered []task
	var waiting []string
	placed := map[string]bool{}
	var place func(t task) error
	place = func(t task) error {
		if done, seen := placed[t.To]; done {
			return nil
		} else if seen {
			cycle := append(waiting[slices.Index(waiting, t.To):], t.To)
			return fault.Invalidf("%s: the steps form a cycle: %s; read one of these tables under `feedback`, or write to another",
				t.At, strings.Join(cycle, " needs "))
		}
		placed[t.To], waiting = false, append(waiting, t.To)
		for _, name := range t.needs() {
			if writer, ok := writers[name]; ok {
				if err := place(writer); err != nil {
					return err
				}
			}
		}
		placed[t.To], waiting, ordered = true, waiting[:len(waiting)-1], append(ordered, t)
		return nil
	}
	for _, t := range tasks {
		if err := place(t); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}
