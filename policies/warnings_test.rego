package builtin_test

import data.builtin

# The gate's answer, with each warning as "RULE" or "RULE COLUMN", and each violation as the same after "deny".
verdict(parts, enforce) := labelled("", found.warnings) | labelled("deny", found.violations) if {
	found := decide(parts, enforce)
}

decide(parts, enforce) := found if {
	document := object.union_n(parts)
	found := builtin.decision with input as document with data.settings.enforce as enforce
}

labelled(prefix, found) := {trim_space(concat(" ", [prefix, v.rule, object.get(v, "column", "")])) | some v in found}

reading_people(area) := {
	"inputs": [{"name": "raw.t", "zone": "raw", "area": area, "people": true}],
	"principal": {"clearance": ["*"]},
}

totals_of_people := object.union(step([amount]), reading_people("protected"))

waiving(rule, names, expires) := {
	"today": "2030-06-01",
	"step": {"origin": "files"},
	"waivers": [{
		"rule": rule, "columns": names, "expires": expires,
		"approved_by": "kim", "approver_roles": ["steward"],
	}],
}

valid_waiver(rule, names) := waiving(rule, names, "2030-06-01")

dominated(cells) := object.union_n([
	release([object.union(illness, {"type": "INTEGER"})]),
	aggregated([], [measure("sum", "illness")]),
	measured({"thin_cells": {"m": 0}, "dominated_cells": {"m": cells}}),
])

singled_out(share) := object.union(
	release([zip, amount]),
	measured({"public_risk": {"columns": ["zip", "amount"], "unique": share}}),
)

own_warning(fields) := {"project_warnings": [object.union({"rule": "own", "message": "m"}, fields)]}

test_people_who_leave_a_protected_table_without_a_block_are_unmeasured if {
	verdict([totals_of_people], []) == {"unmeasured"}
	verdict([totals_of_people, protected], []) == set()
	verdict([totals_of_people, reading_people("open")], []) == set()
	verdict([totals_of_people, {"inputs": [object.union(table("raw"), {"area": "protected"})]}], []) == set()
	verdict([release([amount]), reading_people("protected")], []) == set()
}

test_a_load_of_peoples_values_is_unmeasured if {
	load := {"inputs": [], "target": {"zone": "raw"}}
	theirs := object.union(amount, {"person": 1})
	verdict([step([theirs]), load, {"source": "crm"}], []) == {"unmeasured"}
	verdict([step([theirs]), load], []) == {"unmeasured"}
	verdict([step([amount]), load, {"source": "crm"}], []) == set()
	verdict([step([theirs])], []) == set()
}

test_unmeasured_gives_way_to_anonymize_required_unless_that_is_waived if {
	zips := [step([zip]), reading_people("protected")]
	verdict(zips, ["unmeasured"]) == {"deny anonymize-required zip"}
	verdict(array.concat(zips, [valid_waiver("anonymize-required", ["zip"])]), []) == {"unmeasured"}
}

test_an_enforced_warning_is_a_denial if {
	verdict([totals_of_people], ["unmeasured"]) == {"deny unmeasured"}
	verdict([totals_of_people], ["dominance"]) == {"unmeasured"}
	verdict([totals_of_people, own_warning({})], ["own"]) == {"deny own", "unmeasured"}
}

test_a_waiver_silences_a_warning_about_the_step_whatever_columns_it_names if {
	every enforce in [[], ["unmeasured", "uniqueness"]] {
		verdict([totals_of_people, valid_waiver("unmeasured", [])], enforce) == set()
		verdict([totals_of_people, valid_waiver("unmeasured", ["other"])], enforce) == set()
		verdict([singled_out(0.4), valid_waiver("uniqueness", [])], enforce) == set()
	}
	verdict([totals_of_people, valid_waiver("uniqueness", [])], []) == {"unmeasured"}
}

test_a_flawed_waiver_denies_only_if_its_warning_does if {
	expired := [totals_of_people, waiving("unmeasured", [], "2030-05-31")]
	verdict(expired, []) == {"unmeasured", "waiver"}
	verdict(expired, ["unmeasured"]) == {"deny unmeasured", "deny waiver"}
	some warning in decide(expired, []).warnings
	warning.reason == "the waiver of unmeasured for the step does not hold: it expired on 2030-05-31"
}

test_a_projects_warning_can_be_waived if {
	verdict([step([amount]), own_warning({}), valid_waiver("own", [])], ["own"]) == set()
	verdict([step([amount]), own_warning({"column": "a"}), valid_waiver("own", ["A"])], []) == set()
	verdict([step([amount]), own_warning({"column": "a"}), valid_waiver("own", [])], []) == {"own a"}
}

test_a_projects_warning_makes_no_violation_waivable if {
	small := [release([zip]), measured({"smallest_group": 1}), valid_waiver("k-anonymity", ["zip"])]
	copied := {"project_warnings": violations(small)}
	verdict(array.concat(small, [copied]), []) == {"deny k-anonymity zip", "deny waiver"}
}

test_a_dominated_measure_warns_and_with_max_share_is_denied if {
	verdict([dominated(0)], []) == set()
	verdict([dominated(2)], []) == {"dominance m"}
	verdict([dominated(0), {"anonymize": {"max_share": 0.9}}], []) == set()
	verdict([dominated(2), {"anonymize": {"max_share": 0.9}}], []) == {"deny dominance m"}
	some warning in decide([dominated(2)], []).warnings
	contains(warning.message, "over 85% of it. Fix: add `max_share: 0.85`")
}

test_a_waiver_of_dominance_names_the_measure_or_its_column if {
	verdict([dominated(2), valid_waiver("dominance", ["M"])], ["dominance"]) == set()
	verdict([dominated(2), valid_waiver("dominance", ["Illness"])], ["dominance"]) == set()
	verdict([dominated(2), valid_waiver("dominance", ["zip"])], []) == {"dominance m"}
}

test_public_columns_that_single_out_too_many_rows_warn if {
	verdict([singled_out(0.2)], []) == set()
	some warning in decide([singled_out(0.4126)], []).warnings
	warning.rule == "uniqueness"
	warning.reason == "the values of zip, amount single out 41.3% of the rows of core.out, and max_unique allows 20%"
	startswith(warning.fix, "round, bucket, truncate or drop amount ")
}

test_an_enforced_warning_does_not_deny_an_erasure if {
	erase := {"action": "erase", "inputs": [], "principal": {"name": "kim", "roles": ["steward"], "clearance": []}}
	verdict([erase, own_warning({})], ["own"]) == {"own"}
	verdict([erase, own_warning({}), {"operation": "lift customer"}], ["own"]) == {"deny own"}

	# A step that an erasure runs again is judged like any other, since it may have been edited since it last passed.
	rebuild := {"principal": {"name": "sluice:erasure", "roles": ["engineer", "system"]}}
	verdict([totals_of_people, rebuild], ["unmeasured"]) == {"deny unmeasured"}
	verdict([totals_of_people, {"principal": {"name": "sluice:erasure"}}], ["unmeasured"]) == {"deny unmeasured"}
}
