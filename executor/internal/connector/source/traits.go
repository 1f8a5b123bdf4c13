package source

import (
	"maps"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
)

// Trait is what a column's values have shown so far, beyond its type. It is stored between loads, and holds no value.
type Trait struct {
	// Empty holds the paths in the column, as coltype.Type.Paths writes them, that are text only because they have had
	// no value.
	Empty []string `json:"empty,omitempty"`
	// Unproven is set if the column is text, but no value is known that requires text.
	Unproven bool `json:"unproven,omitempty"`
	// Fractions is how its decimals have been written, and Currency the sign that its amounts are read without.
	Fractions fractions `json:"fractions,omitempty"`
	Currency  string    `json:"currency,omitempty"`
}

// EmptyColumn is the trait of a column that has had no value at all.
func EmptyColumn() Trait { return Trait{Empty: []string{""}} }

// IsEmpty reports whether the column has had no value at all.
func (t Trait) IsEmpty() bool { return slices.Contains(t.Empty, "") }

// watchEmpty has the reading fail at the first value of a column that the sample left empty, so that all rows are
// looked at.
func (in *inspection) watchEmpty() {
	for i := range in.columns {
		if c := &in.columns[i]; !c.fixed && !c.notationDeclared && c.guess != 0 && c.seen == 0 {
			c.unexpected = anyValue
		}
	}
}

// checkUnproven adds a remark to each column that is text in its table, although the new values would have a type. Text
// does not sort as numbers do, so it fails if a merge is ordered by such a column.
func (in *inspection) checkUnproven() error {
	unproven := in.columnsWhere(func(c *column) bool { return c.fixed && !c.lenient && c.trait.Unproven })
	if in.format == csvFormat || in.format == xlsxFormat {
		if err := in.findForms(unproven, in.sampleLimit()); err != nil {
			return err
		}
	}
	for _, i := range unproven {
		c := &in.columns[i]
		own := c.ownType
		if own == textType {
			own = c.seen.promote(allForms)
		}
		switch {
		case own == textType:
			c.trait.Unproven = c.null || c.blankIsNull && c.seen&^nullForm == 0
		case c.key() == in.OrderBy && coltype.IsNumber(own):
			return fault.Invalidf(
				"the column %q has numbers, but its table has it as text, in which 9 comes after 10; "+
					"declare its %s: a number's converts the table, and string keeps it",
				c.name,
				dialect.Fix("type"),
			)
		default:
			c.remark = "is text in its table, though its values here are " + own +
				"; declare its " + dialect.Fix("type") + " to convert the table, or as string to keep it"
		}
	}
	return nil
}

// traits returns the traits of the earlier loads, with what this load adds.
func (in *inspection) traits() map[string]Trait {
	all := map[string]Trait{}
	maps.Copy(all, in.Traits)
	for _, c := range in.columns {
		t := c.trait
		switch {
		case c.lenient:
			t = Trait{Currency: t.Currency}
		case !c.fixed && c.dataType == textType && (c.null || c.blankIsNull && c.guess != 0 && c.seen == 0):
			t = EmptyColumn()
		default:
			t.Empty = c.emptyPaths
			t.Unproven = t.Unproven || !c.fixed && c.blankIsNull && c.seen == nullForm
		}
		all[c.key()] = t
	}
	maps.DeleteFunc(all, func(_ string, t Trait) bool {
		return len(t.Empty) == 0 && !t.Unproven && t.Fractions == 0 && t.Currency == ""
	})
	return all
}
