# What is measured of a report, for each of its cell aggregates. A figure that was not measured counts as too low.
package builtin

# An append without new rows stages no cell.
measured_cells[i] := measured(["aggregates", i], {}) if {
	reporting
	input.phase != "before"
	has_cells_to_judge
	some i, _ in input.report.aggregates
}

has_cells_to_judge if has_rows

has_cells_to_judge if input.measured.aggregates

violations contains violation("k-anonymity", reason, "group more coarsely") if {
	some i, figures in measured_cells
	object.get(figures, "groups", 1) > 0
	smallest := object.get(figures, "smallest_group", 0)
	smallest < input.anonymize.k
	reason := sprintf(
		"a released cell of %s has %v subjects, and k is %v",
		[described_cells(input.report.aggregates[i]), smallest, input.anonymize.k],
	)
}

violations contains violation_at("k-anonymity", measure.name, path(column, worst_class(column)), reason, fix) if {
	some i, figures in measured_cells
	object.get(figures, "groups", 1) > 0
	some measure in input.report.aggregates[i].measures
	not measure.counts_subjects
	object.get(figures, ["dominated_cells", measure.name], 1) > 0
	column := [column | some column in array.concat(measure.values, measure.conditions); restricted(column)][0]
	reason := sprintf("a value of the measure %s may tell of fewer than %v subjects", [measure.name, input.anonymize.k])
	fix := "run the step again, which makes such values NULL"
}

violations contains violation("suppression", reason, fix) if {
	some i, figures in measured_cells
	withholds_too_much(figures.withheld_rows, figures.input_rows)
	aggregate := input.report.aggregates[i]
	reason := sprintf("%v of %v rows are in cells of %s with fewer than %v subjects, and max_suppression is %v", [
		figures.withheld_rows, figures.input_rows, described_cells(aggregate),
		input.anonymize.k, input.anonymize.max_suppression,
	])
	fix := cell_suppression_fix(aggregate, figures)
}

cell_suppression_fix(aggregate, figures) := concat("", [
	"add `small_groups: other` to the anonymize block, which puts the small cells into one row",
	or_declare_key(figures),
]) if {
	may_fold(aggregate)
	figures.input_rows >= input.anonymize.k
} else := sprintf("report on at least %v subjects in each cell", [input.anonymize.k]) if {
	figures.groups == 0
} else := sprintf("group more coarsely, or set `max_suppression: %v`", [enough]) if {
	enough := ceil((100 * figures.withheld_rows) / figures.input_rows) / 100
}

may_fold(aggregate) if {
	aggregate.can_fold
	input.anonymize.small_groups != "other"
}

# If no cell is left, each may be one person's.
or_declare_key(figures) := "; or, if a key is an order's number or the like, give it `key: true` in its source" if {
	figures.groups == 0
} else := ""
