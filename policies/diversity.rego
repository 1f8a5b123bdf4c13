# l-diversity: knowing someone's group must not tell their sensitive value.
package builtin

sensitive_columns contains column if {
	releasing_rows
	some column in released
	"sensitive" in column.classes
	technique(column) != "redact"
	not opaque(column)
}

diversity_violation(column, reason, fix) := violation_at("l-diversity", column.name, way, reason, fix) if {
	way := path(column, "sensitive")
}

violations contains diversity_violation(column, reason, sprintf("set `l` to %v or more", [data.settings.min_l])) if {
	input.anonymize.l < data.settings.min_l
	some column in sensitive_columns
	reason := sprintf(
		"l is %v, under the minimum of %v, and %s is sensitive",
		[input.anonymize.l, data.settings.min_l, column.name],
	)
}

violations contains diversity_violation(column, reason, "unnest it, select its fields one by one, or drop it") if {
	some column in sensitive_columns
	column.nested
	reason := sprintf(
		"%s is sensitive and nested, so values that differ can still all hold the same secret",
		[column.name],
	)
}

violations contains diversity_violation(column, reason, "drop it, or redact the column that it is computed from") if {
	releasing_rows
	some column in released
	"sensitive" in column.classes
	technique(column) == "redact"
	column.telling_nulls
	reason := sprintf("%s is NULL for some sensitive values, which redacting does not hide", [column.name])
}

violations contains diversity_violation(column, reason, fix) if {
	measuring
	has_rows
	some column in sensitive_columns
	found := measured(["diversity", column.name], 0)
	found < input.anonymize.l
	reason := sprintf("a released group has %v values of %s, and l is %v", [found, column.name, input.anonymize.l])
	fix := "generalize the quasi-identifiers further, or drop the column"
}

violations contains violation_at("l-diversity", short_name(influence), influence.path, reason, fix) if {
	releasing_rows
	some influence in input.target.influences
	influence.class in {"sensitive", "unclassified"}
	influence.kind in {"filter", "join"}
	not released_under_l(influence.origin)
	reason := sprintf(
		"%s is %s and chose these rows, so that being among them gives it away",
		[influence.column, influence.class],
	)
	fix := chosen_fixes[influence.class]
}

chosen_fixes := {
	"sensitive": "add `aggregate` to the anonymize block, or release that column too, unchanged, to have l measured on it",
	"unclassified": "add `aggregate` to the anonymize block, or declare that column's class in its source's `columns`",
}

released_under_l(origin) if {
	some column in sensitive_columns
	column.origin == origin
}
