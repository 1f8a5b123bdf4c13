# A waiver lifts one rule for some columns, or silences a warning. `upheld` has the violations that no waiver lifts.
package builtin

upheld contains v if {
	some v in violations
	not waived(v)
}

# Says why a waiver that was meant for a violation does not lift it.
upheld contains flawed_waiver(waiver, flaw) if {
	some v in violations
	not waived(v)
	some waiver in input.waivers
	covers(waiver, v)
	some flaw in flaws_for_violation(waiver)
}

waived(v) if {
	some waiver in input.waivers
	covers(waiver, v)
	count(flaws_for_violation(waiver)) == 0
}

# The warning, with the flaws of any waiver that was meant for it; or nothing, if a waiver holds.
unless_silenced(warning) := set() if {
	some waiver in input.waivers
	covers_warning(waiver, warning)
	count(flaws(waiver)) == 0
} else := {warning} | {flawed_waiver(waiver, flaw) |
	some waiver in input.waivers
	covers_warning(waiver, warning)
	some flaw in flaws(waiver)
}

covers(waiver, v) if {
	waiver.rule == v.rule
	some name in waiver.columns
	lower(name) == lower(v.column)
}

# A measure also goes by the column that it measures.
covers(waiver, v) if {
	waiver.rule == "dominance"
	v.rule == "dominance"
	some measure in input.anonymize.aggregate.measures
	measure.name == v.column
	some name in waiver.columns
	lower(name) == lower(measure.column)
}

covers_warning(waiver, warning) if covers(waiver, warning)

# A warning without a column is about the whole step.
covers_warning(waiver, warning) if {
	waiver.rule == warning.rule
	not warning.column
}

flaws(waiver) := {flaw |
	some flaw, holds in {
		sprintf("%s is no user with the role steward", [waiver.approved_by]): is_approved(waiver),
		sprintf("it expired on %s", [waiver.expires]): object.get(input, "today", "9999") <= waiver.expires,
		"a step from the API has had no review": waivers_reviewed,
	}
	not holds
}

default waivers_reviewed := false

waivers_reviewed if input.step.origin == "files"

# Only the project's files can declare a system.
waivers_reviewed if input.outside

# Any warning can be waived, but only some violations.
flaws_for_violation(waiver) := flaws(waiver) if {
	waiver.rule in data.waivers.rules
} else := flaws(waiver) | {sprintf("only these rules can be waived: %s", [concat(", ", data.waivers.rules)])}

is_approved(waiver) := "steward" in waiver.approver_roles

flawed_waiver(waiver, flaw) := violation("waiver", reason, "correct or renew the waiver, or remove it") if {
	reason := sprintf("the waiver of %s for %s does not hold: %s", [waiver.rule, waiver_scope(waiver), flaw])
}

waiver_scope(waiver) := concat(", ", waiver.columns) if {
	waiver.columns[0]
} else := "the step"

# Those of some columns for which no waiver lifts a rule.
unwaived(rule, found) := {column | some column in found; not waived({"rule": rule, "column": column.name})}

# The text of the waivers that lift some rules, each for a set of columns.
waiver_text(columns_by_rule) := sprintf("`waivers: [%s]`", [concat(", ", entries)]) if {
	entries := [sprintf("{rule: %s, %sreason: WHY, approved_by: STEWARD, expires: DATE}", [rule, columns_text(names)]) |
		some rule, names in columns_by_rule
	]
}

columns_text(names) := sprintf("columns: [%s], ", [concat(", ", [yaml_name(name) | some name in names])]) if {
	count(names) > 0
} else := ""
