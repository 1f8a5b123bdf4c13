package builtin_test

scanned(kind, evidence, matches, look_alikes) := [step([amount]), measured({"findings": [{
	"column": "amount", "kind": kind, "evidence": evidence,
	"count": matches, "look_alikes": look_alikes, "rows": [3, 8],
}]})]

test_a_certain_match_is_denied_with_its_rows_and_the_fixes if {
	some v in violations(scanned("email", "certain", 2, 1000))
	[v.rule, v.column] == ["personal-data", "amount"]
	v.reason == "amount holds 2 of the kind email, first in rows 3, 8"
	every fix in ["area: protected", "{amount: scrub}", "waivers"] {
		contains(v.fix, fix)
	}
}

test_matches_are_weighed_against_their_look_alikes if {
	not allowed(scanned("payment_card", "bare", 1, 1))
	allowed(scanned("payment_card", "bare", 1, 2))
	allowed(scanned("payment_card", "grouped", 1000, 9000))
}

test_many_matches_need_a_smaller_share_if_they_have_a_check_digit if {
	not allowed(scanned("payment_card", "bare", 20, 60))
	allowed(scanned("payment_card", "bare", 19, 40))
	allowed(scanned("phone", "grouped", 20, 60))
}

test_an_incomplete_finding_is_denied if {
	denials([step([amount]), measured({"findings": [{"column": "amount"}]})]) == {"personal-data amount"}
}

test_rows_that_were_not_scanned_are_denied if {
	denials([step([amount]), {"phase": "after", "measured": {"rows": 1}}]) == {"personal-data"}
	denials([step([amount]), measured({"findings": null})]) == {"personal-data"}
	allowed([step([amount]), {"phase": "after", "measured": {"rows": 0}}])
}

test_a_protected_target_takes_any_value if {
	allowed(array.concat(scanned("email", "certain", 2, 0), [protected]))
}

test_scrub_lifts_no_restriction if {
	denials([release([column("note", ["unclassified"])]), techniques({"note": "scrub"})]) == {"unclassified note"}
}
