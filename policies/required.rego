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
	in_columns := {{"column": column.name, "path": path(column, class), "part": is_of_class(column.name, class)} |
		some column in object.get(result, "columns", [])
		class := worst_class(column)
	}
	in_rows := {{"column": short_name(influence), "path": influence.path, "part": influence_part(influence, result)} |
		some influence in object.get(result, "influences", [])
		influence.class in restricted_classes
	}
}

unanonymized(cause, fix) := mergeable(v, cause.part, summary) if {
	summary := sprintf("and %s is open", [input.target.name])
	v := violation_at("anonymize-required", cause.column, cause.path, sprintf("%s, %s", [cause.part, summary]), fix)
}

# A column that shapes the rows in several ways is named once.
influence_part(influence, result) := sprintf("%s, %s, %s the rows", [influence.column, words, listed(sort(verbs))]) if {
	words := class_words[influence.class]
	verbs := {object.get(influence_verbs, other.kind, "shapes") |
		some other in result.influences
		other.column == influence.column
		other.class == influence.class
	}
}

influence_verbs := {
	"filter": "filters",
	"null_check": "filters",
	"join": "joins",
	"group": "groups",
	"sort": "sorts",
	"count": "is counted in",
}
