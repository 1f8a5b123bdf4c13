package builtin_test

private_report := object.union(sum_of_illness, {"anonymize": {"k": 1, "privacy": {"epsilon": 1, "delta": 0.000001}}})

spending(totals) := {"spending": [object.union(
	{"subject": "customer", "epsilon": 1, "delta": 0.000001, "total_epsilon": 3, "total_delta": 0.00001},
	totals,
)]}

test_noise_takes_the_place_of_k_and_of_measurements if {
	allowed([private_report, spending({})])
	allowed([private_report, spending({}), measured({})])
}

test_a_release_past_the_budget_is_denied if {
	denials([private_report, spending({"total_epsilon": 3.01})]) == {"privacy-budget"}
	denials([private_report, spending({"total_delta": 0.000011})]) == {"privacy-budget"}
}

test_declared_budgets_replace_the_built_in_one if {
	budgets := {"customer": {"epsilon": 9, "delta": 0.1, "per": "30d"}}
	allowed([private_report, spending({"total_epsilon": 9})]) with data.settings.privacy_budget as budgets
	other := spending({"subject": "employee"})
	denials([private_report, other]) == {"privacy-budget"} with data.settings.privacy_budget as budgets
}

test_an_effect_without_a_bound_is_denied if {
	unbounded := [{"measure": "m", "reason": "it is odd", "fix": "mend it"}, {"reason": "so is this", "fix": "too"}]
	denials([private_report, {"report": {"unbounded": unbounded}}]) == {"sensitivity m", "sensitivity"}
}

with_waiver(rule, name) := {
	"today": "2030-01-01",
	"step": {"origin": "files"},
	"waivers": [{
		"rule": rule, "columns": [name],
		"approved_by": "sam", "approver_roles": ["steward"], "expires": "2031-01-01",
	}],
}

rules_upheld(parts) := {v.rule | some v in decision(parts).violations}

test_no_waiver_puts_exact_values_beside_the_noise if {
	bypassing := {"report": {"bypasses": [{"table": "raw.t", "column": "zip"}]}}
	every parts in [
		[sum_of_illness, bypassing, with_waiver("subject", "zip")],
		[sum_of_illness, {"report": {"columns": [illness]}}, with_waiver("anonymize-required", "illness")],
		[report([column("name", ["identifier"])], []), with_waiver("identifier", "name")],
	] {
		rules_upheld(parts) == set()
		rules_upheld(array.concat(parts, [{"anonymize": private_report.anonymize}])) == {"sensitivity"}
	}
}
