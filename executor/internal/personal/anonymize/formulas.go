package anonymize

import (
	"cmp"
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/engine/formula"
)

// Formulas says how each column of the output is computed, given that for each column of the step's result.
func (p *Plan) Formulas(result []formula.Formula) []formula.Formula {
	var formulas []formula.Formula
	for _, c := range p.kept {
		formulas = append(formulas, c.formula(result))
	}
	for _, m := range p.measures {
		var f formula.Formula
		if m.of != nil {
			f.Text = m.call(m.of.formula(result).Text)
		}
		formulas = append(formulas, f)
	}
	return formulas
}

// formula adds the column's technique, as the definition spells it.
func (c *column) formula(result []formula.Formula) formula.Formula {
	own := result[c.index]
	own.Text = cmp.Or(own.Text, c.Name)
	switch t := c.technique; {
	case t.Kind == "":
		return own
	case t.Auto:
		return formula.Formula{Text: fmt.Sprintf("%s, then {%s: auto}", own.Text, t.Kind)}
	default:
		return formula.Formula{Text: fmt.Sprintf("%s, then {%s}", own.Text, t.MaskText())}
	}
}
