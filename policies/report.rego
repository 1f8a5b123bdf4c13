# Reports in plain SQL. Every way from a person's row to the result crosses a cell aggregate, whose keys and measures
# tell of no single person.
package builtin

violations contains finding if {
	reporting
	some finding in report_findings
}

# The findings need no block, so that the fix for a step without one can foresee them.
report_findings contains violation("subject", obstacle.reason, obstacle.fix) if obstacle := input.report.obstacle

report_findings contains violation("subject", reason, fix) if {
	some aggregate in input.report.aggregates
	not aggregate.subject.subject
	reason := sprintf("beneath %s, the rows do not all have the same kind of subject key", [described_cells(aggregate)])
	fix := "aggregate the rows of each table by themselves, and combine the results"
}

# Ways past the cells

report_findings contains mergeable(v, part, summary) if {
	some bypass in input.report.bypasses
	part := bypass_part(bypass)
	summary := "without being aggregated"
	fix := concat("", [
		"read people's tables only beneath a GROUP BY of several people, also in a subquery; ",
		"write a correlated subquery as a join to such a grouping",
	])
	v := violation_at("subject", bypass.column, [bypass.table], sprintf("%s, %s", [part, summary]), fix)
}

bypass_part(bypass) := sprintf("people's rows of %s reach %s", [bypass.table, bypass.column]) if {
	columns[bypass.column]
} else := sprintf("people's rows of %s shape the result", [bypass.table])

# Restricted data that passes no cell is judged as in a step without a block, once its bypass is waived.
report_findings contains unanonymized(cause, fix) if {
	every bypass in object.get(input.report, "bypasses", []) {
		waived({"rule": "subject", "column": bypass.column})
	}
	causes := restricted_causes(input.report)
	some cause in causes
	fix := sprintf("leave it out or, if it may be open, add %s", [waiver_text({"anonymize-required": {other.column |
		some other in causes
	}})])
}

# Keys

report_findings contains readable(key, "unclassified", declare_classes(unwaived("unclassified", found))) if {
	found := {key | some aggregate in input.report.aggregates; some key in aggregate.keys; "unclassified" in key.classes}
	some key in found
}

report_findings contains readable(key, "identifier", identifying_key_fix(key, aggregate)) if {
	some aggregate in input.report.aggregates
	some key in aggregate.keys
	"identifier" in key.classes
}

identifying_key_fix(key, aggregate) := tie_breaker_fix(key) if {
	is_tie_broken(key, aggregate)
} else := sprintf("for staff who may be named, add %s", [waiver_for_keys(aggregate)]) if {
	is_anothers(key, aggregate.subject)
} else := concat("", [
	"group by something that several people share, or by the subject's key and then again; ",
	sprintf("or, for staff who may be named, add %s", [waiver_for_keys(aggregate)]),
])

waiver_for_keys(aggregate) := waiver_text({"identifier": {key.name |
	some key in aggregate.keys
	"identifier" in key.classes
	not is_tie_broken(key, aggregate)
}})

# A rank is an identifier if one has ordered the rows.
is_tie_broken(column, aggregate) if {
	column.rank
	some influence in aggregate.influences
	influence.kind == "window"
	influence.column in path(column, "identifier")
}

tie_breaker_fix(column) := sprintf("remove %s from the ORDER BY of its window", [name]) if {
	way := path(column, "identifier")
	name := short_name({"column": way[count(way) - 2]})
}

# A cell of k people may still hold the value of one other person, such as their agent's.
report_findings contains violation_at("subject", column.name, path(column, class), reason, fix) if {
	some aggregate in input.report.aggregates
	some column in columns_of_cells(aggregate)
	not column.rank
	is_anothers(column, aggregate.subject)
	class := [class | some class in ["sensitive", "quasi"]; class in column.classes][0]
	reason := sprintf("%s is %s, and %s", [column.name, class_words[class], whose_in_cells(column)])
	fix := sprintf("%s; or, if it may be shown, add %s", [ownership_fix_in_cells(column), waiver_text({"subject": {column.name}})])
}

columns_of_cells(aggregate) := array.flatten([
	aggregate.keys,
	array.flatten([array.concat(measure.values, measure.conditions) | some measure in aggregate.measures]),
])

whose_in_cells(column) := "is made of several people's values before any are counted" if {
	column.person < 0
} else := "is about other people than those who are counted"

ownership_fix_in_cells(column) := "compute it with GROUP BY in a CTE, in place of a window, and join that" if {
	column.person < 0
} else := "join on the subject's key, or set `subject` to count the people whom it is about"

# Measures

counting_functions := {"count", "count_star", "count_if", "countif", "approx_count_distinct", "regr_count"}

# These sum many values up. Any other function, such as max, list or mode, hands back some person's value.
summarizing_functions := counting_functions | {
	"sum", "fsum", "kahan_sum", "sumkahan", "avg", "mean", "favg",
	"median", "quantile", "quantile_cont", "quantile_disc", "approx_quantile", "reservoir_quantile",
	"stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp", "sem", "mad",
	"skewness", "kurtosis", "kurtosis_pop", "entropy", "corr", "covar_pop", "covar_samp",
	"regr_avgx", "regr_avgy", "regr_intercept", "regr_r2", "regr_slope", "regr_sxx", "regr_sxy", "regr_syy",
}

order_dependent_functions := {
	"list", "array_agg", "string_agg", "group_concat", "listagg", "first", "last", "any_value", "arbitrary",
}

report_findings contains violation_at("measure", measure.name, path(value, class), reason, fix) if {
	some aggregate in input.report.aggregates
	some measure in aggregate.measures
	value := first_revealed(measure)
	class := worst_class(value)
	reason := sprintf("the measure %s takes the %s of a value that is %s", [measure.name, measure.function, class_words[class]])
	fix := measure_fix(measure, value, aggregate)
}

first_revealed(measure) := [value | some value in measure.values; reveals(measure, value)][0]

reveals(measure, value) if {
	not measure.function in counting_functions
	worst_class(value) in {"identifier", "unclassified"}
}

reveals(measure, value) if {
	not measure.function in summarizing_functions
	restricted(value)
}

reveals(measure, value) if {
	some fraction in measure.quantiles
	near_the_edge(fraction)
	restricted(value)
}

measure_fix(measure, value, aggregate) := sprintf("remove %s from ORDER BY", [measure.name]) if {
	measure.only_sorts
} else := declare_classes({value}) if {
	worst_class(value) == "unclassified"
	measure.function in summarizing_functions
} else := tie_breaker_fix(value) if {
	is_tie_broken(value, aggregate)
	measure.function in summarizing_functions
} else := sprintf("for staff who may be named, add %s", [waiver_text({"measure": {measure.name}})]) if {
	worst_class(value) == "identifier"
	is_anothers(value, aggregate.subject)
} else := "use count, with a FILTER for any condition, or leave the measure out" if {
	worst_class(value) in {"identifier", "unclassified"}
} else := "use avg, median or a quantile nearer the middle, or group by the value, or leave the measure out"

report_findings contains violation_at("measure", measure.name, influence.path, reason, fix) if {
	some aggregate in input.report.aggregates
	some measure in aggregate.measures
	measure.function in order_dependent_functions
	not measure.sorted
	not first_revealed(measure)
	influence := [influence |
		some influence in aggregate.influences
		influence.kind == "sort"
		influence.class in {"quasi", "sensitive"}
	][0]
	reason := sprintf("the measure %s takes its rows in the order of %s", [measure.name, influence.column])
	fix := "give the call an ORDER BY of its own, by a column that is not restricted"
}

described_cells(aggregate) := sprintf("the grouping by %s", [listed([key.name | some key in aggregate.keys])]) if {
	count(aggregate.keys) > 0
} else := "the total"
