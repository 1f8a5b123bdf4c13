package builtin_test

test_a_release_needs_a_true_subject if {
	allowed([release([amount])])
	denials([release([amount]), {"anonymize": {"subject": "amount"}}, techniques({"id": "drop"})]) == {"subject amount"}
	denials([release([]), {"anonymize": {"subject": ""}, "target": {"columns": [amount]}}]) == {"subject"}
}

test_two_subjects_need_a_choice if {
	doctor := object.union(column("doctor", ["identifier"]), {"subject": "staff"})
	both := object.union(release([doctor]), techniques({"id": "drop", "doctor": "drop"}))
	allowed([both, {"anonymize": {"subject": "doctor"}}])
	some v in violations([both, {"anonymize": {"subject": ""}}])
	v.fix == "set `subject` to one of: id, doctor"
}

test_the_fix_names_the_subjects_of_the_inputs if {
	inputs := [object.union(table("raw"), {"subjects": ["id"]})]
	some v in violations([release([]), {"inputs": inputs, "target": {"columns": [amount]}}])
	v.fix == "aggregate with GROUP BY, or select one of these, unchanged: raw.t.id"
}
