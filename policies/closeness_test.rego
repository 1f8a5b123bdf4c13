package builtin_test

with_t := {"anonymize": {"t": 0.2}}

at_distance(distances) := measured({"diversity": {"illness": 2}, "distances": distances})

test_no_group_is_farther_than_t if {
	allowed([release([illness]), with_t])
	allowed([release([illness]), with_t, at_distance({"illness": 0})])
	allowed([release([illness]), with_t, at_distance({"illness": 0.2})])
	denials([release([illness]), with_t, at_distance({"illness": 0.200001})]) == {"t-closeness illness"}
	allowed([release([illness]), at_distance({"illness": 0.9})])
}

test_a_distance_that_was_not_measured_is_too_far if {
	denials([release([illness]), with_t, at_distance({})]) == {"t-closeness illness"}
	denials([release([illness]), with_t, measured({"diversity": {"illness": 2}})]) == {"t-closeness illness"}
	allowed([release([illness]), with_t, measured({"rows": 0})])
}

test_an_append_without_rows_cannot_claim_t_for_the_table if {
	nothing_new := [release([illness]), with_t, at_distance({"illness": 0.3}), {"measured": {"rows": 0}}]
	denials(nothing_new) == {"t-closeness illness"}
}

test_an_erasure_keeps_t if {
	erasure := {
		"action": "erase", "object": "core.out", "principal": {"name": "sam", "roles": ["steward"]},
		"anonymize": {"k": 5, "l": 2, "t": 0.2},
	}
	allowed([erasure, at_distance({"illness": 0.2})])
	denials([erasure, at_distance({"illness": 0.3})]) == {"t-closeness"}
	denials([erasure, at_distance({})]) == {"t-closeness"}
}
