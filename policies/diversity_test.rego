package builtin_test

test_l_has_a_minimum_where_something_is_sensitive if {
	denials([release([illness]), {"anonymize": {"l": 1}}]) == {"l-diversity illness"}
	denials([release([illness])]) == {"l-diversity illness"} with data.settings.min_l as 3
	allowed([release([zip]), {"anonymize": {"l": 1}}])
}

test_each_group_has_l_values if {
	allowed([release([illness]), measured({"diversity": {"illness": 2}})])
	alike := measured({"diversity": {"illness": 1}})
	denials([release([illness]), alike]) == {"l-diversity illness"}
	denials([release([illness]), alike, techniques({"illness": "pseudonymize"})]) == {"l-diversity illness"}
	allowed([release([illness]), alike, techniques({"illness": "redact"})])
	allowed([release([illness]), alike, techniques({"illness": "drop"})])
	allowed([release([zip, illness]), alike, aggregated(["zip"], [])])
}

test_a_sensitive_value_is_not_nested if {
	denials([release([object.union(illness, {"nested": true})])]) == {"l-diversity illness"}
	allowed([release([object.union(amount, {"nested": true})])])
}

test_rows_that_a_secret_chose_leave_only_aggregated if {
	every class in ["sensitive", "unclassified"] {
		every kind in ["filter", "join"] {
			denials([release([zip]), influenced("x", class, kind)]) == {"l-diversity x"}
			allowed([release([zip]), influenced("x", class, kind), aggregated(["zip"], [])])
		}
	}
	allowed([release([zip]), influenced("x", "sensitive", "null_check")])
	allowed([release([zip]), influenced("x", "quasi", "filter")])
}

test_or_with_that_column_itself_under_l if {
	chosen := influenced("illness", "sensitive", "filter")
	allowed([release([illness]), chosen])
	denials([release([illness]), chosen, techniques({"illness": "redact"})]) == {"l-diversity illness"}
	denials([release([object.union(illness, {"origin": "core.out.illness"})]), chosen]) == {"l-diversity illness"}
}

test_redacting_hides_no_telling_null if {
	telling := object.union(illness, {"telling_nulls": true})
	denials([release([telling]), techniques({"illness": "redact"})]) == {"l-diversity illness"}
}
