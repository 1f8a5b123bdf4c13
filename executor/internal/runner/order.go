package runner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// allTasks returns the tasks of all the project's pipelines, if it has any.
func (r *Runner) allTasks(ctx context.Context, planner *engine.Planner) ([]step.Task, error) {
	if len(r.Definition.Pipelines) == 0 {
		return nil, nil
	}
	return r.orderedTasks(ctx, planner, "")
}

// orderedTasks returns the tasks of one pipeline, or of all for "", in the order of their dependencies.
func (r *Runner) orderedTasks(ctx context.Context, planner *engine.Planner, pipeline string) ([]step.Task, error) {
	var names []string
	for _, declared := range r.Definition.Pipelines {
		names = append(names, declared.Name)
	}
	if len(names) == 0 {
		return nil, fault.Invalidf(
			"the project has no pipelines; add one to sluice.yaml, or start one with `sluice init`")
	}
	if pipeline != "" && !slices.Contains(names, pipeline) {
		hint := suggest.Hint(pipeline, names)
		if slices.ContainsFunc(r.Definition.Steps(), func(s *definition.Step) bool { return s.IsCalled(pipeline) }) {
			hint = "; for that step, write --select " + pipeline
		}
		return nil, fault.New(fault.NotFound, "there is no pipeline %q, only %s%s",
			pipeline, strings.Join(names, ", "), hint)
	}
	var tasks []step.Task
	for _, declared := range r.stepsOf(pipeline) {
		tasks = append(tasks, step.NewTask(ctx, planner, r.Definition, declared))
	}
	return sortByDependency(tasks)
}

// stepsOf returns the steps of one pipeline and of those that it includes, or all steps for "".
func (r *Runner) stepsOf(pipeline string) []*definition.Step {
	included := r.Definition.WithIncluded(pipeline)
	var steps []*definition.Step
	for _, declared := range r.Definition.Pipelines {
		if pipeline == "" || slices.Contains(included, declared.Name) {
			steps = append(steps, declared.Steps...)
		}
	}
	return steps
}

// sortByDependency puts each unit after the units that write what it reads. Otherwise it keeps the order as written.
func sortByDependency(tasks []step.Task) ([]step.Task, error) {
	s := &sorter{units: unitsOf(tasks), writers: map[string][]int{}, placed: map[int]bool{}, onPath: map[int]int{}}
	for i, u := range s.units {
		for _, t := range u {
			s.writers[t.To] = append(s.writers[t.To], i)
		}
	}
	for i, u := range s.units {
		if err := s.place(i, u[0].To); err != nil {
			return nil, err
		}
	}
	return s.sorted, nil
}

// sorter is a depth-first topological sort. It knows each unit by its index.
type sorter struct {
	units []unit
	// writers maps each table to the units that write it.
	writers map[string][]int
	placed  map[int]bool
	// path has the tables that are waiting for one another, and onPath maps their units to their places in it.
	path   []string
	onPath map[int]int
	sorted []step.Task
}

// place adds a unit, which is wanted for one of its tables, after all the units that it needs.
func (s *sorter) place(i int, table string) error {
	if s.placed[i] {
		return nil
	}
	tasks := s.units[i]
	if start, isCycle := s.onPath[i]; isCycle {
		cycle := strings.Join(append(s.path[start:], table), " needs ")
		return fault.Invalidf("%s: the steps form a cycle: %s; "+
			"read one of these tables under `feedback`, or write to another", tasks[0].At, cycle)
	}
	s.onPath[i] = len(s.path)
	s.path = append(s.path, table)
	for n, t := range tasks {
		for _, needed := range t.Needs() {
			writtenEarlier := slices.ContainsFunc(
				tasks[:n],
				func(earlier step.Task) bool { return earlier.To == needed },
			)
			for _, writer := range s.writers[needed] {
				if writer == i && writtenEarlier {
					continue
				}
				if err := s.place(writer, needed); err != nil {
					return err
				}
			}
		}
	}
	for _, t := range tasks {
		s.placeIfPossible(t.After)
	}
	s.path = s.path[:len(s.path)-1]
	s.placed[i] = true
	s.sorted = append(s.sorted, tasks...)
	return nil
}

// placeIfPossible adds the units that write some tables, except those that would have to wait for a unit on the path.
func (s *sorter) placeIfPossible(tables []string) {
	for _, table := range tables {
		for _, writer := range s.writers[table] {
			path, onPath := slices.Clone(s.path), maps.Clone(s.onPath)
			if err := s.place(writer, table); err != nil {
				s.path, s.onPath = path, onPath
			}
		}
	}
}
