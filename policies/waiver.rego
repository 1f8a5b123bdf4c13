# A waiver lifts one rule for some columns. The gate's answer is `upheld`: the violations that no waiver lifts.
package builtin

upheld contains v if {
	some v in violations
	not waived(v)
}

# Says why a waiver that was meant for a violation does not lift it.
upheld contains violation("waiver", reason, "correct or renew the waiver, or remove it") if {
	some v in violations
	not waived(v)
	some waiver in input.waivers
	covers(waiver, v)
	some flaw in flaws(waiver)
	reason := sprintf("the waiver of %s for %s does not hold: %s", [waiver.rule, concat(", ", waiver.columns), flaw])
}

waived(v) if {
	some waiver in input.waivers
	covers(waiver, v)
	count(flaws(waiver)) == 0
}

covers(waiver, v) if {
	waiver.rule == v.rule
	some name in waiver.columns
	lower(name) == lower(v.column)
}

flaws(waiver) := [flaw |
	some flaw, holds in {
		sprintf("only these rules can be waived: %s", [concat(", ", data.waivers.rules)]): is_waivable(waiver),
		sprintf("%s is no user with the role steward", [waiver.approved_by]): is_approved(waiver),
		sprintf("it expired on %s", [waiver.expires]): object.get(input, "today", "9999") <= waiver.expires,
		"a step from the API has had no review": object.get(input, ["step", "origin"], "api") == "files",
	}
	not holds
]

is_waivable(waiver) := waiver.rule in data.waivers.rules

is_approved(waiver) := "steward" in waiver.approver_roles
