package executor

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

func (r *run) planQuery(ctx context.Context, p *plan) error {
	if err := r.standIn(p); err != nil {
		return err
	}
	columns, analysis, err := r.analyse(ctx, r.planner, p.statement, p.inputs)
	if err != nil {
		return err
	}
	p.query, p.analysis, p.result = p.statement.SQL, analysis, analysis.Label(p.To, columns, relations(p.inputs))
	if p.Streamed {
		return r.planIncrement(p)
	}
	return nil
}

// analyse binds a statement to its tables, and traces the plan.
func (p *Project) analyse(
	ctx context.Context,
	planner *engine.Planner,
	s statement,
	inputs []*table,
) ([]catalog.Column, lineage.Analysis, error) {
	for _, t := range inputs {
		if !t.exists() && !t.standsIn {
			return nil, lineage.Analysis{}, p.noSuchTable(ctx, t.Name)
		}
		for _, name := range spellingsOf(t, s.spellings) {
			if err := planner.Declare(ctx, name, t.Columns); err != nil {
				return nil, lineage.Analysis{}, err
			}
		}
	}
	bound, columns, err := planner.Bind(ctx, s.SQL)
	if err != nil {
		return nil, lineage.Analysis{}, explainDepth(err)
	}
	analysis, err := lineage.Trace(bound, relations(inputs))
	if err == nil && len(analysis.Outputs) != len(columns) {
		err = fault.Invalidf(
			"the lineage of this query cannot be traced, since its plan and its result differ in width; write it another way",
		)
	}
	return columns, analysis, err
}
