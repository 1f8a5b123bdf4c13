# Tables that are written by hand, with a saved query or an ingest, have an author.
package builtin

# An author reads their table for as long as they may read what it was made from.
reads_own(table) if {
	table.author == input.principal.name
	count(lapsed_origins(table)) == 0
}

lapsed_origins(table) := {name |
	some name in table.made_from
	not cleared(origin(table, name))
}

origin(table, name) := {"name": name, "zone": split(name, ".")[0], "purposes": purposes} if {
	purposes := table.origin_purposes[name]
} else := {"name": name, "zone": split(name, ".")[0]}

# Saves and ingests could always replace any table that no step owns, so for them this is a warning.
warnings contains overwrite if not input.step.upload

violations contains overwrite if input.step.upload

overwrite := violation("overwrite", reason, fix) if {
	input.target.author != input.principal.name
	not input.step.force
	reason := sprintf("%s was written by %s, and this changes its rows", [input.target.name, input.target.author])
	fix := "write to a table of another name, or pass --force if you mean to; in another area, that deletes its history"
}
