package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// mayRetype reports whether an append or a merge may give a column of its table another type.
//
// It may only where no value changes with the type: text that has had no value yet gets the type of its first values,
// text gets the type that a file's source declares, a number or a date widens, and a struct gains fields. The table's
// files are then written again, so that every reader finds one type in all of them. checkRetypedValues looks at the
// values.
func (p *Plan) mayRetype(have catalog.Column, to string) bool {
	switch {
	case to == "" || p.Sink != nil || p.OnSpark || p.WritesHeldRows || p.releases() || p.Previous.Anonymized:
		return false
	case have.Type == coltype.Text:
		return p.Previous.IsAllNull(have.Name) || p.Load != nil && p.Load.Typed[strings.ToLower(have.Name)]
	case p.MayWiden(have, to):
		return true
	case addsFields(have.Type, to) && !p.Evolves():
		return false
	}
	old, oldErr := coltype.Parse(have.Type)
	wanted, wantedErr := coltype.Parse(to)
	if oldErr != nil || wantedErr != nil {
		return false
	}
	var everyPath []string
	for path := range old.Paths() {
		everyPath = append(everyPath, path)
	}
	return old.Extend(wanted, everyPath).String() == to
}

// MayWiden reports whether a column of the table may get a type that holds more values. That takes `schema: evolve`,
// or the wider type under the table's `columns`.
func (p *Plan) MayWiden(have catalog.Column, to string) bool {
	isDeclared := slices.ContainsFunc(p.Settings.Schema.Columns, func(c definition.TableColumn) bool {
		return strings.EqualFold(c.Name, have.Name) && c.Type == to
	})
	if have.Type == to || !isDeclared && !p.mayEvolve() {
		return false
	}
	// Tombstones and pseudonyms are made from a value's text, so 7 must not become 7.0.
	if erasure.IsKey(have) || have.Has(catalog.Identifier) {
		return coltype.Widens(have.Type, to) && coltype.SpellsAlike(have.Type, to)
	}
	return coltype.Widens(have.Type, to) || coltype.MostlyWidens(have.Type, to)
}

// addsFields reports whether a struct within the later type has fields that it lacks in the earlier one.
func addsFields(earlier, later string) bool {
	old, oldErr := coltype.Parse(earlier)
	wanted, wantedErr := coltype.Parse(later)
	return oldErr == nil && wantedErr == nil && old.Extend(wanted, nil).String() != old.String()
}

// retype returns the type that a column has after the step. It keeps its type until there are rows to write.
func (p *Plan) retype(have catalog.Column, to string) string {
	if !p.HasRows {
		return have.Type
	}
	p.retyped = append(p.retyped, have)
	p.Notes = append(p.Notes,
		fmt.Sprintf("the column %q becomes %s, and the table's files are written again", have.Name, to))
	return to
}

// checkRetypedValues fails if a value that the table has would not survive its column's new type.
func (p *Plan) checkRetypedValues(ctx context.Context) error {
	if len(p.retyped) == 0 {
		return nil
	}
	parts, err := p.Run.Lake.Parts(ctx, p.Previous.Dataset)
	if err != nil {
		return err
	}
	for _, have := range p.retyped {
		now, _ := p.Output.Column(have.Name)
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
		for _, part := range parts {
			countSQL := fmt.Sprintf("SELECT count(%s) %s WHERE (%s) IS NOT TRUE", name, part.From(), fits)
			count, err := p.Run.Lake.Ints(ctx, part, engine.Options{}, countSQL)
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
