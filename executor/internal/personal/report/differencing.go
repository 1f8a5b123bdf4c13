package report

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/differencing"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// stageAndCollect stages an aggregate in several passes, and hands the collector what each person contributes to its
// restricted measures. If memory does not suffice for both, it stages the aggregate alone.
func (p *Plan) stageAndCollect(
	ctx context.Context, session engine.Querier, index int, collector *differencing.Collector,
) error {
	a, located := p.aggregates[index], p.toCompare(index)
	a.KeepsMembers = collector.Needs(session, located)
	err := engine.ExecAll(ctx, session, a.InSeveralPasses())
	if a.KeepsMembers && collector.GiveUpForMemory(err) {
		err = engine.ExecAll(ctx, session, slices.Concat(a.DropMembers(), p.aggregates[index].InSeveralPasses()))
	}
	if err != nil {
		return err
	}
	if err := collector.Add(ctx, session, located); err != nil || !a.KeepsMembers {
		return err
	}
	return engine.ExecAll(ctx, session, a.DropMembers())
}

// toCompare tells package differencing where to find an aggregate once it is staged.
func (p *Plan) toCompare(index int) differencing.Aggregate {
	planned, outline, facts := p.aggregates[index], p.Aggregates[index], p.Facts.Aggregates[index]
	located := differencing.Aggregate{Subject: facts.Subject, Sets: planned.Behind()}
	located.Subject.Type = p.rowColumns[index][slices.Index(outline.RowColumns, split.SubjectColumn)].Type
	for i, m := range outline.Measures {
		if planned.Measures[i].Guard == nil {
			continue
		}
		located.Measures = append(located.Measures, differencing.Call{
			Name:         m.Name,
			Amount:       planned.Measures[i].Guard.Amount,
			Values:       outline.operands(m.Values, facts.Measures[i].Values),
			Conditions:   outline.operands(m.Conditions, facts.Measures[i].Conditions),
			IsUnreleased: !p.flowsOn(lineage.Ref{Table: outline.Table, Column: m.Column}),
		})
	}
	return located
}

// operands pairs the labels of some of the rows' columns, which are given by their names in SQL, with their lineage.
func (a AggregateOutline) operands(names []string, labelled []policy.CellColumn) []differencing.Operand {
	operands := make([]differencing.Operand, len(names))
	for i, name := range names {
		from := a.Rows.Outputs[slices.Index(a.RowColumns, name)].Direct
		operands[i] = differencing.Operand{Column: labelled[i].Column, From: from}
	}
	return operands
}

// flowsOn reports whether the values of a column of cells flow into the result, or into the rows of a later aggregate.
func (o Outline) flowsOn(column lineage.Ref) bool {
	return slices.ContainsFunc(o.Reads().Outputs, func(output lineage.Output) bool {
		return slices.Contains(output.Direct, column)
	})
}
