# Groups are counted in people, so a release must know whose each row is.
package builtin

violations contains violation("subject", reason, subject_fix) if {
	releasing
	input.anonymize.subject == ""
	reason := sprintf(
		"the result has %d subject columns, so it is not clear whose rows they are",
		[count(subject_columns)],
	)
}

violations contains violation_at("subject", name, [id], reason, subject_fix) if {
	releasing
	name := input.anonymize.subject
	name != ""
	not name in subject_columns
	id := sprintf("%s.%s", [input.target.name, name])
	reason := sprintf("%s is not a subject column: its values are not a person's key, passed on unchanged", [name])
}

subject_fix := sprintf("set `subject` to one of: %s", [concat(", ", subject_columns)]) if {
	count(subject_columns) > 0
} else := sprintf("select one of these, unchanged: %s", [concat(", ", input_subjects)]) if {
	count(input_subjects) > 0
} else := declare_subject
