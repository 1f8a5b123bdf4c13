# What a scan objects to in the systems outside the lake. Sluice cannot stop those, so these rules only warn.
package builtin

warnings contains violation_at("exposure", column.name, path(column, class), reason, fix) if {
	input.outside.area == "open"
	some column in input.outside.columns
	class := worst_class(column)
	reason := sprintf("%s (%s)", [exposure_of(column, class), column.reasons[class]])
	fix := exposure_fix(column, class)
}

warnings contains object.union(violation("zone-flow", reason, fix), {"path": origin.path}) if {
	zone := input.outside.zone
	some origin in input.outside.inputs
	origin.zone != zone
	not origin.zone in zone_list(zone, "from")
	reason := sprintf("%s is in the zone %s, which does not take data from %s, where %s is", [
		input.outside.name,
		zone,
		origin.zone,
		origin.name,
	])
	fix := sprintf("read a table of another zone, or %s", [flow_fix(origin.zone)])
}

exposure_of(column, class) := sprintf("%s.%s is open, and holds %s", [input.outside.name, column.name, what]) if {
	count(path(column, class)) == 1
	what := exposed_value(column, class)
} else := sprintf("this %s %s %s into %s.%s, which is open", [
	exposing_job,
	exposing_verb(column, class),
	exposed_value(column, class),
	input.outside.name,
	column.name,
])

exposed_value(column, class) := object.get(column, ["holds", class], {
	"identifier": "an identifier",
	"quasi": "a quasi-identifier",
	"sensitive": "a sensitive value",
	"unclassified": "an unclassified value",
}[class])

exposing_verb(column, class) := "may put" if class in column.coarse

else := "puts"

default exposing_job := "job"

exposing_job := "pipeline" if {
	in_lake
} else := "model" if {
	some type in input.outside.types
	startswith(type, "dbt")
} else := "view" if {
	some type in input.outside.types
	endswith(type, "view")
}

in_lake if input.outside.namespace == ""

exposure_fix(column, class) := fix if {
	in_lake
	fix := sprintf("declare the column `%s` in the lake's source, so that the gate guards it", [class])
} else := sprintf("mend what makes the lineage coarse, %s", [ways_to_accept]) if {
	class in column.coarse
} else := sprintf("leave the column out, %s", [ways_to_accept])

ways_to_accept := "take the table out of `open`, or have a steward waive this in the system's `waivers`"
