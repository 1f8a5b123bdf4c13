package streaming

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// A join of two streams gives each pair of rows once, in the micro-batch in which the later of the two arrives. For
// that it runs its SQL twice:
//
//	the first table's old rows, with the second table's new rows
//	the first table's new rows, with all of the second table's rows
//
// Rows wait for their partners in their own tables, where they are sealed and erased like any others. So a row may
// come late by any time. The step's `within` decides which rows are partners, and spares it reading the files whose
// rows are all too early for that, which timeline.go keeps track of.

// earlierPairs is what the second pass's session calls the result of the first.
const earlierPairs = "sluice_stream.pairs"

// joinedRows runs a step's SQL over the pairs that the new rows of two tables make.
type joinedRows struct {
	step.SQL
	sides [2]joinSide
	// columns are those of the SQL's result, and selectSQL gives them with the types that they are stored with.
	columns   []catalog.Column
	selectSQL string
}

type joinSide struct {
	*query.Input
	// time is the name of its time column.
	time string
	// position is the version up to which earlier micro-batches have read it.
	position int64
}

func (j *joinedRows) Plan(ctx context.Context, p *step.Plan) error {
	// The statement is planned as it was written first, so that errors are about the user's own text.
	if err := j.SQL.Plan(ctx, p); err != nil {
		return err
	}
	if err := j.findSides(p); err != nil {
		return p.Locate(err)
	}
	if slices.Contains(p.Analysis.Operations, "aggregation") {
		return p.Locate(fault.Invalidf(
			"a join of two streams gives each pair by itself; move its aggregates or DISTINCT to another step"))
	}
	bounded, err := query.WithTimeBound(ctx, p.Run.Planner, p.Statement, p.Join)
	if err != nil {
		return p.Locate(err)
	}
	p.Statement = bounded
	if err := j.SQL.Plan(ctx, p); err != nil {
		return err
	}
	if err := j.goOnFromLastBatch(p); err != nil {
		return p.Locate(err)
	}
	return p.Locate(j.planPasses(p))
}

func (j *joinedRows) findSides(p *step.Plan) error {
	for i, declared := range p.Join.Sides {
		if !slices.Contains(p.Statement.Tables, declared.Table) {
			return fault.Invalidf("`join` names %s, which the step's sql does not read", declared.Table)
		}
		input, err := findStreamedInput(p, declared.Table)
		if err != nil {
			return err
		}
		if err := checkEventTime(p, input, declared.Time, "join"); err != nil {
			return err
		}
		j.sides[i] = joinSide{Input: input, time: strings.ToLower(declared.Time)}
	}
	return nil
}

// goOnFromLastBatch takes up the step's positions in its two tables, and has it remember the new ones.
func (j *joinedRows) goOnFromLastBatch(p *step.Plan) error {
	for _, side := range j.sides {
		if err := followRestart(p, side.Input); err != nil {
			return err
		}
	}
	last := p.Previous.Memory
	// The tables stay in the order that they first had, however the step lists them now.
	if last.StreamOf == j.sides[1].Name {
		slices.Reverse(j.sides[:])
	}
	first, second := &j.sides[0], &j.sides[1]
	times := [2]string{first.time, second.time}
	if last.StreamOf == first.Name && last.Join.Table == second.Name && last.Join.Times == times {
		first.position = last.Position
		second.position = last.Join.Position
	} else if last.StreamOf != "" && p.Mode == "append" && p.Sink == nil {
		return fault.Invalidf("the rows of %s came from another stream or join, so going on would double some; "+
			"start again with `sluice run --replay %[1]s`", p.To)
	} else {
		last.Join.Timelines = nil
	}
	p.Memory.StreamOf = first.Name
	p.Memory.Position = first.Version
	p.Memory.Seen = first.Memory.Stamp
	p.Memory.Join = lake.JoinMemory{
		Table:     second.Name,
		Position:  second.Version,
		Seen:      second.Memory.Stamp,
		Times:     times,
		Timelines: last.Join.Timelines,
	}
	return nil
}

// planPasses makes the plan's query that of the second pass, together with the result of the first.
func (j *joinedRows) planPasses(p *step.Plan) error {
	var casts []string
	j.columns = nil
	for _, c := range p.Result.Columns {
		stored, err := coltype.Stored(c.Type)
		if err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
		j.columns = append(j.columns, catalog.Column{Name: c.Name, Type: stored})
		casts = append(casts, fmt.Sprintf("CAST(%[1]s AS %[2]s) AS %[1]s", sqltext.Name(c.Name), stored))
	}
	j.selectSQL = fmt.Sprintf("SELECT %s FROM (\n%s\n)", strings.Join(casts, ", "), p.Query)
	p.Query = j.selectSQL + " UNION ALL FROM " + earlierPairs
	return nil
}

func (j *joinedRows) hasMoved(p *step.Plan) bool {
	return readsOtherInput(p)
}

// beginBatch narrows each table to its new rows, and the old ones that a new row of the other table may pair with.
func (j *joinedRows) beginBatch(ctx context.Context, s *step.Staged) error {
	p := s.Plan
	var timelines [2]timeline
	if err := decryptState(ctx, p, p.Memory.Join.Timelines, &timelines); err != nil {
		return err
	}
	var arrived [2]timeSpan
	for i, side := range j.sides {
		var err error
		if arrived[i], err = readTimeSpan(ctx, p, side); err != nil {
			return err
		}
	}
	for i, side := range j.sides {
		after := side.position
		if partners := arrived[1-i]; !partners.isEmpty {
			after = timelines[i].lastVersionBefore(partners.earliest - p.Join.Within.Microseconds())
		}
		// The condition lets a file have rows from both sides of the version.
		side.Increment = &query.Increment{After: after, Condition: "true"}
		timelines[i] = timelines[i].extend(side.Version, arrived[i])
	}
	var err error
	s.Table.Memory.Join.Timelines, err = encryptState(ctx, p, timelines)
	return err
}

// Open runs the first pass, and starts the session for the second.
func (j *joinedRows) Open(ctx context.Context, p *step.Plan, o engine.Options) (*engine.Session, error) {
	if p.WritesHeldRows {
		return engine.Open(ctx, o)
	}
	first, second := j.sides[0], j.sides[1]
	firstPass := o
	firstPass.Inputs = second.only(newFiles, first.only(oldFiles, o.Inputs))
	var parquet bytes.Buffer
	err := engine.WithSession(ctx, firstPass, func(session *engine.Session) error {
		return session.ExportTo(ctx, j.selectSQL, &parquet)
	})
	if err != nil {
		return nil, err
	}
	pairs, err := engine.ParquetInput(ctx, earlierPairs, j.columns, parquet.Bytes())
	if err != nil {
		return nil, err
	}
	o.Inputs = append(first.only(newFiles, o.Inputs), pairs)
	return engine.Open(ctx, o)
}

// fileAge tells the files that earlier micro-batches have read from those that they have not.
type fileAge bool

const (
	oldFiles fileAge = false
	newFiles fileAge = true
)

// only returns a session's inputs, with just the old or the new files of this side's table.
func (s joinSide) only(wanted fileAge, inputs []engine.Input) []engine.Input {
	isUnwanted := func(f tables.DataFile) bool {
		_, last := f.Versions()
		return fileAge(s.position == 0 || last > s.position) != wanted
	}
	inputs = slices.Clone(inputs)
	for i, input := range inputs {
		if strings.EqualFold(input.Table, s.Name) {
			inputs[i].Files = slices.DeleteFunc(slices.Clone(input.Files), isUnwanted)
		}
	}
	return inputs
}
