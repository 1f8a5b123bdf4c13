# A column's least and greatest value are somebody's values. A profile leaves out the ranges that these rules deny.
package builtin

violations contains violation("range", reason, "query the table") if {
	input.profile.area != "open"
	reason := sprintf("%s is protected", [input.object])
}

violations contains violation_at("range", column.name, [column.name], reason, "query the column") if {
	some column in input.profile.columns
	some class in column.classes
	class in (restricted_classes | {"pseudonym"})
	reason := sprintf("%s has the class %s", [column.name, class])
}
