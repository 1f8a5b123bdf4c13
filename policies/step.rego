# Kinds of step that the gate cannot see through, or that nothing is measured of.
package builtin

violations contains violation("command", reason, "ask the operator to set SLUICE_ALLOW_COMMANDS=1") if {
	input.step.command
	not data.settings.allow_commands == true
	reason := sprintf("steps may not run programs here, and this one runs %s", [input.step.command])
}

violations contains violation("command", "a step from the API cannot run a program", fix) if {
	input.step.command
	unreviewed
	fix := "move it into the project's files"
}

violations contains violation("view", reason, "set `area: protected`, or write a table") if {
	open_target
	input.step.mode == "view"
	some table in input.inputs
	table.area != "open"
	reason := sprintf("an open view would show rows of %s that nothing has measured", [table.name])
}
