# A lake takes no rows from a lagoon if its own source would give them weaker labels or less protection.
package builtin

violations contains violation("shipment", reason, fix) if {
	input.shipment.protected
	count(input.shipment.open_targets) > 0
	reason := sprintf("%s is protected in the lagoon", [input.shipment.table])
	fix := sprintf("give the lake's steps from %s `area: protected`", [input.shipment.source])
}

violations contains violation_at("shipment", column.name, [column.name], reason, fix) if {
	some column in input.shipment.columns
	loses_label(column)
	reason := sprintf("in the lagoon, %s is %s", [column.name, shipped_label(column)])
	fix := sprintf("declare it so in the lake's source %s", [input.shipment.source])
}

# An identifier or an unclassified column asks more of a release than any other class, so either can stand for it.
loses_label(column) if {
	column.class in restricted_classes
	not column.declared_class in {column.class, "identifier", "unclassified"}
}

loses_label(column) if column.subject != object.get(column, "declared_subject", "")

shipped_label(column) := sprintf("%s, of the subject %s", [column.class, column.subject]) if {
	column.subject
} else := column.class
