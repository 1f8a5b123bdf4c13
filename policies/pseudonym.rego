# A pseudonym links rows, and linked rows say more than any one of them.
package builtin

violations contains violation_at("pseudonym", column.name, pseudonym_path(column), reason, fix) if {
	measuring
	releasing_rows
	some column in released
	is_pseudonym(column)
	measured(["combinations", column.name], 2) > 1
	reason := sprintf(
		"one pseudonym in %s stands with several combinations of quasi-identifiers, which together can single its owner out",
		[column.name],
	)
	fix := "drop the pseudonym, or generalize the quasi-identifiers until each person has one combination"
}

violations contains violation_at("pseudonym", short_name(influence), influence.path, reason, fix) if {
	open_target
	some influence in input.target.influences
	influence.class == "pseudonym"
	influence.kind == "join"
	reason := sprintf(
		"the rows of %s are joined on the pseudonym %s, which combines what was measured apart",
		[input.target.name, influence.column],
	)
	fix := "join on the real keys in a protected area, and release the result through one anonymize block"
}

pseudonym_path(column) := path(column, worst_class(column)) if {
	restricted(column)
} else := path(column, "pseudonym")
