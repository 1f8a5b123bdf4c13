package maintain

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/policy"
)

// parsedStep is a step of the definition, with the tables that it reads.
type parsedStep struct {
	*definition.Step
	reads []string
}

func (m *Maintainer) parseSteps(ctx context.Context, planner *engine.Planner) []parsedStep {
	var steps []parsedStep
	for _, s := range m.Definition.Steps() {
		statement, _ := query.OfStep(ctx, planner, s) // a step that does not parse reads nothing
		steps = append(steps, parsedStep{Step: s, reads: statement.Tables})
	}
	return steps
}

// emptyIfLoaded empties a table that is kept only until it is loaded, once every step that reads it has read these
// rows. It returns how many rows it has removed.
func (j *job) emptyIfLoaded(ctx context.Context, name string, steps []parsedStep) (rows int64, err error) {
	readers, err := j.readersOf(ctx, name, steps)
	if err != nil || len(readers) == 0 {
		return 0, err
	}
	hasAppender := slices.ContainsFunc(steps, func(s parsedStep) bool { return s.To == name && s.Mode == "append" })
	hasOverwritingReader := slices.ContainsFunc(steps, func(s parsedStep) bool {
		return s.Mode == "overwrite" && slices.Contains(readers, s.To)
	})
	err = j.lake.Rewrite(ctx, j.gate, name, func(r *lake.Rewrite) (*policy.Input, error) {
		rows = 0
		table := r.Previous
		// A reader that overwrites needs all rows each time, and rows that were appended cannot be loaded again.
		isAppended := hasAppender || table.Memory.Basis == ""
		if table.Rows == 0 || isAppended && hasOverwritingReader {
			return nil, nil
		}
		made, err := j.lake.Tables(ctx, readers...)
		if err != nil {
			return nil, err
		}
		isBehind := func(reader *lake.Table) bool { return reader.Memory.Read[name] != table.Memory.Stamp }
		if slices.ContainsFunc(made, isBehind) {
			return nil, nil
		}

		r.DropVersionsBefore(table.Version)
		current, err := j.lake.EngineInput(ctx, table.Dataset)
		if err != nil {
			return nil, err
		}
		for _, f := range current.Files {
			r.DropFile(f)
		}
		if !isAppended {
			r.Next.Emptied = lake.EmptiedLoaded
		}
		rows = table.Rows
		return j.policyInput(), nil
	})
	return rows, err
}

// readersOf returns the tables that are made from a table: by the definition's steps, or by any step that has run.
func (j *job) readersOf(ctx context.Context, name string, steps []parsedStep) ([]string, error) {
	var readers []string
	for _, s := range steps {
		if slices.Contains(s.reads, name) {
			readers = append(readers, s.To)
		}
	}
	edges, err := j.lake.Feeds(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, e := range edges {
		if !strings.HasPrefix(e.Owner, catalog.ReportedBy) {
			readers = append(readers, e.To.ID)
		}
	}
	slices.Sort(readers)
	return slices.Compact(readers), nil
}
