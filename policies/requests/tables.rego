# Dropping and renaming change a table as much as writing it does, so its zone has a say in them too.
package builtin

violations contains violation("zone-access", reason, fix) if {
	input.action in {"drop_table", "rename_table"}
	zone := input.target.zone

	# A zone that the project has given up has no writers, and its tables must not be stuck for that.
	input.zones[zone]
	writers := zone_list(zone, "writers")
	not has_role(writers)

	# Whoever has promoted a table into a zone may take it away again.
	object.get(input, "author", "") != input.principal.name
	reason := sprintf("%s may not change %s, since the zone %s does not admit them", [
		input.principal.name, input.object,
		zone,
	])
	fix := sprintf("ask somebody with one of these roles: %s", [concat(", ", writers)])
}
