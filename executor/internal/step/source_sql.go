package step

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/fault"
)

// SQL is the source of a step that selects its rows from the lake's tables.
type SQL struct{}

// Plan binds the step's statement, and reads its lineage from the bound plan.
func (SQL) Plan(ctx context.Context, p *Plan) error {
	if err := p.addStandIns(); err != nil {
		return p.Locate(err)
	}
	columns, analysis, err := p.Run.Reader.Analyse(ctx, p.Run.Planner, p.Statement, p.Inputs)
	if err != nil {
		return p.LocateInSQL(err)
	}
	p.Query = p.Statement.SQL
	p.Analysis = analysis
	p.Result = analysis.Label(p.To, columns, query.Relations(p.Inputs))
	return nil
}

// Open needs nothing besides the inputs.
func (SQL) Open(ctx context.Context, _ *Plan, o engine.Options) (*engine.Session, error) {
	return engine.Open(ctx, o)
}

// addStandIns makes each feedback input that is not written yet an empty table with its declared columns.
// That lets the first round of a cycle run.
func (p *Plan) addStandIns() error {
	for _, input := range p.Inputs {
		if input.Exists() || !slices.Contains(p.Feedback, input.Name) {
			continue
		}
		steps := p.Run.Definition.Steps()
		writer := slices.IndexFunc(steps, func(s *definition.Step) bool { return s.To == input.Name })
		if writer < 0 {
			continue
		}
		declared := p.Run.Definition.Tables[input.Name].Schema.Columns
		lacksType := func(c definition.TableColumn) bool { return c.Type == "" }
		if len(declared) == 0 || slices.ContainsFunc(declared, lacksType) {
			return fault.Invalidf(
				"%s is read before it is first written; declare its columns with their types under `tables`",
				input.Name,
			)
		}
		input.StandIn = true
		input.Kind = catalog.Table
		input.Zone, _, _ = strings.Cut(input.Name, ".")
		input.Area = steps[writer].Area
		for _, c := range declared {
			input.Columns = append(input.Columns, catalog.Column{
				Name:    c.Name,
				Type:    c.Type,
				Classes: []catalog.Class{catalog.Public},
				Origin:  catalog.ColumnID(input.Name, c.Name),
			})
		}
	}
	return nil
}
