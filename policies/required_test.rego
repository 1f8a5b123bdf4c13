package builtin_test

required_fix(parts) := [v.fix | some v in violations(parts); v.rule == "anonymize-required"][0]

test_unrestricted_columns_need_no_block if {
	allowed([step([amount, column("a", ["anonymized"]), column("p", ["pseudonym"])])])
}

test_restricted_columns_need_a_block_or_a_protected_target if {
	denials([step([zip, illness, amount])]) == {"anonymize-required zip", "anonymize-required illness"}
	denials([step([person])]) == {"anonymize-required id", "identifier id"}
	denials([step([column("x", ["unclassified"])])]) == {"anonymize-required x", "unclassified x"}
	allowed([step([person, zip, illness]), protected])
	allowed([release([zip, illness])])
}

test_every_restricted_influence_needs_a_block if {
	every class in ["identifier", "quasi", "sensitive", "unclassified"] {
		every kind in ["filter", "null_check", "join", "group", "window", "sort", "count"] {
			denials([step([amount]), influenced("x", class, kind)]) == {"anonymize-required x"}
		}
	}
	allowed([step([amount]), influenced("x", "sensitive", "filter"), protected])
}

test_the_fix_is_a_block_that_would_do if {
	columns := [
		person, zip, illness, amount,
		column("e mail", ["identifier"]),
		column("both", ["quasi", "sensitive"]),
		object.union(column("drugs", ["sensitive"]), {"nested": true}),
		object.union(column("born", ["quasi"]), {"type": "DATE"}),
		object.union(column("age", ["quasi"]), {"type": "BIGINT"}),
		column("country", ["quasi"]),
	]
	contains(required_fix([step(columns)]), concat("", [
		`anonymize: {k: 5, subject: id, columns: {zip: {prefix: 2}, "e mail": drop, both: drop, drugs: drop, `,
		`born: {truncate: year}, age: {bucket: 10}}}`,
	]))
}

test_the_fix_leaves_a_column if contains(required_fix([step([person])]), "{id: pseudonymize}}")

test_the_fix_says_where_to_get_a_subject if {
	inputs := [object.union(table("raw"), {"subjects": ["id"]})]
	contains(required_fix([step([zip]), {"inputs": inputs}]), "also select raw.t.id unchanged")
	contains(required_fix([step([zip])]), "one_row_per_person")
}

test_the_fix_foresees_that_a_secret_has_chosen_the_rows if {
	chosen := [step([person, zip]), influenced("illness", "sensitive", "filter"), {"sql": "select"}]
	startswith(required_fix(chosen), "aggregate the rows with GROUP BY")
}

test_the_fix_drops_what_is_about_someone_else if {
	agent := object.union(column("agent", ["identifier"]), {"subject": "agent", "mentioned": true, "person": 2})
	fix := required_fix([step([agent, person, amount, object.union(zip, {"person": 2})])])
	contains(fix, "subject: id, columns: {agent: drop, zip: drop}")
}

test_the_fix_for_names_alone_may_be_a_waiver if {
	names := required_fix([step([column("name", ["identifier"])])])
	contains(names, "{rule: anonymize-required, columns: [name], ")
	contains(names, "{rule: identifier, columns: [name], ")
	not contains(required_fix([step([column("name", ["identifier"]), zip])]), "waivers")
}

test_the_fix_for_totals_by_person_keeps_a_key if {
	by_person := [step([person, amount]), {"step": {"operations": ["aggregation"]}}]
	contains(required_fix(by_person), "columns: {id: pseudonymize}")
	not contains(required_fix([step([person, amount])]), "pseudonymize")
}
