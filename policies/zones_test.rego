package builtin_test

test_a_protected_zone_takes_no_open_table if {
	zone := {"zones": {"core": {"protected": true}}}
	denials([step([amount]), zone]) == {"protected-zone"}
	allowed([step([amount]), zone, protected])
}

test_a_table_that_is_left_open_needs_clearance_and_stays_out_of_open_areas if {
	zone := {"zones": {"raw": {"protected": true}}}
	denials([step([amount]), zone, protected]) == {"clearance"}
	cleared := {"principal": {"clearance": ["raw"]}}
	denials([step([amount]), zone, cleared]) == {"protected-zone"}
	allowed([step([amount]), zone, cleared, protected])
}

granularity_warnings(granularities, summaries) := [w.reason | some w in found.warnings] if {
	stated := {name: {"granularity": granularity} | some name, granularity in granularities}
	found := decision([step([amount]), {"zones": stated, "step": {"summaries": summaries}}])
}

test_a_step_keeps_to_its_zones_granularity if {
	endswith(granularity_warnings({"core": "Raw"}, ["n"])[0], "and core.out sums up several rows in n")
	granularity_warnings({"core": "raw"}, []) == []
	granularity_warnings({"core": "any"}, ["n"]) == []
	count(granularity_warnings({"raw": "raw", "core": "aggregated"}, [])) == 1
	granularity_warnings({"raw": "any", "core": "aggregated"}, []) == []
}
