package anonymize

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

const scrub = "scrub"

// onlyCleans reports whether a block merely takes text out of a result that has no restriction to lift.
// It is then no release, and the gate judges the step as one without a block.
func onlyCleans(spec *definition.Anonymize, result catalog.Relation) bool {
	return spec.Subject == "" && spec.Aggregate == nil && !result.Restricted() && len(result.Influences) == 0 &&
		!slices.ContainsFunc(result.Columns, func(c catalog.Column) bool { return c.Subject != "" }) &&
		slices.ContainsFunc(spec.Columns, func(t definition.Technique) bool { return t.Kind == scrub }) &&
		!slices.ContainsFunc(
			spec.Columns,
			func(t definition.Technique) bool { return t.Kind != scrub && t.Kind != drop && t.Kind != redact },
		)
}

// Releases reports whether the plan lifts restrictions, and so has to be measured.
func (p *Plan) Releases() bool { return p.release }

// Staged returns the query for the output's columns once they are staged: not shuffled, and without making pseudonyms.
func (p *Plan) Staged() string {
	values := slices.Concat(
		each(p.kept, (*column).name),
		each(p.measures, func(m aggregation) string { return m.alias }),
	)
	return "SELECT " + strings.Join(values, ", ") + " FROM " + stagedTable
}

// Source tells what a column of the output is: a copy of the result's column at a position, or else -1 and
// whether its values are of Sluice's own making, as pseudonyms, counts and sums are.
func (p *Plan) Source(output int) (position int, made bool) {
	if output >= len(p.kept) {
		return -1, slices.Contains([]string{"count", "sum", "avg"}, p.measures[output-len(p.kept)].Function)
	}
	if c := p.kept[output]; c.technique.Kind != "" {
		return -1, c.technique.Kind == pseudonymize
	}
	return p.kept[output].index, false
}
