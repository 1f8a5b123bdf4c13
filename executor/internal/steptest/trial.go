package steptest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// trial is one run of one test.
type trial struct {
	*suite
	test   *definition.Test
	result contract.TestResult

	// inputs are the session's tables, each after those that it reads.
	inputs []engine.Input
	// given has the rows of the tables that have been read so far.
	given map[string]*fixture
	// expanding has the views whose SQL is being bound.
	expanding []string
}

func (t *trial) run(ctx context.Context) error {
	declared := t.test.Step
	if declared.Command != nil || declared.DeadLetters || declared.WritesHeldRows {
		return fault.Invalidf("%s: only steps with sql or from can be tested, "+
			"and %s is written by a command or by Sluice", t.test.At, declared.To)
	}
	t.noteLimits()
	t.given = map[string]*fixture{}
	selectSQL, columns, err := t.bind(ctx, declared)
	if err != nil {
		return err
	}
	if err := t.checkAllGivenAreRead(); err != nil {
		return err
	}
	options := engine.Options{Inputs: t.inputs, MemoryLimit: t.runner.Reader.MemoryLimit}
	if options.MemoryLimit == 0 {
		options.MemoryLimit = t.project.Memory
	}
	return engine.WithSession(ctx, options, func(session *engine.Session) error {
		for _, name := range slices.Sorted(maps.Keys(t.given)) {
			if err := t.given[name].checkValues(ctx, session); err != nil {
				return err
			}
		}
		task := step.Task{Step: declared}
		vetted, err := task.Vet(ctx, step.Vetting{
			Reader: t.runner.Reader, Planner: t.planner, Session: session, Select: selectSQL, Columns: columns,
		})
		if err != nil {
			return task.Locate(err)
		}
		return t.compare(ctx, session, vetted)
	})
}

// noteLimits says what a run would do with the rows that the test does not.
func (t *trial) noteLimits() {
	if t.test.Step.Anonymize != nil {
		t.note("these are the rows before anonymize, which `sluice run --dry-run` measures")
	}
	if t.test.Step.Mode == "merge" {
		t.note("these are the rows before they are merged by their key")
	}
}

func (t *trial) note(format string, args ...any) {
	t.result.Notes = append(t.result.Notes, fmt.Sprintf(format, args...))
}

// bind adds the inputs of a step. It returns the SELECT of the step's rows, with the types that they are stored with.
func (t *trial) bind(ctx context.Context, s *definition.Step) (selectSQL string, columns []catalog.Column, err error) {
	task := step.Task{Step: s}
	statement, err := query.OfStep(ctx, t.planner, s)
	if err != nil {
		return "", nil, task.LocateInSQL(err)
	}
	if s.From != "" {
		statement.Spellings = []string{lake.SourceID(s.From)}
		statement.SQL = "FROM " + sqltext.Table(lake.SourceID(s.From))
	}
	for _, spelling := range statement.Spellings {
		if err := t.addInput(ctx, spelling); err != nil {
			return "", nil, err
		}
	}
	_, bound, err := t.planner.Bind(ctx, statement.SQL)
	if err != nil {
		return "", nil, task.LocateInSQL(err)
	}
	if s.Join != nil {
		if statement, err = query.WithTimeBound(ctx, t.planner, statement, s.Join); err != nil {
			return "", nil, task.Locate(err)
		}
	}
	var casts []string
	for _, c := range bound {
		if c.Type, err = coltype.Stored(c.Type); err != nil {
			return "", nil, task.Locate(fmt.Errorf("column %s: %w", c.Name, err))
		}
		columns = append(columns, c)
		casts = append(casts, fmt.Sprintf("CAST(#%d AS %s) AS %s", len(columns), c.Type, sqltext.Name(c.Name)))
	}
	return "SELECT " + strings.Join(casts, ", ") + " FROM (\n" + statement.SQL + "\n)", columns, nil
}

// addInput makes a table known to the planner and the session, under a statement's spelling of its name.
func (t *trial) addInput(ctx context.Context, spelling string) (err error) {
	if slices.ContainsFunc(t.inputs, func(in engine.Input) bool { return in.Table == spelling }) {
		return nil
	}
	name := lineage.Unversioned(strings.ToLower(spelling))
	input := engine.Input{Table: spelling}
	if rows, isGiven := t.test.Given[name]; isGiven {
		given, err := t.newGiven(name, rows)
		if err != nil {
			return err
		}
		t.given[name] = given
		input.View, input.Columns = given.selectSQL(), given.columns
	} else if input.View, input.Columns, err = t.bindView(ctx, name); err != nil {
		return err
	}
	t.inputs = append(t.inputs, input)
	return t.planner.Declare(ctx, spelling, input.Columns)
}

// bindView computes a table that is not given from those beneath it, which only works for a view.
func (t *trial) bindView(ctx context.Context, name string) (string, []catalog.Column, error) {
	writers := t.writersOf(name)
	if len(writers) == 0 || writers[0].Mode != "view" || slices.Contains(t.expanding, name) {
		reader := "the step"
		if len(t.expanding) > 0 {
			reader = "the view " + t.expanding[len(t.expanding)-1] + ", which the step reads,"
		}
		return "", nil, fault.Invalidf("%s: %s reads %s, which the test does not give; "+
			"add its rows under `given`, or `%[3]s: []` for none", t.test.At, reader, name)
	}
	t.expanding = append(t.expanding, name)
	defer func() { t.expanding = t.expanding[:len(t.expanding)-1] }()
	return t.bind(ctx, writers[0])
}

func (s *suite) writersOf(table string) []*definition.Step {
	return slices.DeleteFunc(s.project.Steps(), func(other *definition.Step) bool { return other.To != table })
}

// checkAllGivenAreRead refuses rows that have no effect, since the test would not show what its author thinks.
func (t *trial) checkAllGivenAreRead() error {
	for _, name := range slices.Sorted(maps.Keys(t.test.Given)) {
		if t.given[name] == nil {
			return fault.Invalidf("%s: the step does not read %s; remove it from `given`%s",
				t.test.Given[name].At, name, suggest.Hint(name, slices.Collect(maps.Keys(t.given))))
		}
	}
	return nil
}
