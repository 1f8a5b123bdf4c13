package definition

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	measureFunctions = []string{"count", "sum", "avg", "median", "quantile", "min", "max"}
	measureCall      = regexp.MustCompile(`(?i)^\s*(\w+)\s*\(\s*(distinct\b\s*)??` +
		`(\*|[\pL_][\pL\pM0-9_]*|"(?:[^"]|"")+")\s*(?:,\s*(\d*\.?\d+)\s*)?\)\s*$`)
)

func (b *builder) aggregate(n *node) *Aggregate {
	aggregate := &Aggregate{By: n.get("by").texts(), Other: n.get("small_groups").text() == "other"}
	columns := declarations{}
	for _, key := range n.get("by").list() {
		columns.add(&b.problems, "result column", key.text(), key.at)
	}
	for _, f := range n.get("measures").entries() {
		columns.add(&b.problems, "result column", f.key, f.at)
		if measure, err := parseMeasure(f.value.text()); b.check(f.at, err) {
			measure.Name, measure.At = f.key, f.at
			aggregate.Measures = append(aggregate.Measures, measure)
		}
	}
	return aggregate
}

func parseMeasure(text string) (Measure, error) {
	parts := measureCall.FindStringSubmatch(text)
	if parts == nil || strings.EqualFold(parts[3], "distinct") {
		return Measure{}, fmt.Errorf("the measure %q is not one function of one column; write it like sum(spend), "+
			"count(distinct id) or quantile(spend, 0.9), and compute expressions in the step's sql", text)
	}
	m := Measure{Function: strings.ToLower(parts[1]), Distinct: parts[2] != ""}
	column, fraction := parts[3], parts[4]
	m.Quantile, _ = strconv.ParseFloat(fraction, 64)
	switch {
	case !slices.Contains(measureFunctions, m.Function):
		return m, fmt.Errorf(
			"unknown function %q in a measure%s",
			m.Function,
			suggestChoice(m.Function, measureFunctions),
		)
	case m.Distinct && m.Function != "count":
		return m, fmt.Errorf("only count takes distinct; remove it from %q", text)
	case column == "*" && (m.Function != "count" || m.Distinct):
		return m, fmt.Errorf("only count(*) takes a star; name a column in %q", text)
	case m.Function != "quantile" && fraction != "":
		return m, fmt.Errorf("only quantile takes a second argument; remove it from %q", text)
	case m.Function == "quantile" && (m.Quantile <= 0 || m.Quantile >= 1):
		return m, fmt.Errorf("%q needs a fraction above 0 and below 1; write it like quantile(spend, 0.9)", text)
	case column[0] == '"':
		m.Column = strings.ReplaceAll(column[1:len(column)-1], `""`, `"`)
	case column != "*":
		m.Column = column
	}
	return m, nil
}
