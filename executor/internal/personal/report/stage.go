package report

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/cells"
	"github.com/sluice-data/sluice/executor/internal/personal/differencing"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
)

// Staged is a report whose cells are in a session, and have been measured.
type Staged struct {
	// ResultSQL selects the report's rows from the cells.
	ResultSQL string

	plan    *Plan
	figures []measure.CellFigures
}

// Stage leaves the released cells of each aggregate in the session, and measures them. It hands the collector what
// each person contributes to them.
func (p *Plan) Stage(ctx context.Context, session engine.Querier, collector *differencing.Collector) (*Staged, error) {
	staged := &Staged{ResultSQL: p.statement.ResultSQL, plan: p}
	for i, a := range p.aggregates {
		toMeasure := p.toMeasure(i)
		var err error
		if a.OnePassSuffices() {
			err = engine.ExecAll(ctx, session, a.InOnePass(measure.CensusColumns(a.Subject)))
			toMeasure.Census = cells.CensusTable
		} else {
			err = p.stageAndCollect(ctx, session, i, collector)
		}
		if err != nil {
			return nil, err
		}
		figures, err := measure.OfCells(ctx, session, toMeasure)
		if err != nil {
			return nil, err
		}
		staged.figures = append(staged.figures, figures)
	}
	return staged, nil
}

// toMeasure tells package measure where to find an aggregate's rows and cells.
func (p *Plan) toMeasure(index int) measure.Cells {
	a := p.aggregates[index]
	located := measure.Cells{
		Rows:      cells.RowsTable,
		Staged:    a.Table,
		Subject:   a.Subject,
		SetColumn: split.SetColumn,
		K:         a.K,
		MaxShare:  a.MaxShare,
	}
	if a.Fold {
		located.Remainder = split.RemainderColumn
	}
	for _, set := range a.Sets {
		located.Sets = append(located.Sets, measure.GroupingSet(set))
	}
	for i, m := range a.Measures {
		if m.Guard != nil {
			located.Measures = append(located.Measures, measure.Measure{
				Name:         p.Aggregates[index].Measures[i].Name,
				Staged:       m.Column,
				Contribution: m.Guard.Contribution,
				Additive:     m.Guard.Additive,
			})
		}
	}
	return located
}
