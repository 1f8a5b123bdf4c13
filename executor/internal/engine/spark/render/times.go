package render

import (
	"fmt"
	"slices"
	"strings"
)

// The session's time zone is UTC, as DuckDB's is.

var dateParts = map[string]string{
	"year":       "year($1)",
	"quarter":    "quarter($1)",
	"month":      "month($1)",
	"week":       "weekofyear($1)",
	"weekofyear": "weekofyear($1)",
	"day":        "day($1)",
	"dayofmonth": "day($1)",
	"dayofyear":  "dayofyear($1)",
	"doy":        "dayofyear($1)",
	"dayofweek":  "dayofweek($1) - 1",
	"dow":        "dayofweek($1) - 1",
	"isodow":     "weekday($1) + 1",
	"hour":       "hour($1)",
	"minute":     "minute($1)",
	"second":     "second($1)",
	"last_day":   "last_day($1)",
	"epoch":      "unix_micros(timestamp($1)) / 1e6D",
	"epoch_us":   "unix_micros(timestamp($1))",
	"isfinite":   "$1 = $1",
}

var (
	units = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}
	// ordinals number the units that date_diff counts.
	ordinals = map[string]string{
		"year":    "year($1)",
		"quarter": "year($1) * 4 + quarter($1)",
		"month":   "year($1) * 12 + month($1)",
		"day":     "unix_date(date($1))",
		"hour":    "unix_seconds(date_trunc('hour', $1)) div 3600",
		"minute":  "unix_seconds(date_trunc('minute', $1)) div 60",
		"second":  "unix_seconds(timestamp($1))",
	}
	formats = strings.NewReplacer("%Y", "yyyy", "%m", "MM", "%d", "dd", "%H", "HH", "%M", "mm", "%S", "ss")
)

func temporal(c call) string {
	last := len(c.args) - 1
	switch {
	case c.name == "make_date" && last == 2:
		return c.format("make_date(int($1), int($2), int($3))")
	case last == 0 && c.args[0].kind.moment():
		return c.format(dateParts[c.name])
	case last == 1 && (c.name == "+" || c.name == "-"):
		return shift(c)
	case last == 1 && c.name == "strftime" && c.args[0].kind.moment():
		spelled := c.constantArg(1).text
		rest := strings.NewReplacer("%Y", "", "%m", "", "%d", "", "%H", "", "%M", "", "%S", "").Replace(spelled)
		if strings.Trim(rest, " -/.:") == "" {
			return c.format("date_format($1, " + String(formats.Replace(spelled)) + ")")
		}
	case last < 1 || !c.args[last].kind.moment():
	case c.name == "time_bucket" && last == 1:
		return bucket(c)
	case c.args[0].kind == text:
		return byUnit(c, strings.TrimSuffix(strings.ToLower(c.constantArg(0).text), "s"))
	}
	return ""
}

func byUnit(c call, unit string) string {
	of := func(position int, template string) string { return call{args: c.args[position:]}.format(template) }
	switch c.name {
	case "date_part", "datepart":
		if unit != "last_day" && unit != "isfinite" {
			return of(1, dateParts[unit])
		}
	case "date_trunc", "datetrunc":
		if slices.Contains(units, unit) {
			return of(1, "date_trunc('"+unit+"', $1)")
		}
	case "date_diff", "datediff":
		if ordinals[unit] != "" {
			return "(" + of(2, ordinals[unit]) + ") - (" + of(1, ordinals[unit]) + ")"
		}
	}
	return ""
}

func shift(c call) string {
	if c.name == "+" && !c.args[0].kind.moment() {
		c.args = []value{c.args[1], c.args[0]}
	}
	from, by := c.args[0].kind, c.args[1].kind
	switch {
	case from == date && by == date && c.name == "-":
		return c.format("datediff($1, $2)")
	case from == date && by == integer:
		return c.format("date_add($1, " + c.name + "($2))")
	case from.moment() && by == interval:
		step := *c.constantArg(1)
		start := "timestamp($1)"
		if c.name == "-" {
			step.months, step.days, step.micros = -step.months, -step.days, -step.micros
		}
		if from == instant && min(step.months, step.days, step.micros) < 0 {
			// With a time zone, DuckDB goes back by the hours before it does by the months.
			start = fmt.Sprintf("timestampadd(MICROSECOND, %dL, $1)", step.micros)
			step.micros = 0
		}
		return c.format(
			fmt.Sprintf("timestampadd(MICROSECOND, %dL, timestampadd(MONTH, %d, %s))", step.span(), step.months, start),
		)
	}
	return ""
}

// bucket renders time_bucket. As DuckDB does, it counts months from 2000-01-01, and shorter spans from the Monday after
// that.
func bucket(c call) string {
	const monday = 946857600000000
	switch width := c.constantArg(0); {
	case width.months > 0 && width.span() == 0:
		return c.format(
			fmt.Sprintf(
				"add_months(trunc($2, 'month'), int(-pmod((year($2) - 2000) * 12 + month($2) - 1, %d)))",
				width.months,
			),
		)
	case width.months == 0 && width.span() > 0:
		return c.format(
			fmt.Sprintf(
				"timestamp_micros(unix_micros(timestamp($2)) - pmod(unix_micros(timestamp($2)) - %dL, %dL))",
				monday,
				width.span(),
			),
		)
	}
	return ""
}
