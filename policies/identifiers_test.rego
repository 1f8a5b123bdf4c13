package builtin_test

test_identifiers_and_unclassified_columns_do_not_leave_readable if {
	every class in ["identifier", "unclassified"] {
		plain := release([column("x", [class])])
		denials([plain]) == {sprintf("%s x", [class])}
		denials([plain, techniques({"x": "prefix"})]) == {sprintf("%s x", [class])}
		every technique in ["drop", "redact", "pseudonymize"] {
			allowed([plain, techniques({"x": technique})])
		}
	}
}

test_an_aggregate_releases_only_what_it_is_by if {
	emails := release([column("email", ["identifier"]), zip])
	allowed([emails, aggregated(["zip"], [])])
	denials([emails, aggregated(["email"], [])]) == {"identifier email"}
	denials([emails, aggregated(["id"], [])]) == {"identifier id"}
}

test_identifiers_and_unclassified_columns_are_only_counted if {
	every class in ["identifier", "unclassified"] {
		plain := release([column("x", [class])])
		allowed([plain, aggregated([], [measure("count", "x"), measure("count", "")])])
		every function in ["sum", "avg", "median", "quantile", "min", "max"] {
			denials([plain, aggregated([], [measure(function, "x")])]) == {"measure x"}
		}
	}
}

test_an_extreme_is_one_persons_value if {
	mixed := release([zip, illness, amount])
	denials([mixed, aggregated([], [measure("min", "zip")])]) == {"measure zip"}
	denials([mixed, aggregated([], [measure("max", "illness")])]) == {"measure illness"}
	allowed([mixed, aggregated([], [measure("max", "amount"), measure("avg", "illness")])])
}

quantile(fraction) := aggregated([], [object.union(measure("quantile", "illness"), {"quantile": fraction})])

test_a_quantile_at_the_edge_is_an_extreme if {
	every fraction in [0.01, 0.5, 0.99] {
		allowed([release([illness]), quantile(fraction)])
	}
	every fraction in [0.009, 0.991] {
		denials([release([illness]), quantile(fraction)]) == {"measure illness"}
	}
}
