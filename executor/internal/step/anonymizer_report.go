package step

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/executor/internal/personal/report"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// planReport plans the step as a report in plain SQL, and reports whether it is one.
func (p *Plan) planReport(ctx context.Context) (isReport bool, err error) {
	if !p.mayBeReport() {
		return false, nil
	}
	planned, lookups, err := p.cutAtAggregates(ctx, p.Anonymize)
	if err != nil || p.reportFacts == nil {
		return false, err
	}
	p.anonymizer = &reportRelease{}
	if p.IsPrivate() {
		p.anonymizer = &privateRelease{}
	}
	if planned == nil {
		return true, nil // the gate will deny it for its obstacle
	}
	if p.HoldFor > 0 {
		return false, fault.Invalidf("a stream's report is released window by window, and holds no rows; " +
			"give this step a `window`, and no `hold`")
	}
	p.report = planned
	p.Output = planned.Output
	p.Analysis = planned.Lineage(p.Analysis)
	p.addLookups(lookups)
	return true, nil
}

// mayBeReport reports whether the step's block leaves the aggregating to its SQL. A block whose subject is a column of
// the result releases that result's rows instead.
func (p *Plan) mayBeReport() bool {
	block := p.Anonymize
	if p.SQL == "" || p.Area != catalog.Open || block.Aggregate != nil || anonymize.OnlyCleans(block, p.Result) {
		return false
	}
	if p.Join != nil {
		return false // a report would run the statement once, over all the rows that the join looks at
	}
	if block.Subject == "" {
		return !slices.ContainsFunc(p.Result.Columns, func(c catalog.Column) bool { return c.Subject != "" })
	}
	named, isColumn := p.Result.Column(block.Subject)
	isWaived := slices.ContainsFunc(p.Waivers, func(w catalog.Waiver) bool { return w.Rule == "subject" })
	return !isColumn || named.Subject == "" && !isWaived
}

// foreseeReport works out what a report would make of a step that has no block, or one for rows. The gate needs that to
// propose a fix that works, and to notice rows that sum up other people than their subject. It is only advice, so a
// statement that cannot be planned this way is no error.
func (p *Plan) foreseeReport(ctx context.Context) {
	needsAdvice := p.Anonymize == nil && (p.readsProtected() || p.Result.Restricted())
	if p.releases() && p.Anonymize.Aggregate == nil {
		needsAdvice = slices.Contains(p.Analysis.Operations, "aggregation")
	}
	if needsAdvice && p.SQL != "" && p.Area == catalog.Open && !p.isView() {
		_, _, _ = p.cutAtAggregates(ctx, &definition.Anonymize{})
	}
}

// cutAtAggregates plans the statement as a report, and sets reportFacts if it is one. The plan is nil if it is none, or
// has met an obstacle. It also returns the tables that were offered for looking up subjects.
func (p *Plan) cutAtAggregates(ctx context.Context, block *definition.Anonymize) (*report.Plan, []*query.Input, error) {
	tables := map[string]catalog.Dataset{}
	for _, input := range p.Inputs {
		tables[input.Ref()] = input.Dataset
	}
	var lookups []*query.Input
	planned, err := report.New(ctx, p.Query, block, report.Options{
		Planner: p.Run.Planner,
		Tables:  tables,
		Result:  p.Result,
		Marks:   p.Directives.MarksOn(p.Result),
		Referenced: func(ctx context.Context, columnID string) (catalog.Dataset, bool, error) {
			input, err := p.referencedTable(ctx, columnID)
			if input == nil {
				return catalog.Dataset{}, false, err
			}
			lookups = append(lookups, input)
			return input.Dataset, true, p.Run.Planner.Declare(ctx, input.Name, input.Columns)
		},
	})
	if obstacle, isObstacle := errors.AsType[*split.Obstacle](err); isObstacle {
		p.reportFacts = &policy.Report{Obstacle: new(policy.Obstacle(*obstacle))}
		err = nil
	} else if planned != nil {
		p.reportFacts = &planned.Facts
	}
	return planned, lookups, err
}

// referencedTable returns the table that keeps the source of a referenced column, or nil.
func (p *Plan) referencedTable(ctx context.Context, columnID string) (*query.Input, error) {
	names := p.Run.Definition.TablesKeeping(columnID)
	candidates, err := p.Run.Reader.Inputs(ctx, names, p.attempt.pending())
	if err != nil {
		return nil, err
	}
	isReferenced := func(c catalog.Column) bool { return strings.EqualFold(c.Origin, columnID) && c.Referenced() }
	for _, input := range candidates {
		if input.Exists() && input.Memory.Source != "" && slices.ContainsFunc(input.Columns, isReferenced) {
			return input, nil
		}
	}
	return nil, nil
}

// addLookups makes inputs of the tables in which the report looks up subjects, so that the gate judges reading them.
func (p *Plan) addLookups(offered []*query.Input) {
	// A lookup needs all of a table's rows, and not just those that the statement's conditions can match.
	p.Statement.Conditions = maps.Clone(p.Statement.Conditions)
	for _, lookup := range offered {
		if !slices.Contains(p.Analysis.Inputs, lookup.Name) {
			continue
		}
		delete(p.Statement.Conditions, lookup.Name)
		if !slices.Contains(p.Statement.Spellings, lookup.Name) {
			p.Statement.Spellings = append(slices.Clip(p.Statement.Spellings), lookup.Name)
		}
		if !slices.ContainsFunc(p.Inputs, func(in *query.Input) bool { return in.Ref() == lookup.Name }) {
			p.Inputs = append(p.Inputs, lookup)
			p.lookups = append(p.lookups, lookup.Name)
		}
	}
}

// reportRelease is the anonymizer of a report in plain SQL. It works beneath the step's result: the query that it
// gives reads released cells, so its rows need no further change.
type reportRelease struct {
	staged *report.Staged
}

func (r *reportRelease) query(ctx context.Context, s *Staged, querier engine.Querier) (_ string, err error) {
	p := s.Plan
	if p.report == nil {
		return "", errors.New("the people in this report cannot be counted, so it is withheld")
	}
	if r.staged, err = p.report.Stage(ctx, querier, &s.contributions.Collector); err != nil {
		return "", err
	}
	return r.staged.ResultSQL, nil
}

func (r *reportRelease) apply(_ context.Context, s *Staged, _ engine.Querier, selectSQL string) (result, error) {
	s.notes = append(s.notes, r.staged.Notes()...)
	return result{selectSQL: selectSQL, ofCells: r.staged.Anonymity()}, nil
}

func (r *reportRelease) report(_ context.Context, s *Staged, _ engine.Querier) error {
	s.Table.Release = r.staged.Release(s.measured.Rows, s.Plan.EarlierRelease())
	return nil
}
