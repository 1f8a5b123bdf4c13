# Restricted data does not reach an open area without an anonymize block.
package builtin

unprotected if {
	open_target
	not input.anonymize
}

violations contains unanonymized(cause, required_fix) if {
	unprotected
	some cause in restricted_causes(input.target)
}

# The ways in which restricted data reaches a result: as a column, or by shaping its rows.
restricted_causes(result) := in_columns | in_rows if {
	in_columns := {column_cause(column) | some column in object.get(result, "columns", [])}
	influences := object.get(result, "influences", [])
	in_rows := {influence_cause(influence, influences) |
		some influence in influences
		influence.class in restricted_classes
	}
}

column_cause(column) := cause if {
	class := worst_class(column)
	cause := {
		"column": column.name,
		"path": path(column, class),
		"reason": sprintf("%s is %s, and %s is open", [column.name, class_words[class], input.target.name]),
		"part": sprintf("%s (%s)", [column.name, class]),
	}
}

# A column that shapes the rows in several ways is one cause.
influence_cause(influence, influences) := cause if {
	alike := [other | some other in influences; other.column == influence.column; other.class == influence.class]
	verbs := listed(sort({influence_verb(other.kind) | some other in alike}))
	cause := {
		"column": short_name(influence),
		"path": alike[0].path,
		"reason": sprintf("%s is %s and %s the rows of %s, which is open", [
			influence.column, class_words[influence.class],
			verbs, input.target.name,
		]),
		"part": sprintf("%s (%s; %s the rows)", [influence.column, influence.class, verbs]),
	}
}

influence_verb(kind) := object.get(verbs, kind, "shapes") if {
	verbs := {
		"filter": "filters",
		"null_check": "filters",
		"join": "joins",
		"group": "groups",
		"sort": "sorts",
		"count": "is counted in",
	}
}

unanonymized(cause, fix) := mergeable(v, summary, cause.part) if {
	summary := sprintf("%s is open, and restricted data reaches it", [input.target.name])
	v := violation_at("anonymize-required", cause.column, cause.path, cause.reason, fix)
}
