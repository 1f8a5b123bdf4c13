package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/private"
	"github.com/sluice-data/sluice/executor/internal/personal/sensitivity"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
	"github.com/sluice-data/sluice/policy"
)

// privateFunctions has the aggregates that a private report can release.
var privateFunctions = map[string]private.Function{
	"count": private.Count, "count_star": private.Count, "count_if": private.Count, "countif": private.Count,
	"sum": private.Sum, "fsum": private.Sum, "kahan_sum": private.Sum, "sumkahan": private.Sum,
	"avg": private.Mean, "mean": private.Mean, "favg": private.Mean,
}

// privateMeasure says how one person's part in a measure is bounded, or why it cannot be. column is the measure's
// among the cells, and roles is as checkRows returns it.
func (p *Plan) privateMeasure(
	m split.Measure, column catalog.Column, roles map[string]sensitivity.Role,
) (private.Measure, *policy.Unbounded) {
	unbounded := func(reason, fix string) (private.Measure, *policy.Unbounded) {
		return private.Measure{}, &policy.Unbounded{
			Measure: privateName(m),
			Reason:  privateName(m) + " " + reason,
			Fix:     fix,
		}
	}
	function, isKnown := privateFunctions[m.Function]
	if !isKnown {
		return unbounded(fmt.Sprintf("takes %s, whose sensitivity cannot be bounded", m.Function),
			"use count, sum or avg; for a distribution, group by ranges of the value and count")
	}
	// Two people's distinct values add up only if they cannot share one.
	isOwnKey := len(m.Arguments) == 1 && roles[m.Arguments[0]] != sensitivity.Value
	if m.Distinct && (function != private.Count || !isOwnKey) {
		return unbounded(fmt.Sprintf("takes the %s of DISTINCT values that people may share", m.Function),
			"leave DISTINCT out, or group by the value in a CTE and count its cells")
	}
	decimals, isNumber := decimalsOf(column.Type)
	if !isNumber {
		return unbounded("is no number, but has the type "+column.Type, "make its argument a number, as epoch() does")
	}
	bound, isBounded := p.boundOf(m)
	if !isBounded && function != private.Count {
		own := map[private.Function]string{private.Sum: "total", private.Mean: "mean"}[function]
		return unbounded("has no bounds, so one person can change it by any amount", fmt.Sprintf(
			"add `bounds: {%s: [LOW, HIGH]}` to the anonymize block, for one person's %s in a cell; "+
				"choose them without looking at the data", yamlKey(privateName(m)), own))
	}
	if !isBounded || countsPeople(m, roles) {
		bound.Low, bound.High = 0, 1
	}
	measure := private.Measure{Column: column, Function: function, Low: bound.Low, High: bound.High, Decimals: decimals}
	if function == private.Mean {
		measure.Decimals = private.AnyDecimals
	}
	countsEachOnce := m.Function == "count_star" && bound.Low == 0 && bound.High == 1 || countsPeople(m, roles)
	switch {
	case m.Filter != "":
		measure.OwnSQL = m.Call + " FILTER (WHERE " + m.Filter + ")"
	case !countsEachOnce:
		measure.OwnSQL = m.Call
	}
	return measure, nil
}

// countsPeople reports whether a measure is the number of a cell's people, or of those who meet its FILTER.
func countsPeople(m split.Measure, roles map[string]sensitivity.Role) bool {
	if m.Function != "count" || !m.Distinct || len(m.Arguments) != 1 {
		return false
	}
	return m.Arguments[0] == split.SubjectColumn || roles[m.Arguments[0]] == sensitivity.Subject
}

// privateName names a measure for its bounds and its interval. A column that is computed from it, such as a share, has
// another scale, and so does not lend its name.
func privateName(m split.Measure) string {
	if len(m.Aliases) > 0 {
		return m.Aliases[0]
	}
	return m.Spelled
}

func isCalled(m split.Measure, name string) bool {
	isName := func(own string) bool { return strings.EqualFold(own, name) }
	return slices.ContainsFunc(m.Aliases, isName) || len(m.Aliases) == 0 && isName(m.Spelled)
}

func (p *Plan) boundOf(m split.Measure) (definition.Bound, bool) {
	for _, bound := range p.block.Privacy.Bounds {
		if isCalled(m, bound.Measure) {
			return bound, true
		}
	}
	return definition.Bound{}, false
}

// decimalsOf returns how many digits after the point the result of a count, a sum or a mean has, by its type.
func decimalsOf(resultType string) (decimals int, isNumber bool) {
	if parsed, err := coltype.Parse(resultType); err == nil && parsed.Kind == coltype.Decimal {
		return parsed.Scale, true
	}
	if resultType == "DOUBLE" || resultType == "FLOAT" {
		return private.AnyDecimals, true
	}
	return 0, resultType == "BIGINT" || resultType == "HUGEINT"
}

// yamlKey quotes a name such as count(*), so that a fix can be pasted.
func yamlKey(name string) string {
	if strings.Contains(name, "(") {
		return strconv.Quote(name)
	}
	return name
}
