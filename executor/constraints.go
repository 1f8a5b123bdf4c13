package executor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// checkConstraints reads the staged table back, so that it holds for the rows as they are stored, old and new.
func (r *run) checkConstraints(ctx context.Context, s *staged) error {
	p, schema, own := s.plan, s.plan.settings.Schema, sqltext.Table(s.plan.To)
	var rules, queries []string
	add := func(rule, rows string) {
		rules, queries = append(rules, rule), append(queries, "(SELECT count(*) "+rows+")")
	}
	for i, check := range schema.Checks {
		add("fail the check "+check.Name, "FROM "+own+" WHERE "+p.checks[i])
	}
	for _, columns := range schema.Unique {
		key := nameList(columns)
		add(
			"repeat a value of "+strings.Join(columns, ", "),
			fmt.Sprintf("FROM (SELECT 1 FROM %s WHERE %s IS NOT NULL QUALIFY row_number() OVER (PARTITION BY %s) > 1)",
				own, strings.Join(key, " IS NOT NULL AND "), strings.Join(key, ", ")),
		)
	}
	for _, c := range schema.Columns {
		if c.NotNull {
			add("have no "+c.Name, "FROM "+own+" WHERE "+sqltext.Name(c.Name)+" IS NULL")
		}
		if c.Table != "" {
			add(
				fmt.Sprintf("have a %s that %s.%s lacks", c.Name, c.Table, c.Column),
				fmt.Sprintf("FROM %s child ANTI JOIN %s parent ON child.%s = parent.%s WHERE child.%[3]s IS NOT NULL",
					own, sqltext.Table(c.Table), sqltext.Name(c.Name), sqltext.Name(c.Column)),
			)
		}
	}
	if len(rules) == 0 {
		return nil
	}
	o := engine.Options{TempDir: os.TempDir()}
	if err := r.readReferenced(ctx, s); err != nil {
		return err
	}
	all := append(slices.Clone(s.referenced), s.table)
	located, err := r.engineInputs(ctx, all, statement{spellings: append(slices.Clone(p.referenced), p.To)})
	if o.Inputs, o.Protected = located, anyProtected(all); err != nil {
		return err
	}
	var session engine.Runner
	if p.onSpark && !slices.ContainsFunc(withBeneath(all), func(t *table) bool { return t.Sealed }) {
		session, err = r.openSpark(ctx, p, o, false)
	} else {
		session, err = engine.Open(ctx, o)
	}
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	counts, err := session.Ints(ctx, "SELECT "+strings.Join(queries, ", "))
	var broken []string
	for i, count := range counts {
		if count > 0 {
			broken = append(broken, fmt.Sprintf("%d of its rows would %s", count, rules[i]))
		}
	}
	if len(broken) > 0 {
		return fault.New(
			fault.Data,
			"%s is left as it was: %s; mend the data, or set such rows aside with an expectation",
			p.To,
			strings.Join(broken, "; "),
		)
	}
	return err
}

// readReferenced asks the gate too, since a foreign key tells what a table holds.
func (r *run) readReferenced(ctx context.Context, s *staged) (err error) {
	p := s.plan
	if s.referenced, err = r.readInputs(ctx, r.uncommitted, 0, p.referenced); err != nil || len(s.referenced) == 0 {
		return err
	}
	for _, t := range s.referenced {
		if !t.exists() {
			return r.noSuchTable(ctx, t.Name)
		}
		for _, c := range p.settings.Schema.Columns {
			if _, found := t.Column(c.Column); c.Table == t.Name && !found {
				return fault.Invalidf(
					"%s: %s has no column %q%s",
					p.settings.Schema.At,
					t.Name,
					c.Column,
					suggest.Hint(c.Column, t.ColumnNames()),
				)
			}
		}
	}
	return r.guard.Commit(
		ctx,
		policy.Input{
			Action:    "query",
			Principal: r.who,
			Object:    strings.Join(p.referenced, ", "),
			Inputs:    r.asInputs(s.referenced, nil),
		},
		catalog.Change{},
	)
}

func nameList(columns []string) []string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = sqltext.Name(name)
	}
	return quoted
}
