# Each of two releases may hide its people, while one minus the other gives away what a few of them contribute.
package builtin

warnings contains object.union(violation("differencing", reason, differencing_fix), {"column": name}) if {
	releasing
	some name in {difference.measure | some difference in input.measured.differences}
	others := [differing_cells(difference) |
		some difference in input.measured.differences
		difference.measure == name
	]
	reason := sprintf("%s differs by fewer than %v people %s; a subtraction gives away what they contribute", [
		name, input.anonymize.k,
		concat(", and ", at_most_three(others)),
	])
}

differing_cells(difference) := sprintf("in %s from %s", [cells_text(difference.cells), other_release(difference)])

cells_text(1) := "1 cell"

cells_text(number) := sprintf("%v cells", [number]) if number != 1

other_release(difference) := sprintf("other cells of %s itself", [difference.table]) if {
	difference.within
} else := sprintf("%s, version %v", [difference.table, difference.version])

# An appended report has a batch for each run.
at_most_three(others) := array.concat(array.slice(others, 0, 2), [sprintf("from %d more", [count(others) - 2])]) if {
	count(others) > 3
} else := others

differencing_fix := concat("", [
	epsilon_advice,
	"; for small cells, wait until k people have changed, drop the other release, or add a waiver",
])

default epsilon_advice := "release it with `epsilon: 1` and `bounds` in the anonymize block, in the place of k"

epsilon_advice := concat("", [
	"write it as a report in plain SQL, and release that with `epsilon: 1` and `bounds` ",
	"in the anonymize block, in the place of k",
]) if {
	input.anonymize.aggregate
}

differences_of(warning) := [difference |
	some difference in input.measured.differences
	difference.measure == warning.column
]

# A measure that has no name in the SQL is hard to name in a waiver, so one without columns covers all.
covers_warning(waiver, warning) if {
	waiver.rule == "differencing"
	warning.rule == "differencing"
	not waiver.columns[0]
}

# A measure also goes by the columns that it measures, if the waiver names them all.
covers_warning(waiver, warning) if {
	waiver.rule == "differencing"
	warning.rule == "differencing"
	measured_columns := {lower(name) | some difference in differences_of(warning); some name in difference.columns}
	count(measured_columns) > 0
	count(measured_columns - {lower(name) | some name in waiver.columns}) == 0
}

# An erasure runs a report again, which then differs by the erased person. A denial would keep them in it. But the run
# must not publish what has changed for anybody else.
caused_by_erasure(warning) if {
	warning.rule == "differencing"
	input.principal.name == "sluice:erasure"
	"system" in input.principal.roles
	differences := differences_of(warning)
	count(differences) > 0
	every difference in differences {
		difference.only_erased
	}
}
