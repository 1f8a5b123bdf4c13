// Package report releases a report in plain SQL: a SELECT that aggregates people's rows, with an anonymize block.
//
// Package split cuts the statement at its cell aggregates. This package traces the pieces, and describes them to the
// gate. Once that allows it, each aggregate's cells are staged by package cells and measured by package measure. The
// result is then ordinary SQL over the staged cells. With `epsilon`, package private makes the cells instead.
package report

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/cells"
	"github.com/sluice-data/sluice/executor/internal/personal/private"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

// Plan is a report that is ready to be judged and staged.
type Plan struct {
	Outline
	Labels
	block     *definition.Anonymize
	statement split.Statement
	// aggregates says how to stage each of the statement's.
	aggregates []cells.Aggregate
	// rowColumns has the columns of the rows beneath each aggregate.
	rowColumns [][]catalog.Column
	// mechanisms takes the place of aggregates in a private report.
	mechanisms []*private.Mechanism
	// privateNotes names its counts that have no bounds of their own.
	privateNotes []string
}

// Options is what a report is planned against.
type Options struct {
	// Planner must know the statement's tables.
	Planner *engine.Planner
	Tables  map[string]catalog.Dataset
	// Referenced is as in split.Options.
	Referenced func(ctx context.Context, columnID string) (table catalog.Dataset, found bool, err error)
	// Result has the name of the target, and the columns that the statement gives, with the types to store.
	Result catalog.Relation
	// Marks has the classes that stewards have given to columns of the target.
	Marks catalog.Relation
}

// New plans a statement as a report. It returns nil if the statement has no cell aggregate. The error is a
// *split.Obstacle if it has one whose people cannot be counted.
func New(ctx context.Context, sql string, block *definition.Anonymize, o Options) (*Plan, error) {
	tables := maps.Clone(o.Tables)
	statement, err := split.Split(ctx, sql, split.Options{
		Planner:      o.Planner,
		Tables:       o.Tables,
		Subject:      block.Subject,
		Fold:         block.Other,
		SkipNullKeys: block.Privacy != nil,
		Referenced: func(ctx context.Context, columnID string) (catalog.Dataset, bool, error) {
			table, found, err := o.Referenced(ctx, columnID)
			if found {
				tables[table.Name] = table
			}
			return table, found, err
		},
	})
	if err != nil || len(statement.Aggregates) == 0 {
		return nil, err
	}
	p := &Plan{block: block, statement: statement}
	if err := p.checkBlock(); err != nil {
		return nil, err
	}
	rows, err := p.trace(ctx, o, tables)
	if err != nil {
		return nil, err
	}
	p.rowColumns = rows
	p.Labels = p.Label(relationsOf(tables), o.Marks)
	if block.Privacy != nil {
		return p, p.planPrivate(ctx, o.Planner, tables)
	}
	for i := range statement.Aggregates {
		aggregate, err := p.planCells(ctx, o.Planner, i, rows[i])
		if err != nil {
			return nil, err
		}
		p.aggregates = append(p.aggregates, aggregate)
	}
	return p, nil
}

// checkBlock refuses keys of the block that cannot apply to this report.
func (p *Plan) checkBlock() error {
	if len(p.block.Columns) > 0 {
		return &split.Obstacle{
			Reason: "`columns` changes single rows, and this query has aggregated them by then",
			Fix:    "remove `columns`, and group by an expression in the SQL, such as left(zip, 2) or year(born)",
		}
	}
	if p.block.T > 0 {
		return &split.Obstacle{
			Reason: "`t` bounds the sensitive values of released rows, and a report releases none",
			Fix:    "remove `t`; `max_share` and `epsilon` guard a report's measures",
		}
	}
	aggregates := p.statement.Aggregates
	hasKeys := slices.ContainsFunc(aggregates, func(a split.Aggregate) bool { return len(a.Keys) > 0 })
	canFold := slices.ContainsFunc(aggregates, func(a split.Aggregate) bool { return a.CanFold })
	if p.block.Other && hasKeys && !canFold {
		return fault.Invalidf("`small_groups: other` has no place for a remainder in a PIVOT, in a subquery of an " +
			"expression, or in grouping sets of which none has all keys; remove it")
	}
	return nil
}

// trace reads the lineage of the pieces as they will run, and sets the Outline. It returns the columns of each
// aggregate's rows.
func (p *Plan) trace(ctx context.Context, o Options, tables map[string]catalog.Dataset) ([][]catalog.Column, error) {
	p.Target = o.Result.Name
	relations := relationsOf(tables)
	var allRows [][]catalog.Column
	for _, a := range p.statement.Aggregates {
		rows, analysis, err := analyse(ctx, o.Planner, a.RowsSQL, relations)
		if err != nil {
			return nil, err
		}
		allRows = append(allRows, rows)
		outlined := outlineOf(a, analysis, rows)
		p.Aggregates = append(p.Aggregates, outlined)
		relations[outlined.Table] = outlined.cells(outlined.rows(p.Target, relations), liftAll)
	}
	columns, analysis, err := analyse(ctx, o.Planner, p.statement.ResultSQL, relations)
	if err != nil {
		return nil, err
	}
	p.Result = analysis
	if p.Columns, err = resultColumns(o.Result.Columns, columns); err != nil {
		return nil, err
	}
	for _, name := range analysis.Inputs {
		if tables[name].HasPeople() {
			p.Bypassing = append(p.Bypassing, name)
		}
	}
	return allRows, nil
}

func analyse(
	ctx context.Context, planner *engine.Planner, sql string, relations map[string]catalog.Relation,
) ([]catalog.Column, lineage.Analysis, error) {
	plan, columns, err := planner.Bind(ctx, sql)
	if fault.KindOf(err) == fault.Invalid {
		return nil, lineage.Analysis{}, errChanged
	}
	if err != nil {
		return nil, lineage.Analysis{}, err
	}
	analysis, err := lineage.Trace(plan, relations)
	if err == nil && len(analysis.Outputs) != len(columns) {
		err = errChanged
	}
	return columns, analysis, err
}

// errChanged is the obstacle for a statement whose pieces do not fit together as the statement did.
var errChanged = &split.Obstacle{
	Reason: "the query does not keep its meaning when it is cut at its aggregates",
	Fix:    "aggregate in a CTE that selects just the keys and the measures, and compute the rest from that",
}

// resultColumns returns the names and types of the target's columns. It checks that those which are made from the cells
// are the statement's own, followed at most by the mark of the remainder.
func resultColumns(own, fromCells []catalog.Column) ([]catalog.Column, error) {
	if len(fromCells) != len(own) && len(fromCells) != len(own)+1 {
		return nil, errChanged
	}
	columns := make([]catalog.Column, len(fromCells))
	for i, c := range fromCells {
		stored, err := coltype.Stored(c.Type)
		if err != nil || i < len(own) && (c.Name != own[i].Name || stored != own[i].Type) {
			return nil, errChanged
		}
		columns[i] = catalog.Column{Name: c.Name, Type: stored}
	}
	if _, isTaken := (catalog.Relation{Columns: own}).Column(split.OtherColumn); isTaken && len(columns) > len(own) {
		return nil, fault.Invalidf(
			"`small_groups: other` adds the column %s, and the result has one already; rename that", split.OtherColumn)
	}
	return columns, nil
}

func relationsOf(tables map[string]catalog.Dataset) map[string]catalog.Relation {
	relations := map[string]catalog.Relation{}
	for name, table := range tables {
		relations[name] = table.Relation
	}
	return relations
}

// planCells works out how one aggregate is staged. rows has the columns of its rows.
func (p *Plan) planCells(
	ctx context.Context, planner *engine.Planner, index int, rows []catalog.Column,
) (cells.Aggregate, error) {
	a := p.statement.Aggregates[index]
	planned := cells.Aggregate{
		RowsSQL:         a.RowsSQL,
		Subject:         split.SubjectColumn,
		K:               p.block.K,
		MaxShare:        p.block.ShareLimit(),
		Fold:            p.block.Other && a.CanFold,
		Table:           a.Table,
		SetColumn:       split.SetColumn,
		RemainderColumn: split.RemainderColumn,
	}
	for _, key := range a.Keys {
		planned.Keys = append(planned.Keys, key.Column)
	}
	planned.Sets = cells.NewSets(planned.Keys, a.Sets)
	for i, m := range a.Measures {
		staged := cells.Measure{Column: m.Column, Call: m.Call, Filter: m.Filter}
		if needsGuard(p.Facts.Aggregates[index].Measures[i]) {
			guard, err := guardOf(ctx, planner, m, rows)
			if err != nil {
				return planned, fmt.Errorf("the measure %s: %w", m.Name, err)
			}
			staged.Guard = &guard
		}
		planned.Measures = append(planned.Measures, staged)
	}
	return planned, nil
}

func guardOf(
	ctx context.Context,
	planner *engine.Planner,
	m split.Measure,
	rows []catalog.Column,
) (cells.Guard, error) {
	var arguments []cells.Argument
	for _, sql := range m.Arguments {
		argumentType, err := planner.TypeOf(ctx, sql, rows)
		if err != nil {
			return cells.Guard{}, err
		}
		arguments = append(arguments, cells.Argument{SQL: sql, Type: argumentType})
	}
	guard := cells.GuardFor(m.Function, m.Distinct, arguments)
	guard.Amount = cells.AmountOf(m.Function, m.Distinct, arguments, split.SubjectColumn)
	if m.Filter != "" {
		guard = guard.Only(m.Filter)
	}
	return guard, nil
}

// IsOrdered reports whether the statement ends with an ORDER BY, which the stored rows keep.
func (p *Plan) IsOrdered() bool { return p.statement.Ordered }
