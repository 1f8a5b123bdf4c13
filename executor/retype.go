package executor

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// An append or a merge changes a column's type only where no value changes with it: text that has had no value yet
// gets the type of its first values, text gets the type that a file's source declares, and a struct gains fields.
// The table's files are then written again, so that every reader finds one type in all of them.

// hasNoValueIn reports whether the table's counts show that a column is NULL in every row.
func (t *table) hasNoValueIn(name string) bool {
	c, _ := t.Column(name)
	counts, counted := t.Counts[c.Name]
	return t.Rows == 0 || counted && counts.Nulls == t.Rows
}

// mayRetype reports whether the step may give a column of its table another type. checkRetyped looks at the values.
func (p *plan) mayRetype(have catalog.Column, to string) bool {
	switch {
	case to == "" || p.Sink != nil || p.onSpark || p.Held || p.releases() || p.previous.Anonymized:
		return false
	case have.Type == coltype.Text:
		return p.previous.hasNoValueIn(have.Name) || p.load != nil && p.load.typed[strings.ToLower(have.Name)]
	case addsFields(have.Type, to) && p.settings.Schema.Policy != definition.Evolve:
		return false
	}
	old, errOld := coltype.Parse(have.Type)
	wanted, errWanted := coltype.Parse(to)
	var anywhere []string
	for path := range old.Paths() {
		anywhere = append(anywhere, path)
	}
	return errOld == nil && errWanted == nil && old.Extend(wanted, anywhere).String() == to
}

// addsFields reports whether a struct within a type has fields that it lacks in an earlier one.
func addsFields(earlier, later string) bool {
	old, errOld := coltype.Parse(earlier)
	wanted, errWanted := coltype.Parse(later)
	return errOld == nil && errWanted == nil && old.Extend(wanted, nil).String() != old.String()
}

// retype returns the type that a column has after the step. That waits until there are rows to write.
func (p *plan) retype(have catalog.Column, to string) string {
	if !p.hasRows {
		return have.Type
	}
	p.retyped = append(p.retyped, have)
	p.notes = append(
		p.notes,
		fmt.Sprintf("the column %q becomes %s, and the table's files are written again", have.Name, to),
	)
	return to
}

// checkRetyped fails if a value that the table has would not survive its column's new type.
func (r *run) checkRetyped(ctx context.Context, p *plan) error {
	if len(p.retyped) == 0 {
		return nil
	}
	parts, err := r.parts(ctx, []catalog.Dataset{p.previous.Dataset})
	if err != nil {
		return err
	}
	for _, have := range p.retyped {
		now, _ := p.output.Column(have.Name)
		name := sqltext.Name(have.Name)
		fits := source.Fits(name, now.Type)
		if have.Type != coltype.Text {
			fits = fmt.Sprintf(
				"TRY_CAST(TRY_CAST(%s AS %s) AS %s) IS NOT DISTINCT FROM %[1]s",
				name,
				now.Type,
				have.Type,
			)
		}
		var misfits int64
		for _, in := range parts {
			query := fmt.Sprintf("SELECT count(%s) %s WHERE (%s) IS NOT TRUE", name, in.all(), fits)
			count, err := r.ints(ctx, in, engine.Options{}, query)
			if err != nil {
				return err
			}
			misfits += count[0]
		}
		if misfits > 0 {
			return fault.Invalidf(
				"the column %s is %s in %s, and %d of its values there would not stay the same as %s; "+
					"declare its type as string, or load the table anew with `mode: overwrite`",
				have.Name,
				have.Type,
				p.To,
				misfits,
				now.Type,
			)
		}
	}
	return nil
}
