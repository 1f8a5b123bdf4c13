# The fix for a step that lacks an anonymize block. It fits the query, and deals with all that the gate can foresee.
package builtin

required_fix := "set `area: protected`, or write a table in place of the view" if {
	input.step.mode == "view"
} else := sprintf("remove %s from ORDER BY", [listed(sort(tie_breakers))]) if {
	only_tie_breakers_are_restricted
	not "unmeasured" in data.settings.enforce
} else := sprintf("a waiver holds for one step, so add %s here too", [waiver_text(waivers_for_names)]) if {
	passes_on_waived_names
} else := concat("", [measuring_fix, or_waive_names])

# A violation whose fix is undefined would be undefined too, and so let the step pass.
default measuring_fix := "add an `anonymize` block to the step; or set `area: protected`"

measuring_fix := sprintf("%s; or %s", [way_to_release, way_to_protect])

default way_to_protect := "set `area: protected`"

way_to_protect := "declare the sink `protected: true` if it is" if delivering

way_to_release := report_fix if {
	is_a_report
} else := row_fix if {
	count(subject_columns) > 0
} else := report_fix if {
	input.report
} else := row_fix

# A result with the key of the very kind of person who would be counted can only be released as rows.
is_a_report if {
	counted := input.report.aggregates[0].subject.subject
	not input.report.bypasses
	not counted in {column.subject | some column in input.target.columns}
}

suggested_k := max({5, data.settings.min_k, object.get(input, ["anonymize", "k"], 0)})

# Reports

report_fix := with_findings(sprintf("add `anonymize: {%s}` to the step", [report_block]))

recount_fix := with_findings(sprintf("change the block to `anonymize: {%s}`", [report_block]))

with_findings(first_step) := concat("; and ", array.concat([first_step], more)) if {
	more := sort({finding.fix | some finding in report_findings; not waived(finding)})
}

counts_the_wrong_people if {
	releasing_rows
	is_a_report
}

# A result with a subject column would be taken for rows, unless the block names whom to count.
report_block := sprintf("k: %v, subject: %s", [suggested_k, yaml_name(input.report.aggregates[0].subject.subject)]) if {
	count(subject_columns) > 0
} else := sprintf("k: %v", [suggested_k])

# Tie-breakers

# Identifiers that the statement names once, to sort by them.
tie_breakers contains name if {
	some influence in input.target.influences
	influence.class == "identifier"
	influence.kind in {"sort", "window"}
	name := short_name(influence)
	regex.match(`^\w+$`, name)
	count(regex.find_n(sprintf(`(?i)\b%s\b`, [name]), input.sql, 2)) == 1
	regex.match(sprintf(`(?is)\border\s+by\b.*\b%s\b`, [name]), input.sql)
}

only_tie_breakers_are_restricted if {
	count(tie_breakers) > 0
	every influence in input.target.influences {
		short_name(influence) in tie_breakers
	}
	every column in input.target.columns {
		not restricted(column)
	}
}

# Names of staff

# If only identifiers stand in the way, anonymizing may drop all that the table is for, as in a list of contacts.
default or_waive_names := ""

or_waive_names := sprintf("; or, if these are staff who may be named, add %s", [waiver_text(waivers_for_names)]) if {
	not is_a_report
	only_names_are_restricted
}

only_names_are_restricted if {
	readable_columns.identifier
	every column in input.target.columns {
		not reveals_more_than_a_name(column)
	}
	every influence in input.target.influences {
		influence.class == "identifier"
	}
}

passes_on_waived_names if {
	only_names_are_restricted
	count(origins_of_people) == 0
	every column in readable_columns.identifier {
		count(column.waivers) > 0
	}
}

reveals_more_than_a_name(column) if {
	some class in column.classes
	class in {"quasi", "sensitive", "unclassified"}
}

waivers_for_names := object.union(
	{
		"anonymize-required": {cause.column | some cause in restricted_causes(input.target)},
		"identifier": {column.name | some column in readable_columns.identifier},
	},
	{"unmeasured": set() | "unmeasured" in data.settings.enforce; count(origins_of_people) > 0},
)

# Rows

row_fix := sprintf("aggregate the rows with GROUP BY, and add `anonymize: {k: %v}` to the step", [suggested_k]) if {
	must_be_aggregated
} else := sprintf("add to the step: %s", [suggested_block(own_subject.name)]) if {
	own_subject
} else := sprintf("also select %s unchanged, and add to the step: %s", [subject, block]) if {
	count(input_subjects) == 1
	some subject in input_subjects
	block := suggested_block(regex.replace(subject, `^[^.]*\.[^.]*\.`, ""))
} else := sprintf("also select the key of the person whom each row is about (one of %s), and add to the step: %s", [
	concat(", ", input_subjects),
	suggested_block(""),
]) if {
	count(input_subjects) > 1
} else := sprintf("aggregate the rows with GROUP BY, and add `anonymize: {k: %v}` to the step; or %s", [
	suggested_k,
	obtain_subject,
]) if {
	input.sql
} else := sprintf("%s, and add to the step: %s", [declare_subject, suggested_block("_person")])

# Being among rows that a secret chose gives it away, however they are generalized.
must_be_aggregated if {
	input.sql
	some influence in input.target.influences
	influence.class in {"sensitive", "unclassified"}
	influence.kind in {"filter", "join"}
	not influence.origin in {column.origin | some column in input.target.columns; keeps_its_secret(column)}
}

keeps_its_secret(column) if {
	"sensitive" in column.classes
	not must_go(column)
}

# The key of the person whom a row is about goes before that of someone whom it mentions.
own_subject := array.concat(
	[column | some column in input.target.columns; column.subject; not column.mentioned],
	[column | some column in input.target.columns; column.subject],
)[0]

suggested_block(subject) := sprintf("anonymize: {%s}", [concat(", ", entries)]) if {
	techniques := [sprintf("%s: %s", [yaml_name(column.name), suggested(column, subject)]) |
		some column in input.target.columns
	]
	entries := array.flatten([
		[sprintf("k: %v", [suggested_k])],
		[sprintf("l: %v", [data.settings.min_l]) | data.settings.min_l > 2],
		[sprintf("subject: %s", [yaml_name(subject)]) | subject != ""],
		[sprintf("columns: {%s}", [concat(", ", techniques)]) | count(techniques) > 0],
	])
}

suggested(column, subject) := "pseudonymize" if {
	column.name == subject
	needs_pseudonym
} else := "drop" if {
	column.name != subject
	must_go(column)
} else := generalization(column) if {
	column.name != subject
	"quasi" in column.classes
}

needs_pseudonym if not something_remains

# Totals by person would lose their meaning without a key. A pseudonym beside quasi-identifiers might be denied later.
needs_pseudonym if {
	"aggregation" in input.step.operations
	not open_sink
	every column in input.target.columns {
		not "quasi" in column.classes
	}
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

must_go(column) if {
	restricted(column)
	is_anothers(column, own_subject)
}

must_go(column) if {
	open_sink
	"pseudonym" in column.classes
}

# Only in a code does a prefix stand for a larger area. Other text, such as a country, stays as it is and is measured.
generalization(column) := "{truncate: year}" if {
	regex.match(`^(DATE|TIMESTAMP)`, column.type)
} else := "{prefix: 2}" if {
	regex.match(`(?i)zip|post_?(al)?_?code|plz`, sprintf("%s %s", [column.name, object.get(column, "origin", "")]))
} else := "{bucket: 10}" if {
	regex.match(`INT$|^(INTEGER|DECIMAL|DOUBLE|FLOAT)`, column.type)
}
