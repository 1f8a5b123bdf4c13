# The measures of a report's cells hand back no person's restricted value.
package builtin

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
	"list", "array_agg", "string_agg", "group_concat", "listagg",
	"first", "last", "any_value", "arbitrary",
}

report_findings contains mergeable(v, "these measures would hand back some person's value", part) if {
	some aggregate in input.report.aggregates
	some measure in aggregate.measures
	value := first_revealed(measure)
	class := worst_class(value)
	reason := sprintf(
		"the measure %s takes the %s of a value that is %s",
		[measure.name, measure.function, class_words[class]],
	)
	part := sprintf("%s (%s of a value that is %s)", [measure.name, measure.function, class_words[class]])
	v := violation_at("measure", measure.name, path(value, class), reason, measure_fix(measure, value, aggregate))
}

report_findings contains violation_at("measure", measure.name, influence.path, reason, fix) if {
	some aggregate in input.report.aggregates
	influence := first_telling_sort(aggregate)
	some measure in aggregate.measures
	measure.function in order_dependent_functions
	not measure.sorted
	not first_revealed(measure)
	reason := sprintf("the measure %s takes its rows in the order of %s", [measure.name, influence.column])
	fix := "give the call an ORDER BY of its own, by a column that is not restricted"
}

first_telling_sort(aggregate) := [influence |
	some influence in aggregate.influences
	influence.kind == "sort"
	influence.class in {"quasi", "sensitive"}
][0]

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
	restricted(value)
	some fraction in measure.quantiles
	near_the_edge(fraction)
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
