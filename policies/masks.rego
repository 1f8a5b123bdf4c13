# Masks and row filters. Without clearance, a reader sees what the first `access` entry that admits them shows.
package builtin

# Only a caller that applies an entry passes a table's `access`, so any other is denied for want of clearance.
entry_for(table) := [entry | some entry in table.access; admits(entry)][0] if {
	input.action == "query"
	not input.via
	not table.closed
	not may_read_whole(table)
}

admits(entry) if input.principal.name in entry.to

admits(entry) if has_role(entry.to)

# The entries that the caller must apply.
applied_access contains object.union(entry, placed) if {
	some table in input.inputs
	entry := entry_for(table)
	placed := {"table": table.name, "version": object.get(table, "version", 0), "hidden": hidden_columns(table, entry)}
}

hidden_columns(table, entry) := unnamed | dropped if {
	named := {lower(name) | some name, _ in entry.columns}
	unnamed := {name | some name in table.restricted; not lower(name) in named}
	dropped := {name | some name, mask in entry.columns; mask == "drop"}
}

violations contains object.union(violation("hidden-column", reason, fix), {"column": name}) if {
	some table in input.inputs
	entry := entry_for(table)
	some name in table.named
	lower(name) in {lower(hidden) | some hidden in hidden_columns(table, entry)}
	reason := sprintf("%s may not see the column %s of %s", [input.principal.name, name, table.name])
	fix := sprintf(
		"leave it out, have it named in entry %d of the table's `access`, or ask with `%s`",
		[entry.entry, clearance_request(table)],
	)
}
