# Groups are counted in people, so a release must know whose each row is.
package builtin

violations contains violation("subject", unclear_subject, subject_fix) if {
	releasing
	not reporting
	input.anonymize.subject == ""
}

violations contains violation_at("subject", name, [id], reason, subject_fix) if {
	releasing
	name := input.anonymize.subject
	name != ""
	not name in subject_columns
	id := sprintf("%s.%s", [input.target.name, name])
	reason := sprintf("%s is not a subject column: its values are not a person's key, passed on unchanged", [name])
}

violations contains violation_at("subject", column.name, path(column, class), reason, ownership_fix) if {
	releasing
	subject := columns[input.anonymize.subject]
	subject.subject
	some column in about_subjects
	is_anothers(column, subject)
	class := [class | some class in ["sensitive", "quasi"]; class in column.classes][0]
	reason := sprintf("%s is %s, and %s", [column.name, class_words[class], whose(column, subject)])
}

default unclear_subject := "the result has no subject column, and does not put several people's rows together"

unclear_subject := sprintf("the result has %d subject columns, so it is not clear whose rows they are", [found]) if {
	found := count(subject_columns)
	found > 0
}

is_anothers(column, subject) if object.get(column, "person", 0) != object.get(subject, "person", 0)

about_subjects contains column if {
	some column in released
	technique(column) != "redact"
	not opaque(column)
}

about_subjects contains column if {
	some measure in input.anonymize.aggregate.measures
	column := columns[measure.column]
}

whose(column, subject) := sprintf("is made of several people's values, so it is not %s's own", [subject.name]) if {
	column.person < 0
} else := sprintf("comes from a row that may be another person's than %s's", [subject.name])

ownership_fix := "join on the subject or its `references`, group or partition by the subject, or leave the column out"

subject_fix := recount_fix if {
	counts_the_wrong_people
} else := sprintf("set `subject` to one of: %s", [concat(", ", subject_columns)]) if {
	count(subject_columns) > 0
} else := sprintf("aggregate with GROUP BY, or select one of these, unchanged: %s", [concat(", ", input_subjects)]) if {
	count(input_subjects) > 0
} else := sprintf("aggregate with GROUP BY, or %s", [obtain_subject]) if {
	input.sql
} else := declare_subject

obtain_subject := sprintf("select the subject's key from a table that has it; if none has, %s", [declare_subject])

subject_columns := [column.name | some column in input.target.columns; column.subject]

input_subjects contains sprintf("%s.%s", [table.name, name]) if {
	some table in input.inputs
	some name in table.subjects
}

declare_subject := "say whose rows they are (`subject: KIND` on the source's key column, or `one_row_per_person: true`)"
