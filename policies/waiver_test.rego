package builtin_test

import data.builtin

waiver := {
	"rule": "identifier", "columns": ["Agent"], "reason": "staff", "expires": "2030-06-01",
	"approved_by": "kim", "approver_roles": ["steward"],
}

upheld(changes, more) := {v.rule | some v in found} if {
	waiving := {"waivers": [object.union(waiver, changes)], "today": "2030-06-01", "step": {"origin": "files"}}
	document := object.union_n([release([column("agent", ["identifier"])]), waiving, more])
	found := builtin.upheld with input as document
}

test_a_waiver_lifts_its_rule_for_its_columns if {
	upheld({}, {}) == set()
	upheld({"columns": ["other"]}, {}) == {"identifier"}
	upheld({"rule": "measure"}, {}) == {"identifier"}
}

test_a_flawed_waiver_lifts_nothing if {
	upheld({"expires": "2030-05-31"}, {}) == {"identifier", "waiver"}
	upheld({"approver_roles": ["admin"]}, {}) == {"identifier", "waiver"}
	upheld({}, {"step": {"origin": "api"}}) == {"identifier", "waiver"}
}

test_group_sizes_cannot_be_waived if {
	small := object.union_n([{"target": {"columns": [person, zip]}}, measured({"smallest_group": 1})])
	upheld({"rule": "k-anonymity", "columns": ["zip"]}, small) == {"k-anonymity", "waiver"}
}

test_a_released_value_must_be_the_subjects_own if {
	theirs := object.union(zip, {"person": 2})
	denials([release([theirs])]) == {"subject zip"}
	denials([release([theirs]), aggregated([], [measure("count", "zip")])]) == {"subject zip"}
	allowed([release([theirs]), techniques({"zip": "drop"})])
	allowed([release([object.union(amount, {"person": 2})])])
}

test_an_erasure_leaves_no_small_group if {
	erasing := {
		"action": "erase", "object": "shop.t", "inputs": [], "anonymize": {"k": 5, "l": 2},
		"principal": {"name": "kim", "roles": ["steward"], "clearance": []},
	}
	allowed([erasing, measured({})])
	denials([erasing, measured({"smallest_group": 4})]) == {"k-anonymity"}
	denials([erasing, measured({"diversity": {"illness": 1}})]) == {"k-anonymity"}
}
