# Who may take which action. data.permissions lists roles, and $owner and $author of the action's object.
package builtin

violations contains permission_violation(input.action) if not permitted(input.action)

# These could hand over all that any user is cleared for.
violations contains violation("clearance", reason, "ask an admin whose `clearance` is \"*\"") if {
	input.action in {"create_token", "move_catalog", "back_up", "restore_backup"}
	not fully_cleared
	reason := sprintf("%s needs full clearance to %s", [input.principal.name, replace(input.action, "_", " ")])
}

violations contains violation("clearance", reason, "query it through Sluice") if {
	input.via == "iceberg"
	some table in input.inputs
	table.area != "open"
	reason := sprintf("%s is protected, so its files are not handed out", [table.name])
}

violations contains violation("clearance", reason, "ask another steward") if {
	input.action == "approve_clearance"
	input.author == input.principal.name
	reason := sprintf("%s cannot approve their own request", [input.principal.name])
}

# A step that came over the API has had no review, so it must not reach what its author could not read.
violations contains permission_violation("load_source") if {
	unreviewed
	input.source
	not input.step.upload
	not permitted("load_source")
}

violations contains violation("clearance", reason, fix) if {
	unreviewed
	input.step.protected_source
	not input.step.upload
	not fully_cleared
	grant := sprintf("source.%s", [lower(input.source)])
	not grant in clearances
	reason := sprintf("%s has no clearance for the source %s, which is protected", [input.principal.name, input.source])
	fix := sprintf("read a table that it is loaded into, or have %s added to the user's `clearance`", [grant])
}

# Whoever can make pseudonyms in a domain can look up whose the others are.
violations contains violation("pseudonym", reason, fix) if {
	unreviewed
	not fully_cleared
	some domain in input.anonymize.domains
	domain != input.target.name
	reason := sprintf("%s needs full clearance to make pseudonyms in the domain %s", [input.principal.name, domain])
	fix := "use the default domain, or move the step into the project's files"
}

unreviewed if input.step.origin == "api"

fully_cleared if "*" in input.principal.clearance

permitted(action) if has_role(data.permissions[action])

permitted(action) if {
	"$author" in data.permissions[action]
	input.author == input.principal.name
}

permitted(action) if {
	"$owner" in data.permissions[action]
	some owner in input.owners
	owner in array.concat(input.principal.roles, [input.principal.name])
}

permission_violation(action) := violation("permission", reason, permission_fix(action)) if {
	reason := sprintf("%s may not %s", [input.principal.name, replace(action, "_", " ")])
}

permission_fix(action) := "the Iceberg catalog is read-only, so write the table with a step" if {
	action == "write_iceberg"
} else := sprintf("ask one of: %s", [concat(", ", who)]) if {
	listed := data.permissions[action]
	who := [replace(role, "$", "its ") | some role in listed]
} else := "nobody may, so check the action's name"
