# Which tables can be taken back to an old version. The step that then writes the rows is judged like any other.
package builtin

permitted("restore_version")

# Its rows would be written as a plain table's, whose groups no erasure keeps at k.
violations contains violation("restore", reason, "restore the tables that it is made from, and run its step") if {
	input.action == "restore_version"
	input.release
	reason := sprintf("%s is a release, and keeps only its current version", [input.object])
}
