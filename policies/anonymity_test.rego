package builtin_test

test_k_has_a_minimum if {
	allowed([release([zip])])
	denials([release([zip]), {"anonymize": {"k": 4}}]) == {"k-anonymity"}
	denials([release([zip])]) == {"k-anonymity"} with data.settings.min_k as 6
}

test_the_smallest_group_has_k_subjects if {
	allowed([release([zip]), measured({})])
	denials([release([zip]), measured({"smallest_group": 4})]) == {"k-anonymity zip"}
	denials([release([zip]), measured({}), {"anonymize": {"k": 6}}]) == {"k-anonymity zip"}
	denials([release([amount]), measured({"smallest_group": 4})]) == {"k-anonymity"}
}

test_an_empty_release_passes if {
	allowed([release([zip, illness]), measured({"rows": 0, "input_rows": 0, "withheld_rows": 0, "smallest_group": 0})])
}

test_groups_are_measured_on_every_released_quasi_column if {
	aged := release([zip, column("age", ["quasi"]), amount])
	denials([aged, measured({})]) == {"k-anonymity age"}
	denials([aged, techniques({"age": "pseudonymize"}), measured({})]) == {"k-anonymity age"}
	allowed([aged, techniques({"age": "drop"}), measured({})])
	denials([aged, aggregated(["zip", "amount"], []), measured({})]) == {"k-anonymity amount"}
}

test_a_restricted_measure_rests_on_k_subjects if {
	mean := object.union(release([illness]), aggregated([], [measure("avg", "illness")]))
	allowed([mean, measured({"thin_cells": {"m": 0}})])
	denials([mean, measured({"thin_cells": {"m": 1}})]) == {"k-anonymity illness"}
	denials([mean, measured({})]) == {"k-anonymity illness"}
	allowed([release([amount]), aggregated([], [measure("avg", "amount")]), measured({})])
}

test_suppression_has_a_maximum if {
	denials([release([zip]), measured({"withheld_rows": 11})]) == {"suppression zip"}
	denials([release([amount]), measured({"withheld_rows": 11})]) == {"suppression"}
	allowed([release([zip]), measured({"withheld_rows": 29}), {"anonymize": {"max_suppression": 0.29}}])
}

test_what_was_not_measured_fails if {
	found := denials([release([zip, illness]), {"phase": "after"}])
	found == {"k-anonymity zip", "l-diversity illness", "suppression zip", "personal-data"}
}
