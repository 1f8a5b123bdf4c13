# Identifiers and unclassified columns leave only as pseudonyms or counts.
package builtin

violations contains violation_at(class, column.name, path(column, class), reason, identifier_fix(column, class)) if {
	some column in released
	some class in {"identifier", "unclassified"}
	class in column.classes
	not technique(column) in {"redact", "pseudonymize"}
	reason := sprintf("%s is %s, and would be readable in %s", [column.name, class_words[class], input.target.name])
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

extreme(measure) if measure.function in {"min", "max"}

extreme(measure) if {
	measure.function == "quantile"
	measure.quantile < data.settings.quantile_margin
}

extreme(measure) if {
	measure.function == "quantile"
	measure.quantile + data.settings.quantile_margin > 1
}

identifier_fix(column, "identifier") := sprintf(
	"leave it out, or give it `drop`, `redact` or `pseudonymize` as in `anonymize: {columns: {%s: drop}}`",
	[yaml_name(column.name)],
)

identifier_fix(column, "unclassified") := sprintf(
	"declare the class of %s in its source's `columns`, or leave it out",
	[path(column, "unclassified")[0]],
)
