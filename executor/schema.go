package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// planSchema holds the step's rows to what their table declares.
func (r *run) planSchema(ctx context.Context, p *plan) error {
	schema := p.settings.Schema
	if err := cmp.Or(p.fitDeclared(), p.checkNamed(), p.checkPublished()); err != nil {
		return err
	}
	if p.isView() && len(schema.Unique)+len(schema.Checks)+len(schema.References()) > 0 {
		return fault.Invalidf(
			"%s is a view, whose rows nothing checks; declare the constraints on the tables beneath it",
			p.To,
		)
	}
	for _, check := range schema.Checks {
		sql, _, err := r.condition(ctx, check, p.output)
		if err != nil {
			return err
		}
		p.checks = append(p.checks, sql)
	}
	return nil
}

func (p *plan) fitDeclared() error {
	schema, declared := p.settings.Schema, p.settings.Schema.Columns
	if len(declared) == 0 && schema.Policy == definition.Enforce {
		for _, c := range p.previous.Columns {
			if now, _ := p.output.Column(c.Name); p.appends() && p.mayRetype(c, now.Type) {
				c.Type = now.Type
			}
			declared = append(declared, definition.TableColumn{Name: c.Name, Type: c.Type})
		}
	}
	extra := p.output.ColumnNames()
	for _, want := range declared {
		i := slices.IndexFunc(
			p.output.Columns,
			func(c catalog.Column) bool { return strings.EqualFold(c.Name, want.Name) },
		)
		if _, had := p.previous.Column(want.Name); i < 0 && had && p.appends() && schema.Policy == definition.Evolve {
			continue
		}
		if i < 0 {
			return fault.Invalidf(
				"the result lacks the column %s of %s%s; select it, or change the table's schema at %s",
				want.Name,
				p.To,
				suggest.Hint(want.Name, extra),
				schema.At,
			)
		}
		c := &p.output.Columns[i]
		if want.Type != "" && c.Type != want.Type && !coltype.Widens(c.Type, want.Type) {
			if addsFields(want.Type, c.Type) {
				return fault.Invalidf(
					"%s enforces its schema, and the column %s has new fields; set `schema: evolve` at %s",
					p.To,
					c.Name,
					schema.At,
				)
			}
			return fault.Invalidf(
				"the column %s is %s, and %s has it as %s; cast it, or change the table's schema at %s",
				c.Name,
				c.Type,
				p.To,
				want.Type,
				schema.At,
			)
		}
		c.Type, extra = cmp.Or(
			want.Type,
			c.Type,
		), slices.DeleteFunc(
			extra,
			func(name string) bool { return name == c.Name },
		)
	}
	if len(declared) > 0 && len(extra) > 0 && schema.Policy == definition.Enforce {
		return fault.Invalidf(
			"%s enforces its schema, which lacks %s; declare that, leave it out, or set `schema: evolve` at %s",
			p.To,
			strings.Join(extra, ", "),
			schema.At,
		)
	}
	return nil
}

// checkNamed finds the columns that keys and partitions name.
func (p *plan) checkNamed() error {
	named := slices.Concat(slices.Concat(p.settings.Schema.Unique...), p.Merge.Key)
	if p.Merge.OrderBy != "" {
		named = append(named, p.Merge.OrderBy)
	}
	for _, partition := range p.settings.PartitionBy {
		c, found := p.output.Column(partition.Column)
		if found &&
			(coltype.Nested(c.Type) || partition.Unit != "" && c.Type != "DATE" && !strings.HasPrefix(c.Type, "TIMESTAMP")) {
			return fault.Invalidf(
				"%s cannot be partitioned like this by %s, which is %s; choose a plain column, or a date's year, month, day or hour",
				p.To,
				c.Name,
				c.Type,
			)
		}
		named = append(named, partition.Column)
	}
	for _, name := range named {
		if _, found := p.output.Column(name); !found {
			return fault.Invalidf(
				"a key or partition of %s names %q, which the result lacks%s",
				p.To,
				name,
				suggest.Hint(name, p.output.ColumnNames()),
			)
		}
	}
	return nil
}

// fitAppend gives the output the table's order and types, and the labels of both old and new rows.
func (p *plan) fitAppend() error {
	const fix = "; write to another table, or replace this one with `mode: overwrite`"
	old := p.previous
	evolves := p.settings.Schema.Policy == definition.Evolve && !p.releases() && !old.Anonymized
	if old.Area != p.Area || old.Sealed != p.sealed {
		return fault.Invalidf("an append cannot move %s to another area or encryption"+fix, p.To)
	}
	if p.Mode == "merge" && old.Anonymized {
		return fault.Invalidf("%s was written through anonymize, and cannot be merged into"+fix, p.To)
	}
	var fitted []catalog.Column
	for _, have := range old.Columns {
		c, ok := p.output.Column(have.Name)
		switch {
		case !ok && evolves:
			c, c.Person = have, 0
		case !ok:
			return fault.Invalidf(
				"the rows to append lack the column %s of %s; set `schema: evolve` for the table, or"+fix[1:],
				have.Name,
				p.To,
			)
		case c.Type == have.Type || coltype.Widens(c.Type, have.Type):
		case p.mayRetype(have, c.Type):
			have.Type = p.retype(have, c.Type)
		case !evolves && addsFields(have.Type, c.Type):
			return fault.Invalidf("the rows to append have fields in the column %s that %s lacks; "+
				"set `schema: evolve` for the table, or"+fix[1:], c.Name, p.To)
		default:
			return fault.Invalidf(
				"the column %s is %s in %s, and %s in the rows to append; cast it to the table's type, or declare that"+fix,
				c.Name,
				have.Type,
				p.To,
				c.Type,
			)
		}
		c.Name, c.Type = have.Name, have.Type
		fitted = append(fitted, c)
	}
	added := slices.DeleteFunc(
		slices.Clone(p.output.Columns),
		func(c catalog.Column) bool { _, ok := old.Column(c.Name); return ok },
	)
	names := strings.Join(catalog.Relation{Columns: added}.ColumnNames(), ", ")
	declared := len(p.settings.Schema.Columns) > 0 && !old.Anonymized
	switch {
	case len(added) == 0:
	case !evolves && !declared:
		return fault.Invalidf(
			"the rows to append have columns that %s lacks: %s; set `schema: evolve` for the table, or"+fix[1:],
			p.To,
			names,
		)
	case p.hasRows:
		fitted, p.notes = append(fitted, added...), append(p.notes, "the table gains "+names)
	}
	p.output.Columns = fitted
	p.output = lineage.Merge(old.Relation, p.output)
	// With no rows there may still be stricter labels to record. Nothing is released without being measured, though.
	p.unchanged = !p.hasRows && (p.releases() || labelDigest(p.output) == labelDigest(old.Relation))
	return nil
}

// inTableOrder selects the table's columns from the step's rows, with NULL for those that they lack.
func (p *plan) inTableOrder(query string) string {
	columns := make([]string, len(p.output.Columns))
	for i, c := range p.output.Columns {
		value := sqltext.Name(c.Name)
		if _, written := p.written.Column(c.Name); !written {
			value = "NULL"
		}
		columns[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", value, c.Type, sqltext.Name(c.Name))
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (\n" + query + "\n)"
}
