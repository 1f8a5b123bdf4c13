# The gate's answer. Violations that have the same cause and fix, in several columns, share one message.
package builtin

decision := {"violations": summarized, "warnings": tolerated, "access": applied_access}

summarized contains v if {
	some v in upheld
	not v.part
}

summarized contains summary_of(alike) if some alike in by_cause

# No violation may be lost because its summary is undefined.
summarized contains v if {
	some alike in by_cause
	not summary_of(alike)
	some v in alike
}

by_cause[[v.rule, v.fix, v.summary]] contains v if {
	some v in upheld
	v.part
}

summary_of(alike) := v if {
	count(alike) == 1
	some v in alike
} else := object.union(merged, {"columns": distinct([v.column | some v in ordered])}) if {
	ordered := [entry[1] | some entry in sort([[place(v), v] | some v in alike])]
	first := ordered[0]
	reason := sprintf("%s: %s", [first.summary, concat(", ", at_most_six(distinct([v.part | some v in ordered])))])
	merged := violation_at(first.rule, first.column, first.path, reason, first.fix)
}

# The result's columns come first, in their order, and then what only shapes its rows.
place(v) := [i | some i, column in input.target.columns; column.name == v.column][0] if {
	v.path[count(v.path) - 1] != input.target.name
} else := count(input.target.columns)

distinct(items) := [item | some i, item in items; not item in array.slice(items, 0, i)]

at_most_six(parts) := array.concat(array.slice(parts, 0, 5), [sprintf("and %d more", [count(parts) - 5])]) if {
	count(parts) > 6
} else := parts
