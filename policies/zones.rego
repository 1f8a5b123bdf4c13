# What a zone says of its tables: that all are protected, and how fine their rows are.
package builtin

violations contains violation("protected-zone", reason, "write it with `area: protected`, or name no area") if {
	open_target
	input.zones[input.target.zone].protected
	reason := sprintf("the zone %s has no open area, and %s is open", [input.target.zone, input.target.name])
}

# A table that was written before its zone became protected counts as protected at once.
violations contains violation("protected-zone", reason, "overwrite it, which moves it to the protected area") if {
	would_leave_in_clear
	some table in input.inputs
	left_open(table)
	not table.closed
	reason := sprintf("%s is still open, though the zone %s has no open area", [table.name, table.zone])
}

left_open(table) if {
	table.area == "open"
	input.zones[table.zone].protected
}

would_leave_in_clear if input.via

would_leave_in_clear if open_target

warnings contains violation("granularity", reason, granularity_fix("aggregated")) if {
	granularity(input.target.zone) == "raw"
	count(summaries) > 0
	reason := sprintf("the zone %s keeps raw rows, and %s sums up several rows in %s", [
		input.target.zone, input.target.name,
		listed(at_most_six(sort(summaries))),
	])
}

warnings contains violation("granularity", reason, fix) if {
	granularity(input.target.zone) == "aggregated"
	only_copies
	every table in input.inputs {
		granularity(table.zone) == "raw"
	}
	reason := sprintf("the zone %s keeps aggregated data, and %s only copies raw rows", [
		input.target.zone,
		input.target.name,
	])
	fix := sprintf("aggregate or enrich them, or %s", [granularity_fix("raw")])
}

granularity(zone) := lower(trim_space(input.zones[zone].granularity))

summaries contains name if some name in input.step.summaries

summaries contains measure.name if some measure in input.anonymize.aggregate.measures

only_copies if {
	count(input.inputs) > 0
	not input.anonymize
	not input.step.command
	every operation in object.get(input.step, "operations", []) {
		operation in {"projection", "selection"}
	}
	every column in input.target.columns {
		not startswith(column.origin, sprintf("%s.", [input.target.name]))
	}
	every table in input.inputs {
		table.name != input.target.name
	}
}

granularity_fix(wanted) := sprintf("write to a zone whose granularity allows that: %s", [concat(", ", zones)]) if {
	zones := {name | some name, _ in input.zones; granularity(name) in {wanted, "any"}; takes_the_inputs(name)}
	count(zones) > 0
} else := "change the zone's `granularity`"

takes_the_inputs(zone) if {
	every table in input.inputs {
		table.zone in array.concat(zone_list(zone, "from"), [zone])
	}
}
