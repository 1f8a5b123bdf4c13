# Restricted data does not reach an open area without an anonymize block.
package builtin

unprotected if {
	open_target
	not input.anonymize
}

violations contains violation_at("anonymize-required", column.name, path(column, class), reason, required_fix) if {
	unprotected
	some column in input.target.columns
	class := worst_class(column)
	reason := sprintf("%s is %s, and %s is open", [column.name, class_words[class], input.target.name])
}

violations contains violation_at("anonymize-required", short_name(influence), influence.path, reason, required_fix) if {
	unprotected
	some influence in input.target.influences
	influence.class in restricted_classes
	reason := sprintf("%s is %s and %s of %s, which is open", [
		influence.column, class_words[influence.class],
		object.get(influence_words, influence.kind, "shapes the rows"), input.target.name,
	])
}

short_name(influence) := concat(".", array.slice(parts, 2, count(parts))) if parts := split(influence.column, ".")

class_words := {
	"identifier": "an identifier",
	"quasi": "a quasi-identifier",
	"sensitive": "sensitive",
	"unclassified": "unclassified",
}

influence_words := {
	"filter": "filters the rows",
	"null_check": "filters the rows",
	"join": "joins the rows",
	"group": "groups the rows",
	"sort": "sorts the rows",
	"count": "is counted in the rows",
}

subject_columns := [column.name | some column in input.target.columns; column.subject]

input_subjects contains sprintf("%s.%s", [table.name, name]) if {
	some table in input.inputs
	some name in table.subjects
}

required_fix := sprintf("set `area: protected`, or %s", [way_to_release])

way_to_release := sprintf("add to the step: %s", [suggested_block(subject_columns[0])]) if {
	count(subject_columns) > 0
} else := sprintf("also select %s unchanged and unaggregated, and add to the step: %s", [subject, block]) if {
	subject := sort(input_subjects)[0]
	block := suggested_block(regex.replace(subject, `^[^.]*\.[^.]*\.`, ""))
} else := sprintf("%s, and add to the step: %s", [declare_subject, suggested_block("_person")])

declare_subject := "say whose rows they are (`subject: KIND` on the source's key column, or `one_row_per_person: true`)"

suggested_block(subject) := sprintf(
	"anonymize: {subject: %s, columns: {%s}}",
	[yaml_name(subject), concat(", ", entries)],
) if {
	entries := [sprintf("%s: %s", [yaml_name(column.name), suggested(column, subject)]) |
		some column in input.target.columns
	]
}

suggested(column, subject) := "pseudonymize" if {
	column.name == subject
	not something_remains
} else := "drop" if {
	column.name != subject
	must_go(column)
} else := generalization(column.type) if {
	column.name != subject
	"quasi" in column.classes
}

something_remains if {
	some column in input.target.columns
	not must_go(column)
}

must_go(column) if worst_class(column) in {"identifier", "unclassified"}

must_go(column) if {
	restricted(column)
	column.nested
}

must_go(column) if {
	"quasi" in column.classes
	"sensitive" in column.classes
}

generalization(type) := "{truncate: year}" if {
	regex.match(`^(DATE|TIMESTAMP)`, type)
} else := "{bucket: 10}" if {
	regex.match(`INT$|^(INTEGER|DECIMAL|DOUBLE|FLOAT)`, type)
} else := "{prefix: 2}" if {
	type == "VARCHAR"
} else := "redact"

yaml_name(name) := name if {
	regex.match(`^[A-Za-z_]\w*$`, name)
	not lower(name) in {"true", "false", "null"}
} else := json.marshal(name)
