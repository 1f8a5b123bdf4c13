# Archiving the audit trail is maintenance that handles its entries, so it takes the right to read those too.
package builtin

violations contains permission_violation("read_audit") if {
	input.action == "maintain"
	input.operation == "archive_audit"
	not permitted("read_audit")
}
