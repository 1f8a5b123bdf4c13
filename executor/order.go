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
	// referenced holds the tables that the target's foreign keys lead to.
	referenced []string
	// intake is set once a database or blobs have been read.
	intake *intake
	// restores is set if the statement reads an old version of the target.
	restores bool
	// twin is the step's name if an earlier one writes the same table from the same inputs.
	twin string
}

// writer tells a table's steps apart by what they read, which outlasts a new name.
func (t task) writer() string {
	if t.source != nil {
		return "from " + t.source.Name + t.twin
	}
	return "sql " + strings.Join(t.statement.Tables, " ") + t.twin
}

// needs lists the tables that must be written before the task runs.
func (t task) needs() []string {
	return slices.DeleteFunc(
		slices.Concat(t.statement.Tables, t.referenced),
		func(name string) bool { return slices.Contains(t.Feedback, name) },
	)
}

// tasks returns the steps of one pipeline, or of all, in the order of their dependencies and otherwise as written.
func (p *Project) tasks(ctx context.Context, planner *engine.Planner, only string) ([]task, error) {
	var tasks []task
	var names []string
	chosen := p.definition.WithIncluded(only)
	for _, pipeline := range p.definition.Pipelines {
		names = append(names, pipeline.Name)
		if only != "" && !slices.Contains(chosen, pipeline.Name) {
			continue
		}
		for _, step := range pipeline.Steps {
			tasks = append(tasks, p.newTask(ctx, planner, step))
		}
	}
	if len(names) == 0 {
		return nil, fault.Invalidf(
			"the project has no pipelines; add one to sluice.yaml, or start one with `sluice init`",
		)
	}
	if only != "" && !slices.Contains(names, only) {
		return nil, fault.New(
			fault.NotFound,
			"there is no pipeline %q, only %s%s",
			only,
			strings.Join(names, ", "),
			suggest.Hint(only, names),
		)
	}
	return inOrder(tasks)
}

func (p *Project) newTask(ctx context.Context, planner *engine.Planner, step *definition.Step) task {
	t := task{Step: step, source: p.definition.Sources[step.From]}
	t.referenced = slices.DeleteFunc(
		p.definition.Tables[step.To].Schema.References(),
		func(name string) bool { return name == step.To },
	)
	if step.Command != nil {
		t.statement.Tables, t.statement.spellings = step.Command.Inputs, step.Command.Inputs
	} else if step.SQL != "" {
		t.statement, t.unparsed = parse(ctx, planner, step.SQL)
	}
	if !step.Shared {
		return t
	}
	for _, other := range p.definition.Steps() {
		if other == step {
			break
		}
		if other.To != step.To || other.From != step.From {
			continue
		}
		if theirs, _ := parse(ctx, planner, other.SQL); slices.Equal(theirs.Tables, t.statement.Tables) {
			t.twin = " as " + step.Name
		}
	}
	return t
}

// units cuts tasks into the stretches that commit together.
func units(tasks []task) (all [][]task) {
	for i, t := range tasks {
		if i == 0 || t.Group == "" || t.Group != tasks[i-1].Group {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], t)
	}
	return all
}

func inOrder(tasks []task) ([]task, error) {
	all, writers := units(tasks), map[string][]int{}
	for i, unit := range all {
		for _, t := range unit {
			writers[t.To] = append(writers[t.To], i)
		}
	}
	var ordered []task
	var waiting []string
	placed, depth := map[int]bool{}, map[int]int{}
	var place func(i int, table string) error
	place = func(i int, table string) error {
		if done, seen := placed[i]; done {
			return nil
		} else if seen {
			return fault.Invalidf(
				"%s: the steps form a cycle: %s; read one of these tables under `feedback`, or write to another",
				all[i][0].At,
				strings.Join(append(waiting[depth[i]:], table), " needs "),
			)
		}
		placed[i], depth[i], waiting = false, len(waiting), append(waiting, table)
		for n, t := range all[i] {
			for _, name := range t.needs() {
				for _, writer := range writers[name] {
					if writer == i &&
						slices.ContainsFunc(all[i][:n], func(earlier task) bool { return earlier.To == name }) {
						continue
					}
					if err := place(writer, name); err != nil {
						return err
					}
				}
			}
		}
		placed[i], waiting, ordered = true, waiting[:len(waiting)-1], append(ordered, all[i]...)
		return nil
	}
	for i, unit := range all {
		if err := place(i, unit[0].To); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}
