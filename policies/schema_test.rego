package builtin_test

import data.builtin

losing_amount := object.union(step([]), {"step": {
	"origin": "files",
	"lost_columns": [{"name": "amount", "read_by": ["main/revenue"]}],
}})

test_a_lost_column_is_a_warning_that_names_its_reader if {
	some warning in builtin.tolerated with input as losing_amount
	warning.rule == "lost-column"
	warning.column == "amount"
	contains(warning.message, "read by main/revenue")
}
