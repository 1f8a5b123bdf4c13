package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

const (
	// reasonColumn names the expectations that a quarantined row has failed.
	reasonColumn = "_reason"
	// ownRows is what the planner calls a step's result while a condition on it is analysed.
	ownRows = "sluice_own.result"
)

// removesRows reports whether the rows that fail an expectation are kept out of the table.
func removesRows(e definition.Expectation) bool {
	return e.Action == "drop" || e.Action == "quarantine"
}

// bindCheck returns SQL for whether a row of a relation fails a check, and the analysis of filtering by that.
func (p *Plan) bindCheck(
	ctx context.Context, e definition.Expectation, over catalog.Relation,
) (fails string, analysis lineage.Analysis, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the check %q: %w", e.Name, err)
		}
	}()
	fails = "NOT coalesce(CAST((\n" + e.Check + "\n) AS BOOLEAN), true)"
	// The check is parsed in two places at once, so that stray brackets cannot make it anything but one expression.
	statement, err := query.Parse(ctx, p.Run.Planner, "SELECT "+fails+" FROM "+ownRows+" WHERE "+fails)
	if err != nil {
		return "", analysis, err
	}
	if !slices.Equal(statement.Tables, []string{ownRows}) {
		return "", analysis, fault.Invalidf(
			"it reads another table; join that in the step's sql, or declare a foreign key")
	}
	input := &query.Input{Alias: ownRows}
	input.Dataset = catalog.Dataset{Relation: over, Version: 1}
	_, analysis, err = p.Run.Reader.Analyse(ctx, p.Run.Planner, statement, []*query.Input{input})
	return fails, analysis, err
}

// planExpectations binds the step's expectations. One that removes rows is a filter, and influences the table like any
// other filter. For a quarantine, it adds the column that says why each row is there.
func (p *Plan) planExpectations(ctx context.Context) error {
	own := map[string]catalog.Relation{ownRows: p.Result}
	// The reason is made of the columns that the checks read. Its labels follow from those as columns of the result,
	// and its lineage from the inputs' columns behind them.
	var reasonFromResult, reasonFromInputs lineage.Output
	for _, e := range p.Expectations {
		fails, analysis, err := p.bindCheck(ctx, e, p.Result)
		if err != nil {
			return err
		}
		isTimed, err := p.readsClock(ctx, "SELECT "+fails)
		if err != nil {
			return err
		}
		if isTimed {
			p.timedExpectations = append(p.timedExpectations, len(p.failsExpectation))
		}
		p.failsExpectation = append(p.failsExpectation, fails)
		if !removesRows(e) {
			continue
		}
		influences := analysis.Label(p.To, make([]catalog.Column, 1), own).Influences
		p.Result = lineage.Tighten(p.Result, catalog.Relation{Name: p.To, Influences: influences})
		for _, use := range analysis.Uses {
			i := slices.Index(p.Result.ColumnNames(), use.Column)
			if i < 0 {
				continue
			}
			inputColumns := p.Analysis.Outputs[i].Direct
			for _, ref := range inputColumns {
				p.Analysis.Uses = append(p.Analysis.Uses, lineage.Use{Ref: ref, Kind: use.Kind})
			}
			reasonFromInputs.Direct = append(reasonFromInputs.Direct, inputColumns...)
			reasonFromResult.Direct = append(reasonFromResult.Direct, use.Ref)
			reasonFromResult.Person = combinePersons(reasonFromResult.Person, p.Result.Columns[i].Person)
		}
	}
	if !p.Quarantine {
		return nil
	}
	if _, taken := p.Result.Column(reasonColumn); taken {
		return fault.Invalidf("a quarantine adds the column %s, which the result has; rename it", reasonColumn)
	}
	column := []catalog.Column{{Name: reasonColumn, Type: "VARCHAR"}}
	labelled := lineage.Analysis{Outputs: []lineage.Output{reasonFromResult}}.Label(p.To, column, own)
	reasonFromInputs.Person = reasonFromResult.Person
	p.Result.Columns = append(p.Result.Columns, labelled.Columns...)
	p.Analysis.Outputs = append(p.Analysis.Outputs, reasonFromInputs)
	return nil
}

// unvettedResult returns the step's result as it is before the expectations, when a quarantine has no reasons yet.
func (p *Plan) unvettedResult() catalog.Relation {
	result := p.Result
	if p.Quarantine {
		isReason := func(c catalog.Column) bool { return c.Name == reasonColumn }
		result.Columns = slices.DeleteFunc(slices.Clone(result.Columns), isReason)
	}
	return result
}

// combinePersons says whose a value is that is made of two others. The person 0 is nobody.
func combinePersons(a, b int) int {
	if a == 0 || b == 0 || a == b {
		return cmp.Or(a, b)
	}
	return catalog.Several
}

// applyExpectations counts the rows that fail each expectation, and returns the SELECT of the rows to write.
// For a quarantine, those are the rows that have failed.
func (s *Staged) applyExpectations(ctx context.Context, querier engine.Querier, selectSQL string) (string, error) {
	p := s.Plan
	if len(p.Expectations) == 0 {
		return selectSQL, nil
	}
	counts, isRemoved, reasons := "count(*)", "false", "NULL"
	for i, e := range p.Expectations {
		fails := p.failsExpectation[i]
		counts += ", count(*) FILTER (" + fails + ")"
		if removesRows(e) {
			isRemoved += " OR " + fails
		}
		if e.Action == "quarantine" {
			reasons += fmt.Sprintf(", CASE WHEN %s THEN %s END", fails, sqltext.String(e.Name))
		}
	}
	// A query may give other rows each time, so they are kept. Files are read again, since they may not fit in memory.
	kind := "TABLE"
	if p.Load != nil {
		kind = "VIEW"
	}
	if err := querier.Exec(ctx, "CREATE TEMP "+kind+" vetted AS "+from(selectSQL)); err != nil {
		return "", err
	}
	counted, err := querier.Ints(ctx, "SELECT "+counts+" FROM vetted")
	if err != nil {
		return "", err
	}
	s.rowsRead = counted[0]
	if p.Quarantine {
		const failedRows = "FROM (SELECT *, concat_ws(', ', %s) AS %s FROM vetted) WHERE %[2]s <> ''"
		return fmt.Sprintf(failedRows, reasons, reasonColumn), nil
	}
	if s.Table.Expectations, err = p.judgeExpectations(p.Expectations, s.rowsRead, counted[1:]); err != nil {
		return "", err
	}
	return "FROM vetted WHERE NOT (" + isRemoved + ")", nil
}

// judgeExpectations says how many of some rows have failed each expectation, and fails if one with `action: fail` is
// broken. It returns the counts then too.
func (p *Plan) judgeExpectations(
	expectations []definition.Expectation, rows int64, failed []int64,
) ([]catalog.Checked, error) {
	var all []catalog.Checked
	var broken []string
	fix := "mend the data, or give the expectation `action: quarantine` to see the rows"
	for i, e := range expectations {
		all = append(all, catalog.Checked{Name: e.Name, Action: e.Action, Rows: rows, Failed: failed[i]})
		if e.Action == "fail" && failed[i] > 0 {
			broken = append(broken, fmt.Sprintf("%s: %d of %d rows fail", e.Name, failed[i], rows))
			if p.isTimed(e) {
				fix = "load newer data; if old rows are fine as long as new ones come, use `freshness` under `tables`"
			}
		}
	}
	if len(broken) == 0 {
		return all, nil
	}
	return all, fault.New(fault.Data, "%s; %s", strings.Join(broken, "; "), fix)
}
