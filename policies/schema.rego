# Changes to the shape of a table's rows that would go unnoticed.
package builtin

warnings contains object.union(violation("lost-column", reason, fix), {"column": lost.name}) if {
	some lost in input.step.lost_columns
	reason := sprintf("the new rows of %s lack the column %s, so it is NULL there; it is read by %s", [
		input.target.name, lost.name,
		listed(at_most_six(lost.read_by)),
	])
	waiver := waiver_text({"lost-column": [lost.name]})
	fix := sprintf("if it was renamed, read the new name; if you read both, or it is gone for good, add %s", [waiver])
}
