package builtin_test

test_a_new_pseudonym_has_one_combination if {
	linked := object.union(release([zip]), techniques({"id": "pseudonymize"}))
	allowed([linked])
	allowed([linked, measured({"combinations": {"id": 1}})])
	denials([linked, measured({"combinations": {"id": 2}})]) == {"pseudonym id"}
	denials([linked, measured({})]) == {"pseudonym id"}
}

test_so_has_an_earlier_one if {
	linked := object.union(release([zip, column("p", ["pseudonym"])]), measured({"combinations": {"p": 2}}))
	denials([linked]) == {"pseudonym p"}
	allowed([linked, techniques({"p": "redact"})])
	allowed([linked, techniques({"p": "drop"})])
}

test_pseudonyms_are_joined_only_in_a_protected_area if {
	joined := influenced("p", "pseudonym", "join")
	denials([step([amount]), joined]) == {"pseudonym p"}
	denials([release([amount]), joined]) == {"pseudonym p"}
	allowed([step([amount]), joined, protected])
}
