# Reports in plain SQL. Every way from a person's row to the result crosses a cell aggregate. report_keys.rego and
# report_measures.rego judge what those release, and report_cells.rego what is measured of them.
package builtin

violations contains finding if {
	reporting
	some finding in report_findings
}

# The findings need no block, so that the fix for a step without one can foresee them.
report_findings contains violation("subject", input.report.obstacle.reason, input.report.obstacle.fix)

report_findings contains violation("subject", reason, fix) if {
	some aggregate in input.report.aggregates
	not aggregate.subject.subject
	reason := sprintf("beneath %s, the rows do not all have the same kind of subject key", [described_cells(aggregate)])
	fix := "aggregate the rows of each table by themselves, and combine the results"
}

report_findings contains mergeable(v, summary, part) if {
	some bypass in input.report.bypasses
	summary := "people's rows reach the result without being aggregated"
	part := bypass_part(bypass)
	fix := concat("", [
		"read people's tables only beneath a GROUP BY of several people, also in a subquery; ",
		"write a correlated subquery as a join to such a grouping",
	])
	v := violation_at("subject", bypass.column, [bypass.table], sprintf("%s: %s", [summary, part]), fix)
}

# Restricted data that passes no cell is judged as in a step without a block, once any bypass is waived.
report_findings contains unanonymized(cause, fix) if {
	every bypass in object.get(input.report, "bypasses", []) {
		waived({"rule": "subject", "column": bypass.column})
	}
	causes := restricted_causes(input.report)
	waiver := waiver_text({"anonymize-required": {other.column | some other in causes}})
	fix := sprintf("leave it out or, if it may be open, add %s", [waiver])
	some cause in causes
}

# A cell of k people may still hold the value of one other person, such as their agent's.
report_findings contains violation_at("subject", column.name, path(column, class), reason, fix) if {
	some aggregate in input.report.aggregates
	some column in columns_of_cells(aggregate)
	not is_a_rank_among_people(column)
	is_anothers(column, aggregate.subject)
	class := [class | some class in ["sensitive", "quasi"]; class in column.classes][0]
	[whose_it_is, way_out] := ownership_in_cells(column)
	reason := sprintf("%s is %s, and %s", [column.name, class_words[class], whose_it_is])
	fix := sprintf("%s; or, if it may be shown, add %s", [way_out, waiver_text({"subject": {column.name}})])
}

is_a_rank_among_people(column) if {
	column.rank
	column.person < 0
}

bypass_part(bypass) := sprintf("%s (from %s)", [bypass.column, bypass.table]) if {
	columns[bypass.column]
} else := sprintf("%s (shapes the rows)", [bypass.table])

columns_of_cells(aggregate) := array.flatten([
	aggregate.keys,
	array.flatten([array.concat(measure.values, measure.conditions) | some measure in aggregate.measures]),
])

ownership_in_cells(column) := [
	"is made of several people's values before any are counted",
	"compute it with GROUP BY in a CTE, in place of a window, and join that",
] if {
	column.person < 0
} else := [
	"is about other people than those who are counted",
	"join on the subject's key, or set `subject` to count the people whom it is about",
]

described_cells(aggregate) := sprintf("the grouping by %s", [listed([key.name | some key in aggregate.keys])]) if {
	count(aggregate.keys) > 0
} else := "the total"
