package runner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// graph says which units read the tables of which others. It knows each unit by its index.
type graph struct {
	project *definition.Project
	units   []unit
	// writers and readers map each table to the units that write it, and to those that read it.
	writers, readers map[string][]int
}

// unitSet is some of a graph's units.
type unitSet map[int]bool

func newGraph(project *definition.Project, tasks []step.Task) *graph {
	g := &graph{project: project, units: unitsOf(tasks), writers: map[string][]int{}, readers: map[string][]int{}}
	for i, u := range g.units {
		for _, t := range u {
			g.writers[t.To] = append(g.writers[t.To], i)
		}
	}
	for i, u := range g.units {
		for _, table := range g.tablesRead(u) {
			g.readers[table] = append(g.readers[table], i)
		}
	}
	return g
}

// tablesRead lists all the tables that the tasks of a unit read.
func (g *graph) tablesRead(u unit) []string {
	var tables []string
	for _, t := range u {
		tables = append(tables, t.TablesRead()...)
		if t.SQL == "" || t.Statement.SQL != "" {
			continue
		}
		// The SQL does not parse. Going by its text keeps `NAME+` from passing over a broken step in silence.
		text := strings.ToLower(t.SQL)
		for table := range g.writers {
			if strings.Contains(text, table) {
				tables = append(tables, table)
			}
		}
	}
	return tables
}

// selectUnits returns the units that any of the selectors stands for: NAME, NAME+, +NAME or +NAME+.
func (g *graph) selectUnits(selectors []string, pipeline string) (unitSet, error) {
	selected := unitSet{}
	for _, selector := range selectors {
		// A step's own name may start or end with a plus.
		if named := g.named(selector); len(named) > 0 {
			maps.Copy(selected, named)
			continue
		}
		name, withUpstream := strings.CutPrefix(selector, "+")
		name, withDownstream := strings.CutSuffix(name, "+")
		named := g.named(name)
		if len(named) == 0 {
			return nil, g.unknownName(name, pipeline)
		}
		maps.Copy(selected, named)
		if withUpstream {
			maps.Copy(selected, g.upstream(named, func(string) bool { return true }))
		}
		if withDownstream {
			maps.Copy(selected, g.downstream(named))
		}
	}
	return selected, nil
}

// named returns the units with a step of that name, with a step that writes that table, or that load source.NAME.
func (g *graph) named(name string) unitSet {
	isNamed := func(t step.Task) bool {
		return t.IsCalled(name) || t.From != "" && strings.EqualFold(name, lake.SourceID(t.From))
	}
	found := unitSet{}
	for i, u := range g.units {
		if slices.ContainsFunc(u, isNamed) {
			found[i] = true
		}
	}
	return found
}

func (g *graph) unknownName(name, pipeline string) error {
	var known []string
	for _, t := range slices.Concat(g.units...) {
		known = append(known, t.Name, t.To)
	}
	hint := suggest.Hint(name, known)
	unqualified := slices.IndexFunc(known, func(table string) bool { return strings.HasSuffix(table, "."+name) })
	elsewhere := slices.IndexFunc(g.project.Steps(), func(s *definition.Step) bool { return s.IsCalled(name) })
	switch {
	case elsewhere >= 0:
		hint = "; it belongs to the pipeline " + g.project.Steps()[elsewhere].Pipeline
	case unqualified >= 0:
		hint = `; did you mean "` + known[unqualified] + `"?`
	case g.project.Sources[name] != nil:
		hint = "; for the steps that load that source, select " + lake.SourceID(name)
	case g.project.Pipeline(name) != nil:
		hint = "; it is a pipeline, so name it without --select"
	case strings.ContainsAny(name, ", ") && hint == "":
		hint = "; give each name a --select of its own"
	case hint == "":
		hint = "; `sluice pipeline list` shows them"
	}
	if pipeline != "" {
		return fault.New(fault.NotFound, "the pipeline %s has no step or table %q%s", pipeline, name, hint)
	}
	return fault.New(fault.NotFound, "there is no step or table %q to select%s", name, hint)
}

// downstream returns some units together with all that read their tables, directly or not.
func (g *graph) downstream(from unitSet) unitSet {
	return closure(from, func(i int) (next []int) {
		for _, t := range g.units[i] {
			next = append(next, g.readers[t.To]...)
		}
		return next
	})
}

// upstream returns some units together with all that they need. It goes only through the tables that follow accepts.
func (g *graph) upstream(from unitSet, follow func(table string) bool) unitSet {
	walk := func(tablesOf func(unit) []string) unitSet {
		return closure(from, func(i int) (next []int) {
			for _, table := range tablesOf(g.units[i]) {
				if follow(table) {
					next = append(next, g.writers[table]...)
				}
			}
			return next
		})
	}
	needed := walk(g.tablesRead)
	if !slices.ContainsFunc(g.tasks(needed), func(t step.Task) bool { return len(t.After) > 0 }) {
		return needed
	}
	return walk(func(u unit) []string { return append(g.tablesRead(u), g.lookups(u)...) })
}

// lookups lists the tables in which a report looks up whose the rows of a load are, such as invoices for their lines.
func (g *graph) lookups(u unit) []string {
	if u[0].Source == nil {
		return nil
	}
	var tables []string
	for _, c := range u[0].Source.Columns {
		if c.Key != "" {
			tables = append(tables, g.project.TablesKeeping(c.Key)...)
		}
	}
	return tables
}

func closure(from unitSet, neighbours func(int) []int) unitSet {
	reached := maps.Clone(from)
	queue := slices.Collect(maps.Keys(from))
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours(queue[0]) {
			if !reached[next] {
				reached[next] = true
				queue = append(queue, next)
			}
		}
	}
	return reached
}

// tasks returns the tasks of some units, in their order.
func (g *graph) tasks(units unitSet) []step.Task {
	var tasks []step.Task
	for i, u := range g.units {
		if units[i] {
			tasks = append(tasks, u...)
		}
	}
	return tasks
}

// applySelection returns the tasks that the run's selectors stand for. A check also gets the steps that those need,
// for each table that the lake does not have yet, since nothing else tells that table's columns.
func (r *run) applySelection(ctx context.Context, tasks []step.Task) ([]step.Task, error) {
	g := newGraph(r.runner.Definition, tasks)
	selected, err := g.selectUnits(r.options.Select, r.options.Pipeline)
	if err != nil || !r.isCheck() {
		return g.tasks(selected), err
	}
	tables, err := r.runner.Lake.Tables(ctx, slices.Collect(maps.Keys(g.writers))...)
	if err != nil {
		return nil, err
	}
	isMissing := map[string]bool{}
	for _, table := range tables {
		isMissing[table.Name] = !table.Exists()
	}
	needed := g.upstream(selected, func(table string) bool { return isMissing[table] })
	r.unselected = map[*definition.Step]bool{}
	for i := range needed {
		for _, t := range g.units[i] {
			r.unselected[t.Step] = !selected[i]
		}
	}
	return g.tasks(needed), nil
}

// SelectSteps returns the steps that a run of a pipeline, or of all for "", would take under some selectors.
func (r *Runner) SelectSteps(
	ctx context.Context, planner *engine.Planner, pipeline string, selectors []string,
) ([]*definition.Step, error) {
	tasks, err := r.orderedTasks(ctx, planner, pipeline)
	if err != nil {
		return nil, err
	}
	if len(selectors) > 0 {
		g := newGraph(r.Definition, tasks)
		selected, err := g.selectUnits(selectors, pipeline)
		if err != nil {
			return nil, err
		}
		tasks = g.tasks(selected)
	}
	var steps []*definition.Step
	for _, t := range tasks {
		steps = append(steps, t.Step)
	}
	return steps, nil
}
