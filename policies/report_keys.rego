# The keys of a report's cells name nobody.
package builtin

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
