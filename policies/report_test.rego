package builtin_test

subject_of_cells := object.union(person, {"person": 1})

own(column) := object.union(column, {"person": 1})

cell_measure(function, values) := {"name": "m", "function": function, "values": values, "conditions": []}

# A step that groups by some keys, as a report in plain SQL.
report(keys, measures) := object.union(step([zip]), {
	"anonymize": {"is_report": true, "subject": "", "k": 5, "max_suppression": 0.1, "small_groups": "withhold"},
	"report": {
		"aggregates": [{"subject": subject_of_cells, "keys": keys, "measures": measures, "can_fold": true}],
		"columns": [column("zip", ["anonymized"])],
	},
})

# Figures that just pass, but for the given ones.
measured_cells(figures) := measured({"aggregates": [object.union(
	{"groups": 3, "smallest_group": 5, "input_rows": 100, "withheld_rows": 10, "dominated_cells": {"m": 0}},
	figures,
)]})

sum_of_illness := report([own(zip)], [cell_measure("sum", [own(illness)])])

test_a_report_may_group_and_sum_restricted_columns if {
	allowed([sum_of_illness])
	allowed([sum_of_illness, measured_cells({})])
}

test_each_aggregate_of_a_report_is_held_to_k if {
	denials([sum_of_illness, measured_cells({"smallest_group": 4})]) == {"k-anonymity"}
	denials([sum_of_illness, measured_cells({"withheld_rows": 11})]) == {"suppression"}
	denials([sum_of_illness, measured_cells({"dominated_cells": {"m": 1}})]) == {"k-anonymity m"}
	allowed([sum_of_illness, measured_cells({"groups": 0, "smallest_group": 0})])
}

test_a_report_that_was_not_measured_is_denied if {
	denials([sum_of_illness, measured({})]) == {"k-anonymity", "k-anonymity m"}
	allowed([sum_of_illness, measured({"rows": 0})])
}

test_a_report_without_rows_may_still_withhold_too_much if {
	denials([sum_of_illness, measured_cells({"withheld_rows": 100}), {"measured": {"rows": 0}}]) == {"suppression"}
}

test_a_function_that_is_not_known_to_summarize_takes_no_restricted_value if {
	denials([report([], [cell_measure("new_function", [own(zip)])])]) == {"measure m"}
	allowed([report([], [cell_measure("new_function", [amount])])])
}

test_an_identifier_may_be_counted_or_choose_rows if {
	allowed([report([], [cell_measure("count", [subject_of_cells])])])
	allowed([report([], [object.union(cell_measure("sum", [amount]), {"conditions": [subject_of_cells]})])])
	denials([report([], [cell_measure("sum", [subject_of_cells])])]) == {"measure m"}
}

test_the_people_of_a_report_are_counted_by_a_subject_key if {
	aggregates := [{"subject": column("subject", ["public"]), "keys": [], "measures": []}]
	denials([report([], []), {"report": {"aggregates": aggregates}}]) == {"subject"}
}

test_nothing_passes_beside_the_cells if {
	denials([report([], []), {"report": {"bypasses": [{"table": "raw.t", "column": "zip"}]}}]) == {"subject zip"}
	denials([report([], []), {"report": {"columns": [illness]}}]) == {"anonymize-required illness"}
	denials([report([], []), {"report": {"obstacle": {"reason": "it is odd", "fix": "mend it"}}}]) == {"subject"}
}

test_the_fix_for_too_much_withheld_is_one_that_applies if {
	too_much := measured_cells({"withheld_rows": 101, "input_rows": 300})
	some first in violations([sum_of_illness, too_much])
	startswith(first.fix, "add `small_groups: other`")
	some second in violations([sum_of_illness, too_much, {"anonymize": {"small_groups": "other"}}])
	endswith(second.fix, "`max_suppression: 0.34`")
	some third in violations([sum_of_illness, too_much, {"sql": "select zip from t group by zip order by n limit ?"}])
	startswith(third.fix, "set `max_suppression: 0.34`")
}
