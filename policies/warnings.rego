# A warning denies nothing, unless the project names its rule under `policy.enforce`.
package builtin

# The gate evaluates the project's own rules first and passes their warnings in, so that all are treated alike.
raised contains warning if some warning in warnings

raised contains warning if some warning in input.project_warnings

upheld contains objection if {
	some warning in raised
	enforced(warning)
	some objection in unless_silenced(warning)
}

tolerated contains objection if {
	some warning in raised
	not enforced(warning)
	some objection in unless_silenced(warning)
}

# To deny an erasure would keep the person in the table, which is worse than anything that a warning is about.
enforced(warning) if {
	warning.rule in data.settings.enforce
	not erasing
	not caused_by_erasure(warning)
}

erasing if {
	input.action == "erase"
	not startswith(object.get(input, "operation", ""), "lift")
}

warnings contains violation("unmeasured", reason, measuring_fix) if {
	open_target
	not input.anonymize
	count(origins_of_people) > 0
	not needs_block_anyway
	reason := sprintf("%s is open and made from people's rows in %s, and nothing measures how well it hides them", [
		input.target.name,
		concat(", ", origins_of_people),
	])
}

# The block counts the rows' own subjects, such as sales reps, while each row sums up others, such as their customers.
warnings contains violation("unmeasured", reason, recount_fix) if {
	counts_the_wrong_people
	reason := sprintf("each row of %s sums up people of the kind %s, and nothing measures how many", [
		input.target.name,
		input.report.aggregates[0].subject.subject,
	])
}

warnings contains dominance(name, "add `max_share: 0.85` to the anonymize block, which makes such values NULL") if {
	input.anonymize.aggregate
	not input.anonymize.max_share
	some name in dominated_measures
}

warnings contains violation("uniqueness", reason, fix) if {
	releasing_rows
	risk := input.measured.public_risk
	risk.unique > data.settings.max_unique
	public := [name | some name in risk.columns; not name in object.get(input.measured, "group_columns", [])]

	# If the group columns alone single out a row, k-anonymity denies the release.
	count(public) > 0
	reason := sprintf("the values of %s single out %v%% of the rows of %s, and max_unique allows %v%%", [
		concat(", ", risk.columns), as_percent(risk.unique),
		input.target.name, as_percent(data.settings.max_unique),
	])
	fix := sprintf("round, bucket, truncate or drop %s under `columns` of the anonymize block", [concat(", ", public)])
}

# With `max_share`, the anonymizer should have left no such value.
violations contains dominance(name, "drop the measure") if {
	input.anonymize.max_share
	some name in dominated_measures
}

origins_of_people contains table.name if {
	some table in input.inputs
	table.area == "protected"
	table.people
}

# A load reads no table. When its stored table is judged again, the source is not named.
origins_of_people contains object.get(input, "source", "its source") if {
	count(input.inputs) == 0
	some column in input.target.columns
	column.person != 0
}

# One cause gets one message.
needs_block_anyway if {
	some v in violations
	v.rule in {"anonymize-required", "view"}
	not waived(v)
}

dominated_measures contains name if {
	releasing
	some name, cells in input.measured.dominated_cells
	cells > 0
}

dominance(name, fix) := object.union(violation("dominance", reason, fix), {"column": name}) if {
	reason := sprintf(
		"in %v of the released groups, fewer than %v subjects contribute to %s, or two of them make up over %v%% of it",
		[
			input.measured.dominated_cells[name], input.anonymize.k, name,
			as_percent(object.get(input.anonymize, "max_share", 0.85)),
		],
	)
}

as_percent(share) := round(share * 1000) / 10
