package report

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/personal/noise"
	"github.com/sluice-data/sluice/executor/internal/personal/private"
	"github.com/sluice-data/sluice/executor/internal/personal/sensitivity"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// This file plans a report whose block has `epsilon`.

// planPrivate works out each aggregate's noise. If one person's effect on the cells has no bound, it says so in the
// facts for the gate, and leaves the plan without mechanisms.
func (p *Plan) planPrivate(ctx context.Context, planner *engine.Planner, tables map[string]catalog.Dataset) error {
	if err := p.checkBoundsAreOfMeasures(); err != nil {
		return err
	}
	var mechanisms []*private.Mechanism
	for i := range p.statement.Aggregates {
		if p.kindOf(i) == "" {
			return nil // the gate denies rows that have no subject
		}
		roles, err := p.checkRows(ctx, planner, tables, i)
		if unbounded, isUnbounded := errors.AsType[*sensitivity.Unbounded](err); isUnbounded {
			reason := "one person can change other people's rows, since " + unbounded.Reason
			p.Facts.Unbounded = append(p.Facts.Unbounded, policy.Unbounded{Reason: reason, Fix: unbounded.Fix})
			continue
		}
		if err != nil {
			return err
		}
		mechanism, err := private.New(p.privateAggregate(i, roles), p.limitsOf(i))
		if errors.Is(err, noise.ErrTooWide) {
			return fault.Invalidf("%w; raise `epsilon`, lower `max_groups`, or release fewer measures", err)
		}
		if err != nil {
			return err
		}
		mechanisms = append(mechanisms, mechanism)
	}
	if len(p.Facts.Unbounded) == 0 {
		p.mechanisms = mechanisms
	}
	return nil
}

// kindOf returns the kind of person whom an aggregate counts.
func (p *Plan) kindOf(aggregate int) string { return p.Facts.Aggregates[aggregate].Subject.Subject }

// checkRows checks that each row beneath an aggregate is one person's alone. It returns what each of the rows'
// columns is to that person.
func (p *Plan) checkRows(
	ctx context.Context, planner *engine.Planner, tables map[string]catalog.Dataset, aggregate int,
) (map[string]sensitivity.Role, error) {
	plan, _, err := planner.Bind(ctx, p.statement.Aggregates[aggregate].RowsSQL)
	if err != nil {
		return nil, err
	}
	outline := p.Aggregates[aggregate]
	subject := slices.Index(outline.RowColumns, split.SubjectColumn)
	inOrder, err := sensitivity.Check(sensitivity.Query{
		Plan:    plan,
		Tables:  tables,
		Kind:    p.kindOf(aggregate),
		Subject: subject,
		IsSubject: func(table, column string) bool {
			return slices.Contains(outline.Rows.Outputs[subject].Copies, lineage.Ref{Table: table, Column: column})
		},
	})
	if err != nil {
		return nil, err
	}
	roles := map[string]sensitivity.Role{}
	for i, role := range inOrder {
		roles[outline.RowColumns[i]] = role
	}
	return roles, checkRowNumbers(outline.Rows, inOrder, tables)
}

// checkRowNumbers refuses to compute with the numbers that `one_row_per_person` gives. One more line in the file
// changes those of everyone after it.
func checkRowNumbers(rows lineage.Analysis, roles []sensitivity.Role, tables map[string]catalog.Dataset) error {
	var read []lineage.Ref
	for i, output := range rows.Outputs {
		if roles[i] == sensitivity.Value {
			read = append(read, output.Direct...)
		}
	}
	for _, use := range rows.Uses {
		if use.Kind == "filter" {
			read = append(read, use.Ref)
		}
	}
	for _, ref := range read {
		if column, _ := tables[ref.Table].Column(ref.Column); erasure.IsRowNumber(column) {
			return &sensitivity.Unbounded{
				Reason: fmt.Sprintf("it computes with %s, which is a row's position in its source", ref.Column),
				Fix:    "use that column only to join, to group and to count people",
			}
		}
	}
	return nil
}

func (p *Plan) privateAggregate(aggregate int, roles map[string]sensitivity.Role) private.Aggregate {
	a := p.statement.Aggregates[aggregate]
	planned := private.Aggregate{
		RowsSQL:         a.RowsSQL,
		Subject:         split.SubjectColumn,
		Keys:            a.Columns[:len(a.Keys)],
		Sets:            a.Sets,
		Table:           a.Table,
		SetColumn:       split.SetColumn,
		RemainderColumn: split.RemainderColumn,
	}
	for i, m := range a.Measures {
		measure, unbounded := p.privateMeasure(m, a.Columns[len(a.Keys)+i], roles)
		if unbounded != nil {
			p.Facts.Unbounded = append(p.Facts.Unbounded, *unbounded)
			continue
		}
		planned.Measures = append(planned.Measures, measure)
		if _, isBounded := p.boundOf(m); !isBounded && !countsPeople(m, roles) {
			p.noteDefaultBounds(m, p.kindOf(aggregate))
		}
	}
	return planned
}

// limitsOf shares epsilon equally among the grouping sets that count one kind of person, and delta among those of them
// that have keys.
func (p *Plan) limitsOf(aggregate int) private.Limits {
	privacy := p.block.Privacy
	sets, setsWithKeys := p.countSets(p.kindOf(aggregate))
	return private.Limits{
		Epsilon:   new(big.Rat).Quo(private.Decimal(privacy.Epsilon), big.NewRat(sets, 1)),
		Delta:     privacy.Delta / float64(max(setsWithKeys, 1)),
		MaxGroups: privacy.MaxGroups,
		MinPeople: privacy.MinPeople,
	}
}

func (p *Plan) countSets(kind string) (all, withKeys int64) {
	for i, a := range p.statement.Aggregates {
		if p.kindOf(i) != kind {
			continue
		}
		for _, set := range a.Sets {
			all++
			if len(set) > 0 {
				withKeys++
			}
		}
	}
	return all, withKeys
}

// checkBoundsAreOfMeasures refuses bounds that would have no effect.
func (p *Plan) checkBoundsAreOfMeasures() error {
	var measures []split.Measure
	var names []string
	for _, a := range p.statement.Aggregates {
		for _, m := range a.Measures {
			measures = append(measures, m)
			names = append(names, yamlKey(privateName(m)))
		}
	}
	known := "it has none"
	if len(names) > 0 {
		known = "its measures are " + strings.Join(slices.Compact(names), ", ")
	}
	for _, bound := range p.block.Privacy.Bounds {
		if !slices.ContainsFunc(measures, func(m split.Measure) bool { return isCalled(m, bound.Measure) }) {
			return fault.Invalidf("`bounds` names %s, and must name a count, a sum or a mean of this report, "+
				"before anything is computed from it; %s", bound.Measure, known)
		}
	}
	return nil
}

// Costs returns what new noise for the report takes from the budget of each kind of person.
func (p *Plan) Costs() []policy.Spending {
	var costs []policy.Spending
	for i := range p.mechanisms {
		cost := policy.Spending{Subject: p.kindOf(i), Epsilon: p.block.Privacy.Epsilon}
		if _, setsWithKeys := p.countSets(cost.Subject); setsWithKeys > 0 {
			cost.Delta = p.block.Privacy.Delta
		}
		if !slices.Contains(costs, cost) {
			costs = append(costs, cost)
		}
	}
	return costs
}

// Mechanisms returns how each aggregate of a private report gets its noise. It returns none for a report that the gate
// is going to deny.
func (p *Plan) Mechanisms() []*private.Mechanism { return p.mechanisms }

// ResultSQL selects the report's rows from the staged cells.
func (p *Plan) ResultSQL() string { return p.statement.ResultSQL }

// PrivateRelease returns the report on a private table of so many rows, from the cells of each aggregate.
func (p *Plan) PrivateRelease(rows int64, noisy []private.Cells) *catalog.Release {
	privacy := p.block.Privacy
	release := &catalog.Release{
		GroupColumns: p.keyNames(),
		L:            map[string]int64{},
		Rows:         rows,
		Techniques:   []catalog.Technique{},
		ColumnLoss:   map[string]float64{},
		Risk:         catalog.Risk{Columns: p.keyNames()},
		Privacy:      &catalog.Privacy{Epsilon: privacy.Epsilon, MaxGroups: privacy.MaxGroups},
	}
	for _, cost := range p.Costs() {
		release.Privacy.Delta = max(release.Privacy.Delta, cost.Delta)
	}
	for i, cells := range noisy {
		released := catalog.ReleasedCells{Subject: p.kindOf(i), Keys: p.Aggregates[i].keyNames()}
		for set, figures := range cells.Sets {
			released.Cells += figures.Cells
			release.Privacy.Groupings = append(release.Privacy.Groupings, p.describeGrouping(i, set, figures))
		}
		release.Groups += released.Cells
		release.Aggregates = append(release.Aggregates, released)
	}
	return release
}

func (p *Plan) describeGrouping(aggregate, set int, figures private.Figures) catalog.NoisyGrouping {
	a := p.statement.Aggregates[aggregate]
	grouping := catalog.NoisyGrouping{
		Subject:   p.kindOf(aggregate),
		Keys:      []string{},
		Cells:     figures.Cells,
		Threshold: figures.Threshold,
		Measures:  []catalog.NoisyMeasure{},
	}
	for _, key := range a.Sets[set] {
		grouping.Keys = append(grouping.Keys, a.Keys[key].Name)
	}
	for i, m := range p.mechanisms[aggregate].Measures {
		grouping.Measures = append(grouping.Measures, catalog.NoisyMeasure{
			Name:        privateName(a.Measures[i]),
			Function:    string(m.Function),
			Low:         m.Low,
			High:        m.High,
			Margin:      figures.Margins[i],
			LeastMargin: figures.LeastMargins[i],
		})
	}
	return grouping
}

// PrivateNotes says where a private report differs from plain SQL by more than its noise. They rest on no data.
func (p *Plan) PrivateNotes() []string { return p.privateNotes }

func (p *Plan) noteDefaultBounds(count split.Measure, kind string) {
	note := fmt.Sprintf(
		"%s counts each %s at most once in a cell; to count up to 10 rows of each, add `bounds: {%s: [0, 10]}`",
		privateName(count), kind, yamlKey(privateName(count)))
	if !slices.Contains(p.privateNotes, note) {
		p.privateNotes = append(p.privateNotes, note)
	}
}
