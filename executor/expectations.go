package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

const (
	// reasonColumn names the expectations that a quarantined row failed.
	reasonColumn = "_reason"
	// ownRows is what the planner calls a result while a condition on it is analysed.
	ownRows = "sluice_own.result"
)

func setsAside(e definition.Expectation) bool { return e.Action == "drop" || e.Action == "quarantine" }

// condition returns SQL for whether a row fails a check, and the analysis of selecting that.
func (r *run) condition(
	ctx context.Context,
	e definition.Expectation,
	over catalog.Relation,
) (string, lineage.Analysis, error) {
	sql := "NOT coalesce(CAST((\n" + e.Check + "\n) AS BOOLEAN), true)"
	// Twice, and in two places, so that stray brackets cannot make it anything but one expression.
	s, err := parse(ctx, r.planner, "SELECT "+sql+" FROM "+ownRows+" WHERE "+sql)
	var analysis lineage.Analysis
	if err == nil && !slices.Equal(s.Tables, []string{ownRows}) {
		err = fault.Invalidf("it reads another table; join that in the step's sql, or declare a foreign key")
	}
	if err == nil {
		_, analysis, err = r.analyse(
			ctx,
			r.planner,
			s,
			[]*table{{Dataset: catalog.Dataset{Relation: over, Version: 1}, alias: ownRows}},
		)
	}
	if err != nil {
		return "", analysis, fmt.Errorf("the check %q: %w", e.Name, err)
	}
	return sql, analysis, nil
}

// planExpectations checks the conditions. One that sets rows aside is a filter, and influences the table as any other.
func (r *run) planExpectations(ctx context.Context, p *plan) error {
	own, telling := map[string]catalog.Relation{ownRows: p.result}, lineage.Output{}
	reason := lineage.Output{}
	for _, e := range p.Expectations {
		sql, analysis, err := r.condition(ctx, e, p.result)
		if err != nil {
			return err
		}
		if p.conditions = append(p.conditions, sql); !setsAside(e) {
			continue
		}
		p.result = lineage.Tighten(
			p.result,
			catalog.Relation{Name: p.To, Influences: analysis.Label(p.To, make([]catalog.Column, 1), own).Influences},
		)
		for _, use := range analysis.Uses {
			if i := slices.Index(p.result.ColumnNames(), use.Column); i >= 0 {
				for _, ref := range p.analysis.Outputs[i].Direct {
					p.analysis.Uses = append(p.analysis.Uses, lineage.Use{Ref: ref, Kind: use.Kind})
				}
				reason.Direct, telling.Direct = append(
					reason.Direct,
					p.analysis.Outputs[i].Direct...), append(
					telling.Direct,
					use.Ref,
				)
				if person := p.result.Columns[i].Person; telling.Person == 0 {
					telling.Person = person
				} else if person != 0 && person != telling.Person {
					telling.Person = catalog.Several
				}
			}
		}
	}
	if !p.Quarantine {
		return nil
	}
	if _, taken := p.result.Column(reasonColumn); taken {
		return fault.Invalidf("a quarantine adds the column %s, which the result has; rename it", reasonColumn)
	}
	labelled := lineage.Analysis{
		Outputs: []lineage.Output{telling},
	}.Label(
		p.To,
		[]catalog.Column{{Name: reasonColumn, Type: "VARCHAR"}},
		own,
	)
	reason.Person = telling.Person
	p.result.Columns, p.analysis.Outputs = append(
		p.result.Columns,
		labelled.Columns...), append(
		p.analysis.Outputs,
		reason,
	)
	return nil
}

// vet counts the rows that fail each expectation, and leaves the plan with the query for those that it writes.
func (s *staged) vet(ctx context.Context, session engine.Runner) error {
	p := s.plan
	if len(p.Expectations) == 0 {
		return nil
	}
	// A query may give other rows each time, so they are kept. Files are read again, since they may not fit in memory.
	kind, counts, aside, reasons := "TABLE", "count(*)", "false", "NULL"
	if p.load != nil {
		kind = "VIEW"
	}
	for i, e := range p.Expectations {
		if counts += ", count(*) FILTER (" + p.conditions[i] + ")"; setsAside(e) {
			aside += " OR " + p.conditions[i]
		}
		if e.Action == "quarantine" {
			reasons += fmt.Sprintf(", CASE WHEN %s THEN %s END", p.conditions[i], sqltext.String(e.Name))
		}
	}
	if err := session.Exec(ctx, "CREATE TEMP "+kind+" vetted AS FROM (\n"+p.query+"\n)"); err != nil {
		return err
	}
	failed, err := session.Ints(ctx, "SELECT "+counts+" FROM vetted")
	if err != nil {
		return err
	}
	if s.read, p.query = failed[0], "FROM vetted WHERE NOT ("+aside+")"; p.Quarantine {
		p.query = fmt.Sprintf(
			"FROM (SELECT *, concat_ws(', ', %s) AS %s FROM vetted) WHERE %[2]s <> ''",
			reasons,
			reasonColumn,
		)
		return nil
	}
	var broken []string
	for i, e := range p.Expectations {
		s.table.Expectations = append(
			s.table.Expectations,
			catalog.Checked{Name: e.Name, Action: e.Action, Rows: failed[0], Failed: failed[1+i]},
		)
		if e.Action == "fail" && failed[1+i] > 0 {
			broken = append(broken, fmt.Sprintf("%s: %d of %d rows fail", e.Name, failed[1+i], failed[0]))
		}
	}
	if len(broken) > 0 {
		return fault.New(
			fault.Data,
			"%s; mend the data, or give the expectation `action: quarantine` to see the rows",
			strings.Join(broken, "; "),
		)
	}
	return nil
}
