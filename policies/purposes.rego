# A clearance opens a table with `purposes`, and what is made of it, only for one of these.
package builtin

violations contains violation("purpose", reason, purpose_fix(table)) if {
	some table in input.inputs
	needs_clearance(table)
	not may_read_whole(table)
	not entry_for(table)
	cleared_for_another_purpose(table)
	reason := sprintf("%s, and %s has no clearance for such a purpose", [kept_for(table), input.principal.name])
}

# An open table needs no clearance, unless it declares purposes itself. A release is meant to need none.
warnings contains violation("open-copy", reason, fix) if {
	open_target
	not input.anonymize
	input.step.mode != "view"
	not input.target.name in object.get(input.target, "purposes_from", [])
	some table in input.inputs
	table.purposes
	needs_clearance(table)
	reason := sprintf("%s, and %s is open for any purpose", [kept_for(table), input.target.name])
	fix := "set `area: protected`, give the table `purposes` of its own, or release it with `anonymize`"
}

cleared_for_another_purpose(table) if {
	table.purposes
	some scope in clearances
	covers_table(scope, table)
}

grant_serves(_, table) if any_purpose_serves(table)

grant_serves(grant, table) if {
	some purpose in table.purposes
	lower(purpose) == lower(grant.purpose)
}

standing_clearance_serves(table) if any_purpose_serves(table)

# A clearance in the definition names no purpose. It still runs the project's own steps, which have been reviewed and
# whose tables keep the purposes.
standing_clearance_serves(_) if input.step.origin == "files"

# Such a step also reads the tables that its foreign keys lead to.
standing_clearance_serves(_) if input.operation == "check_references"

any_purpose_serves(table) if not table.purposes

# People have a right to their own data, whatever it is kept for.
any_purpose_serves(_) if input.operation == "export_subject"

kept_for(table) := sprintf("%s is made from %s, which have no purpose in common", [table.name, origins]) if {
	count(table.purposes) == 0
	origins := listed(table.purposes_from)
} else := sprintf("%s is kept for %s", [table.name, concat(" or ", table.purposes)])

purpose_fix(table) := sprintf("ask with `%s`", [clearance_request(table)]) if {
	count(table.purposes) > 0
} else := "read those tables one by one, or give them a common entry under `purposes`"
