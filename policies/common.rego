# METADATA
# description: What the rules share. Each of the other files adds to `violations`.
# entrypoint: true
package builtin

restricted_classes := {"identifier", "quasi", "sensitive", "unclassified"}

restricted(column) if {
	some class in column.classes
	class in restricted_classes
}

# The first restricted class, in the order of how much it gives away.
worst_class(column) := [class |
	some class in ["identifier", "unclassified", "sensitive", "quasi"]
	class in column.classes
][0]

has_role(roles) if {
	some role in input.principal.roles
	role in roles
}

has_role(roles) if "everyone" in roles

open_target if {
	input.action == "write"
	input.target.area != "protected"
}

# Only an anonymize block with an open target lifts a restriction.
releasing if {
	open_target
	input.anonymize
}

releasing_rows if {
	releasing
	not input.anonymize.aggregate
	not input.anonymize.is_report
}

# The block leaves the aggregating to the step's SQL.
reporting if {
	releasing
	input.anonymize.is_report
}

columns[column.name] := column if some column in input.target.columns

technique(column) := object.get(input, ["anonymize", "columns", column.name], "none")

# The result's columns whose values reach the open target, changed or not.
released contains column if {
	open_target
	not input.anonymize
	some column in input.target.columns
}

released contains column if {
	releasing_rows
	some column in input.target.columns
	technique(column) != "drop"
	column.name != input.anonymize.subject
}

released contains column if {
	releasing_rows
	column := columns[input.anonymize.subject]
	technique(column) == "pseudonymize"
}

released contains column if {
	releasing
	some name in input.anonymize.aggregate.by
	column := columns[name]
}

# The pseudonym of a person's key is unique, and so shows nothing else that went into it.
# That of a zip code or a diagnosis can be told by how often it occurs.
opaque(column) if {
	technique(column) == "pseudonymize"
	some class in column.classes
	class in {"identifier", "unclassified", "pseudonym"}
}

is_pseudonym(column) if opaque(column)

is_pseudonym(column) if {
	not technique(column) in {"redact", "pseudonymize"}
	"pseudonym" in column.classes
}

violation(rule, reason, fix) := {
	"rule": rule,
	"reason": reason,
	"fix": fix,
	"message": sprintf("%s. Fix: %s", [reason, fix]),
}

violation_at(rule, name, path, reason, fix) := {
	"rule": rule,
	"column": name,
	"path": path,
	"reason": reason,
	"fix": fix,
	"message": sprintf("%s. Path: %s. Fix: %s", [reason, concat(" -> ", path), fix]),
}

# A violation that shares one message with the others of its rule and fix. That has the summary, and a part for each.
mergeable(v, summary, part) := object.union(v, {"part": part, "summary": summary})

class_words := {
	"identifier": "an identifier",
	"quasi": "a quasi-identifier",
	"sensitive": "sensitive",
	"unclassified": "unclassified",
}

# "a", "a and b", "a, b and c".
listed(texts) := sprintf("%s and %s", [concat(", ", array.slice(texts, 0, last)), texts[last]]) if {
	last := count(texts) - 1
	last > 0
} else := concat("", texts)

short_name(influence) := concat(".", array.slice(parts, 2, count(parts))) if parts := split(influence.column, ".")

yaml_name(name) := name if {
	regex.match(`^[A-Za-z_]\w*$`, name)
	not lower(name) in {"true", "false", "null"}
} else := json.marshal(name)

path(column, class) := object.get(column, ["paths", class], [column.name])
