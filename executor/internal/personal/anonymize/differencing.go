package anonymize

import (
	"slices"

	"github.com/sluice-data/sluice/executor/internal/personal/cells"
	"github.com/sluice-data/sluice/executor/internal/personal/differencing"
	"github.com/sluice-data/sluice/lineage"
)

// ToCompare tells package differencing where to find the restricted measures of a staged release, if it has any.
// The analysis is that of the result which the block is bound to.
func (p *Plan) ToCompare(analysis lineage.Analysis) differencing.Aggregate {
	restricted := filter(p.measures, aggregation.restricted)
	if len(restricted) == 0 {
		return differencing.Aggregate{}
	}
	keys := mapToStrings(p.kept, (*column).name)
	set := cells.Behind{Rows: workTable, Cells: stagedTable, RowKeys: keys, CellKeys: keys}
	if p.folds() {
		set.Rows = "(" + p.folded() + ")"
		set.RowKeys = append(mapToStrings(p.kept, (*column).foldedName), "folded")
		set.CellKeys = append(slices.Clip(keys), otherAlias)
	}
	located := differencing.Aggregate{Subject: p.subject.Column}
	located.Subject.Name = "subject"
	for _, m := range restricted {
		argument := cells.Argument{SQL: m.of.name(), Type: m.of.workType}
		value := differencing.Operand{Column: m.of.Column}
		if m.of.index < len(analysis.Outputs) {
			value.From = analysis.Outputs[m.of.index].Direct
		}
		located.Measures = append(located.Measures, differencing.Call{
			Name:   m.Name,
			Amount: cells.AmountOf(m.Function, m.Distinct, []cells.Argument{argument}, p.subject.name()),
			Values: []differencing.Operand{value},
		})
		set.Counted = append(set.Counted, "true")
		set.Shown = append(set.Shown, m.alias+" IS NOT NULL")
	}
	located.Sets = []cells.Behind{set}
	return located
}
