# t-closeness: knowing someone's group must tell little more of their sensitive value than the whole table does.
# A figure that was not measured counts as too high.
package builtin

closeness_violation(column, reason, fix) := violation_at("t-closeness", column.name, way, reason, fix) if {
	way := path(column, "sensitive")
}

# The allowance is the last digit that a distance is measured to.
too_far(distance) if distance > input.anonymize.t + 0.000000001

violations contains closeness_violation(column, reason, closeness_fix) if {
	measuring
	some column in sensitive_columns
	distance := input.measured.distances[column.name]
	too_far(distance)
	reason := sprintf(
		"a group's values of %s are at a distance of %v from the whole table's, and t is %v",
		[column.name, distance, input.anonymize.t],
	)
}

violations contains closeness_violation(column, reason, "run the step again, or drop the column") if {
	measuring
	has_rows
	input.anonymize.t
	some column in sensitive_columns
	not distance_measured(column.name)
	reason := sprintf("t was not measured for %s", [column.name])
}

# What an erasure leaves of a release is a release too.
violations contains violation("t-closeness", reason, "run its step again") if {
	input.action == "erase"
	input.anonymize.t
	has_rows
	some name, _ in measured(["diversity"], {})
	not still_close(name)
	reason := sprintf("the erasure would leave %s with a group that tells too much of %s", [input.object, name])
}

distance_measured(name) if is_number(input.measured.distances[name])

still_close(name) if {
	distance_measured(name)
	not too_far(input.measured.distances[name])
}

default closeness_fix := "generalize the quasi-identifiers further, raise `t`, or drop the column"

# Only its own rows can be withheld from an append, and they shift the whole that the earlier groups are compared with.
closeness_fix := "raise `t`, or replace the table with `mode: overwrite`, which can withhold earlier groups too" if {
	input.step.mode == "append"
}
