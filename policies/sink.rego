# What may leave the lake. The rules for open targets hold for open sinks too.
package builtin

delivering if {
	input.action == "write"
	input.step.sink
}

open_sink if {
	delivering
	open_target
}

violations contains permission_violation("deliver") if {
	delivering
	not permitted("deliver")
}

violations contains violation("zone-flow", reason, fix) if {
	open_sink
	some table in input.inputs
	not feeds_sinks(table.zone)
	reason := sprintf("the zone %s, where %s is, does not feed open sinks", [table.zone, table.name])
	fix := sprintf(
		"read a table of a zone with `sinks: true` (%s), or declare the sink `protected: true` if it is",
		[concat(", ", {name | some name, _ in input.zones; feeds_sinks(name)})],
	)
}

violations contains violation_at("pseudonym", column.name, pseudonym_path(column), reason, fix) if {
	open_sink
	some column in delivered_pseudonyms
	reason := sprintf("%s is a pseudonym, which is still personal data, and %s is open", [column.name, input.target.name])
	fix := "leave it out or only count it, or declare the sink `protected: true` if it is"
}

violations contains violation("sink", reason, fix) if {
	delivering
	unreviewed
	not open_to_api
	reason := sprintf("a step from the API may not %s %s", [input.step.mode, input.target.name])
	fix := sprintf("move it into the project's files, or have `from_api: [%s]` added to the sink", [input.step.mode])
}

open_to_api if input.step.mode in input.step.sink.from_api

feeds_sinks(zone) if input.zones[zone].sinks == true

delivered_pseudonyms contains column if {
	some column in released
	technique(column) == "pseudonymize"
}

delivered_pseudonyms contains column if {
	some column in released
	is_pseudonym(column)
}

delivered_pseudonyms contains column if {
	some measure in input.anonymize.aggregate.measures
	measure.function != "count"
	column := columns[measure.column]
	is_pseudonym(column)
}

delivered_pseudonyms contains column if {
	reporting
	some column in input.report.columns
	"pseudonym" in column.classes
}
