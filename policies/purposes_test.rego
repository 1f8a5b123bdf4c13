package builtin_test

billing_table := object.union(table("raw"), {"area": "protected", "purposes": ["billing"], "purposes_from": ["raw.t"]})

query_for(purpose) := {
	"action": "query",
	"principal": {"name": "eve", "roles": ["engineer"], "clearance": [], "grants": [{"scope": "raw", "purpose": purpose}]},
	"zones": zones,
	"inputs": [billing_table],
}

test_a_grant_opens_a_table_only_for_its_purposes if {
	allowed([query_for("Billing")])
	denials([query_for("ads")]) == {"purpose"}
	denials([query_for("billing"), {"inputs": [object.union(billing_table, {"purposes": []})]}]) == {"purpose"}
	denials([query_for("billing"), {"principal": {"grants": []}}]) == {"clearance"}
}

test_a_standing_clearance_serves_only_reviewed_steps if {
	standing := {"principal": {"clearance": ["raw"], "grants": []}, "inputs": [billing_table]}
	denials([query_for(""), standing]) == {"purpose"}
	allowed([step([amount]), protected, standing, {"step": {"origin": "files"}}])
	denials([step([amount]), protected, standing, {"step": {"origin": "api"}}]) == {"purpose"}
	allowed([query_for(""), {"principal": {"clearance": ["*"]}}])
}

test_an_open_copy_of_a_table_with_purposes_is_warned_of if {
	copying := {"principal": {"clearance": ["*"]}, "inputs": [billing_table], "step": {"mode": "overwrite"}}
	verdict([step([amount]), copying], []) == {"open-copy"}
	verdict([step([amount]), copying, protected], []) == set()
	verdict([step([amount]), copying, {"target": {"purposes_from": ["core.out"]}}], []) == set()
}
