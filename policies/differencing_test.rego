package builtin_test

differing(differences) := object.union(release([amount]), measured({"differences": differences}))

from_version(version) := {"measure": "pay", "table": "delivery.pay", "version": version, "cells": version}

only_message(parts) := warning.message if {
	found := decide(parts, []).warnings
	count(found) == 1
	some warning in found
}

test_a_difference_is_a_warning_until_it_is_enforced if {
	verdict([differing([])], []) == set()
	verdict([differing([from_version(1)])], []) == {"differencing pay"}
	verdict([differing([from_version(1)])], ["differencing"]) == {"deny differencing pay"}
}

test_differencing_names_the_other_releases_and_proposes_epsilon if {
	message := only_message([differing([from_version(1), from_version(2)])])
	contains(message, "in 1 cell from delivery.pay, version 1, and in 2 cells from delivery.pay, version 2;")
	contains(message, "Fix: release it with `epsilon: 1`")
	contains(only_message([differing([from_version(v) | some v in [1, 2, 3, 4, 5]])]), "version 2, and from 3 more;")
	contains(only_message([differing([object.union(from_version(1), {"within": true})])]), "of delivery.pay itself")
}

test_a_block_is_told_to_become_a_report_in_plain_sql if {
	contains(only_message([dominated(0), {"measured": {"differences": [from_version(1)]}}]), "as a report in plain SQL")
}

test_a_waiver_silences_differencing_for_its_measures_or_for_all if {
	differs := differing([from_version(1)])
	verdict([differs, valid_waiver("differencing", ["pay"])], ["differencing"]) == set()
	verdict([differs, valid_waiver("differencing", [])], ["differencing"]) == set()
	verdict([differs, valid_waiver("differencing", ["bonus"])], []) == {"differencing pay"}
	verdict([differs, valid_waiver("dominance", [])], []) == {"differencing pay"}
	verdict([differs, waiving("differencing", [], "2030-05-31")], []) == {"differencing pay", "waiver"}
}

test_a_waiver_of_all_measured_columns_silences_differencing if {
	differs := differing([object.union(from_version(1), {"columns": ["salary", "Bonus"]})])
	verdict([differs, valid_waiver("differencing", ["Salary", "bonus"])], ["differencing"]) == set()
	verdict([differs, valid_waiver("differencing", ["salary"])], []) == {"differencing pay"}
}

test_differencing_has_advice_for_small_cells if {
	contains(only_message([differing([from_version(1)])]), "of k; for small cells, wait until k people have changed")
}

by_erased := object.union(from_version(1), {"only_erased": true})

erasure_with(roles) := {"principal": {"name": "sluice:erasure", "roles": roles}}

test_a_difference_by_the_erased_does_not_deny_the_run_of_an_erasure if {
	found := verdict([differing([by_erased]), erasure_with(["admin", "system"])], ["differencing"])
	"differencing pay" in found
	not "deny differencing pay" in found
	"deny differencing pay" in verdict([differing([by_erased]), erasure_with(["admin"])], ["differencing"])
}

test_a_difference_by_anybody_else_denies_the_run_of_an_erasure if {
	differs := differing([by_erased, from_version(2)])
	"deny differencing pay" in verdict([differs, erasure_with(["admin", "system"])], ["differencing"])
}
