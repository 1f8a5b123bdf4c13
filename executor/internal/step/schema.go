package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake/delta"
	"github.com/sluice-data/sluice/executor/internal/personal/mask"
	"github.com/sluice-data/sluice/internal/byname"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
)

// planSchema holds the step's rows to what the definition declares for their table.
func (p *Plan) planSchema(ctx context.Context) error {
	if err := p.fitToDeclaredColumns(); err != nil {
		return err
	}
	p.written = p.Output
	if err := p.checkKeysAndPartitions(); err != nil {
		return err
	}
	p.addAbsentColumns()
	if err := p.checkPublishable(); err != nil {
		return err
	}
	schema := p.Settings.Schema
	if p.isView() && len(schema.Unique)+len(schema.Checks)+len(schema.References()) > 0 {
		return fault.Invalidf(
			"%s is a view, whose rows nothing checks; declare the constraints on the tables beneath it", p.To)
	}
	for _, check := range schema.Checks {
		fails, _, err := p.bindCheck(ctx, check, p.Output)
		if err != nil {
			return err
		}
		p.failsCheck = append(p.failsCheck, fails)
	}
	return nil
}

// checkAccessList holds the table's row filters and masks to the columns that it is going to have.
func (p *Plan) checkAccessList(ctx context.Context) error {
	return mask.Check(ctx, p.Run.Lake.Dir, p.Settings.Access, p.Output)
}

// declaredColumns returns the columns that the table must have. An enforced schema without any is that of the table.
func (p *Plan) declaredColumns() []definition.TableColumn {
	schema := p.Settings.Schema
	if len(schema.Columns) > 0 || schema.Policy != definition.Enforce {
		return schema.Columns
	}
	var declared []definition.TableColumn
	for _, c := range p.Previous.Columns {
		now, _ := p.Output.Column(c.Name)
		if p.KeepsExistingRows() && p.mayRetype(c, now.Type) {
			c.Type = now.Type
		}
		declared = append(declared, definition.TableColumn{Name: c.Name, Type: c.Type})
	}
	return declared
}

// fitToDeclaredColumns checks that the output has the declared columns, and gives them their declared types.
func (p *Plan) fitToDeclaredColumns() error {
	schema := p.Settings.Schema
	declared := p.declaredColumns()
	undeclared := slices.DeleteFunc(p.Output.ColumnNames(), p.isValidityColumn)
	for _, want := range declared {
		i := slices.IndexFunc(
			p.Output.Columns,
			func(c catalog.Column) bool { return strings.EqualFold(c.Name, want.Name) },
		)
		if i < 0 {
			_, inTable := p.Previous.Column(want.Name)
			if inTable && p.KeepsExistingRows() && schema.Policy == definition.Evolve || p.mayBeAbsent(want) {
				continue
			}
			return fault.Invalidf(
				"the result lacks the column %s of %s%s; select it, or change the table's schema at %s",
				want.Name,
				p.To,
				suggest.Hint(want.Name, undeclared),
				schema.At,
			)
		}
		c := &p.Output.Columns[i]
		if err := p.checkDeclaredType(*c, want.Type); err != nil {
			return err
		}
		c.Type = cmp.Or(want.Type, c.Type)
		undeclared = slices.DeleteFunc(undeclared, func(name string) bool { return name == c.Name })
	}
	if len(declared) > 0 && len(undeclared) > 0 && schema.Policy == definition.Enforce {
		return fault.Invalidf(
			"%s enforces its schema, which lacks %s; declare that, leave it out, or set `schema: evolve` at %s",
			p.To, strings.Join(undeclared, ", "), schema.At)
	}
	return nil
}

// mayBeAbsent reports whether the table gets a declared column even if the rows lack it. That way, SQL that reads
// a column which the source has lost also works on a new lake, and in a check without one.
func (p *Plan) mayBeAbsent(c definition.TableColumn) bool {
	return c.Type != "" && p.IsAdditive() && p.mayEvolve()
}

// addAbsentColumns adds the declared columns that neither the rows nor the table have. They are NULL.
func (p *Plan) addAbsentColumns() {
	for _, c := range p.Settings.Schema.Columns {
		_, isWritten := p.Output.Column(c.Name)
		_, inTable := p.Previous.Column(c.Name)
		if isWritten || inTable && p.KeepsExistingRows() || !p.mayBeAbsent(c) {
			continue
		}
		p.Output.Columns = append(slices.Clip(p.Output.Columns), catalog.Column{
			Name:    c.Name,
			Type:    c.Type,
			Classes: []catalog.Class{catalog.Public},
			Origin:  catalog.ColumnID(p.To, c.Name),
		})
		p.Notes = append(p.Notes, fmt.Sprintf("the rows lack the declared column %q, so it is NULL%s",
			c.Name, suggest.Hint(c.Name, p.written.ColumnNames())))
	}
}

func (p *Plan) checkDeclaredType(c catalog.Column, declared string) error {
	at := p.Settings.Schema.At
	switch {
	case declared == "" || c.Type == declared || coltype.Widens(c.Type, declared):
		return nil
	case addsFields(declared, c.Type):
		return fault.Invalidf(
			"%s enforces its schema, and the column %s has new fields; set `schema: evolve` at %s", p.To, c.Name, at)
	default:
		return fault.Invalidf("the column %s is %s, and %s has it as %s; cast it, or change the table's schema at %s",
			c.Name, c.Type, p.To, declared, at)
	}
}

// checkKeysAndPartitions checks that the output has the columns which the table's keys and partitions name.
func (p *Plan) checkKeysAndPartitions() error {
	named := slices.Concat(p.Settings.Schema.Unique...)
	named = append(named, p.Merge.Key...)
	if p.Merge.OrderBy != "" {
		named = append(named, p.Merge.OrderBy)
	}
	for _, partition := range p.Settings.PartitionBy {
		c, found := p.Output.Column(partition.Column)
		isTime := c.Type == "DATE" || strings.HasPrefix(c.Type, "TIMESTAMP")
		if found && (coltype.Nested(c.Type) || partition.Unit != "" && !isTime) {
			return fault.Invalidf("%s cannot be partitioned like this by %s, which is %s; "+
				"choose a plain column, or a date's year, month, day or hour", p.To, c.Name, c.Type)
		}
		named = append(named, partition.Column)
	}
	for _, name := range named {
		if _, found := p.Output.Column(name); !found {
			return fault.Invalidf("a key or partition of %s names %q, which the result lacks%s",
				p.To, name, suggest.Hint(name, p.Output.ColumnNames()))
		}
	}
	return nil
}

// checkPublishable refuses a step whose table could not have the Delta log that is declared for it.
func (p *Plan) checkPublishable() error {
	switch {
	case !p.Settings.Delta:
		return nil
	case p.Area != catalog.Open:
		return fault.Invalidf("%s is protected, and a Delta reader would pass no gate; "+
			"remove `publish: delta`, or publish a release of it", p.To)
	case p.isView():
		return fault.Invalidf(
			"%s is a view, and has no files to publish; remove `publish: delta`, or make it a table", p.To)
	}
	_, err := delta.Schema(p.Output.Columns)
	return err
}

// inTableOrder selects the table's columns from the step's rows, with NULL for the ones that those lack.
func (p *Plan) inTableOrder(selectSQL string) string {
	columns := make([]string, len(p.Output.Columns))
	written := byname.Index(p.written)
	for i, c := range p.Output.Columns {
		value := sqltext.Name(c.Name)
		if _, isWritten := written.Column(c.Name); !isWritten {
			value = "NULL"
		}
		columns[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", value, c.Type, sqltext.Name(c.Name))
	}
	return "SELECT " + strings.Join(columns, ", ") + " " + from(selectSQL)
}
