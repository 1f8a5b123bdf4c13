# Differentially private reports. Noise takes the place of k, so each person's effect must be bounded, and paid for.
package builtin

private if {
	reporting
	input.anonymize.privacy
}

violations contains at_measure(violation("sensitivity", cause.reason, cause.fix), cause) if {
	private
	some cause in input.report.unbounded
}

# No waiver lets exact values, or a name, stand beside the noise.
violations contains violation("sensitivity", reason, "read that table only beneath the cells, or remove `epsilon`") if {
	private
	some bypass in input.report.bypasses
	waived({"rule": "subject", "column": bypass.column})
	reason := sprintf("the rows of %s reach the result without noise", [bypass.table])
}

violations contains violation("sensitivity", reason, "leave it out, or remove `epsilon`") if {
	private
	some column in input.report.columns
	restricted(column)
	waived({"rule": "anonymize-required", "column": column.name})
	reason := sprintf("%s is restricted, and reaches the result without noise", [column.name])
}

violations contains violation("sensitivity", reason, "group by something that several people share") if {
	private
	some aggregate in input.report.aggregates
	some key in aggregate.keys
	class := worst_class(key)
	class in {"identifier", "unclassified"}
	waived({"rule": class, "column": key.name})
	reason := sprintf("the key %s may name a person, and noise cannot hide that", [key.name])
}

violations contains violation("privacy-budget", reason, fix) if {
	some spending in input.spending
	not budget_of(spending.subject)
	reason := sprintf("`policy.privacy_budget` has no budget for %s", [spending.subject])
	fix := sprintf("have a steward add one, such as `%s: {epsilon: 3, delta: 1.0e-5, per: 30d}`", [spending.subject])
}

violations contains violation("privacy-budget", reason, overspending_fix(budget, spending, parameter)) if {
	some spending in input.spending
	budget := budget_of(spending.subject)
	some parameter, total in {"epsilon": spending.total_epsilon, "delta": spending.total_delta}
	total > budget[parameter]
	reason := sprintf(
		"a release with %s %v would bring what is spent on %s to %v, and the budget is %v%s",
		[parameter, spending[parameter], spending.subject, total, budget[parameter], period_of(budget)],
	)
}

# The built-in budget is only for a project that declares none, so that a misspelt kind of subject gets nothing.
budget_of(subject) := data.settings.default_privacy_budget if {
	count(data.settings.privacy_budget) == 0
} else := data.settings.privacy_budget[subject]

period_of(budget) := sprintf(" per %s", [budget.per]) if {
	budget.per
} else := ""

overspending_fix(budget, spending, parameter) := concat("", [
	lowering(budget, spending, parameter),
	waiting(budget),
	sprintf("have a steward allow more, as in `policy: {privacy_budget: {%s: {epsilon: %v, delta: %v}}}`", [
		spending.subject,
		max([budget.epsilon, spending.total_epsilon]),
		max([budget.delta, spending.total_delta]),
	]),
])

lowering(budget, spending, parameter) := sprintf("lower `%s` to what `sluice budget` shows left, or ", [parameter]) if {
	spending[concat("_", ["total", parameter])] - spending[parameter] < budget[parameter] * 0.999999
} else := ""

waiting(budget) := "wait until earlier spending stops counting, or " if {
	budget.per
} else := ""

at_measure(v, cause) := object.union(v, {"column": cause.measure}) if {
	cause.measure
} else := v
