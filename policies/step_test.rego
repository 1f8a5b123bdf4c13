package builtin_test

test_a_command_needs_the_operators_leave if {
	running := {"step": {"command": "python3", "origin": "files"}}
	denials([step([amount]), running]) == {"command"}
	allowed([step([amount]), running]) with data.settings.allow_commands as true
	submitted := {"step": {"origin": "api"}}
	denials([step([amount]), running, submitted]) == {"command"} with data.settings.allow_commands as true
}

test_a_view_of_protected_data_is_protected if {
	viewing := {
		"step": {"mode": "view"}, "principal": {"clearance": ["raw"]},
		"inputs": [object.union(table("raw"), {"area": "protected"})],
	}
	denials([step([amount]), viewing]) == {"view"}
	allowed([step([amount]), viewing, protected])
}
