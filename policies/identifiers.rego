# Identifiers and unclassified columns leave only as pseudonyms or counts.
package builtin

violations contains readable(column, class, identifier_fix(class)) if {
	some class, found in readable_columns
	some column in found
}

violations contains violation_at("measure", column.name, path(column, class), reason, fix) if {
	releasing
	some measure in input.anonymize.aggregate.measures
	measure.function != "count"
	column := columns[measure.column]
	some class in {"identifier", "unclassified"}
	class in column.classes
	reason := sprintf(
		"the measure %s takes the %s of %s, which is %s",
		[measure.name, measure.function, column.name, class_words[class]],
	)
	fix := "use count, or a measure of another column"
}

violations contains violation_at("measure", column.name, path(column, class), reason, fix) if {
	releasing
	some measure in input.anonymize.aggregate.measures
	extreme(measure)
	column := columns[measure.column]
	class := worst_class(column)
	class in {"quasi", "sensitive"}
	reason := sprintf(
		"the measure %s is one person's value of %s, which is %s",
		[measure.name, column.name, class_words[class]],
	)
	fix := "use avg, median or a quantile nearer the middle"
}

readable_columns[class] contains column if {
	some column in released
	some class in {"identifier", "unclassified"}
	class in column.classes
	not technique(column) in {"redact", "pseudonymize"}
}

readable(column, class, fix) := mergeable(v, summary, column.name) if {
	target := input.target.name
	reason := sprintf("%s is %s, and would be readable in %s", [column.name, class_words[class], target])
	summary := sprintf("these %s columns would be readable in %s", [class, target])
	v := violation_at(class, column.name, path(column, class), reason, fix)
}

extreme(measure) if measure.function in {"min", "max"}

extreme(measure) if {
	measure.function == "quantile"
	near_the_edge(measure.quantile)
}

near_the_edge(fraction) if fraction < data.settings.quantile_margin

near_the_edge(fraction) if fraction + data.settings.quantile_margin > 1

identifier_fix("unclassified") := declare_classes(unwaived("unclassified", readable_columns.unclassified))

identifier_fix("identifier") := fix_for_identifiers

# A fix that adds or changes the whole block deals with these columns too.
fix_for_identifiers := required_fix if {
	unprotected
} else := recount_fix if {
	counts_the_wrong_people
} else := sprintf("leave %s out, or give %s `drop`, `redact` or `pseudonymize` as in `anonymize: {columns: {%s}}`%s", [
	it, it,
	concat(", ", [sprintf("%s: drop", [yaml_name(column.name)]) | some column in found]),
	or_waive_staff_names(found),
]) if {
	found := unwaived("identifier", readable_columns.identifier)
	it := it_or_them(found)
}

declare_classes(found) := sprintf("declare the class of %s in its source's `columns`, or leave %s out", [
	listed(sort({path(column, "unclassified")[0] | some column in found})),
	it_or_them(found),
])

it_or_them(found) := "them" if {
	count(found) > 1
} else := "it"

# People whom a row only mentions, such as a customer's agent, are often staff whose names may be shown.
or_waive_staff_names(found) := sprintf("; or, for staff who may be named, add %s", [waivers]) if {
	every column in found {
		column.mentioned
	}
	waivers := waiver_text({"identifier": {column.name | some column in found}})
} else := ""
