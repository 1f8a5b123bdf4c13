package anonymize

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/lattice"
)

// search keeps the query's result in memory, and sets the searched columns to the levels with the least loss.
func (p *Plan) search(ctx context.Context, s *engine.Session, query string) error {
	declared := mapToStrings(p.columns, func(c *column) string { return c.name() + " " + c.Type })
	statements := []string{
		fmt.Sprintf("CREATE TEMP TABLE %s (%s)", exactTable, strings.Join(declared, ", ")),
		fmt.Sprintf("INSERT INTO %s FROM (\n%s\n)", exactTable, query),
	}
	for _, c := range p.withHierarchy() {
		statements = append(statements, c.loadHierarchy()...)
	}
	if err := execute(ctx, s, statements); err != nil {
		return err
	}
	problem, err := p.encodeRecords(ctx, s)
	if err != nil {
		return err
	}
	choices := make([][]string, len(problem.Columns))
	for i, c := range p.groups() {
		if c.technique.Auto {
			if choices[i], err = c.levels(ctx, s); err != nil {
				return err
			}
		}
		if problem.Columns[i].Levels, err = c.encodeLevels(ctx, s, choices[i]); err != nil {
			return err
		}
	}
	best, err := problem.Solve(ctx)
	p.infeasible = !best.Feasible
	if err != nil {
		return err
	}
	for i, c := range p.groups() {
		if !c.technique.Auto {
			continue
		}
		if err := c.setLevel(choices[i][best.Levels[i]]); err != nil {
			return err
		}
	}
	return nil
}

// maxWithheld returns how many rows may be withheld. It allows for floating-point rounding as the gate does.
func (p *Plan) maxWithheld(rows int64) int64 {
	if p.folds() {
		return rows
	}
	return int64(p.spec.MaxSuppression*float64(rows) + 1e-6)
}

// code numbers the values of an expression from 0, in their order, with NULL last.
func code(value string) string { return "dense_rank() OVER (ORDER BY " + value + ") - 1" }

func codeOrNone(value string) string {
	return fmt.Sprintf("CASE WHEN %s IS NULL THEN %d ELSE %s END", value, lattice.None, code(value))
}

// encodeRecords reads the search's records as integer codes: the subjects, the group columns before generalization, and
// the sensitive columns after it.
func (p *Plan) encodeRecords(ctx context.Context, s *engine.Session) (*lattice.Problem, error) {
	groups := p.groups()
	sensitive := p.sensitive()
	from := exactTable
	if p.spec.Aggregate != nil {
		sensitive = nil
	}
	values := []string{p.subject.name() + " AS subject", "count(*) AS own"}
	codes := []string{codeOrNone("subject"), "own"}
	for _, c := range groups {
		values, codes = append(values, c.name()), append(codes, code(c.name()))
	}
	for _, c := range sensitive {
		if c.hierarchy != nil {
			from += c.joinHierarchy()
		}
		secret := "secret_" + c.name()
		values = append(values, fmt.Sprintf("(%s)::%s AS %s", c.sql, c.workType, secret))
		codes = append(codes, codeOrNone(secret), "(hash(subject, "+secret+") >> 1)::BIGINT")
	}
	problem := &lattice.Problem{
		K:         p.spec.K,
		L:         p.spec.L,
		Columns:   make([]lattice.Column, len(groups)),
		Sensitive: make([]lattice.Sensitive, len(sensitive)),
	}
	var rows int64
	query := fmt.Sprintf(
		"SELECT %s FROM (SELECT %s FROM %s GROUP BY ALL) ORDER BY 1",
		strings.Join(codes, ", "),
		strings.Join(values, ", "),
		from,
	)
	err := s.EachInts(ctx, query, func(record []int64) {
		problem.Subjects = append(problem.Subjects, int32(record[0]))
		problem.Rows = append(problem.Rows, record[1])
		rows += record[1]
		for i := range problem.Columns {
			problem.Columns[i].Values = append(problem.Columns[i].Values, int32(record[2+i]))
		}
		for i, c := range problem.Sensitive {
			at := 2 + len(groups) + 2*i
			problem.Sensitive[i] = lattice.Sensitive{
				Values: append(c.Values, int32(record[at])),
				Draws:  append(c.Draws, record[at+1]),
			}
		}
	})
	problem.MaxWithheld = p.maxWithheld(rows)
	return problem, err
}

// encodeLevels returns how each choice of level generalizes the column's values. With no choices, it returns the
// column's own level.
func (c *column) encodeLevels(ctx context.Context, s *engine.Session, choices []string) ([]lattice.Level, error) {
	levels := make([]lattice.Level, max(len(choices), 1))
	for i := range levels {
		var statements []string
		if len(choices) > 0 {
			if err := c.setLevel(choices[i]); err != nil {
				return nil, err
			}
		}
		if i == 0 {
			statements = append(
				statements,
				fmt.Sprintf("CREATE OR REPLACE TEMP TABLE leaves AS SELECT DISTINCT %s FROM %s", c.name(), exactTable),
			)
		}
		from := "leaves"
		covered := fmt.Sprintf("count(%s) OVER (PARTITION BY %s)", c.name(), c.sql)
		all := fmt.Sprintf("count(%s) OVER ()", c.name())
		if c.hierarchy != nil {
			statements = append(statements, c.loadHierarchy()...)
			from += c.joinHierarchy() + " LEFT JOIN (" + c.coverage() + ") AS coverage ON coverage.label = " + c.sql
			covered = "coverage.covers"
			all = strconv.Itoa(len(c.hierarchy.lines))
		}
		if err := execute(ctx, s, statements); err != nil {
			return nil, err
		}
		level := &levels[i]
		query := fmt.Sprintf("SELECT %s, %s, %s FROM %s ORDER BY leaves.%s", code(c.sql), covered, all, from, c.name())
		err := s.EachInts(ctx, query, func(row []int64) {
			level.General = append(level.General, int32(row[0]))
			level.Cost = append(level.Cost, lattice.Cost(int(row[1]), int(row[2])))
		})
		if err != nil {
			return nil, err
		}
	}
	return levels, nil
}
