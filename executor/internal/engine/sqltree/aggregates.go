package sqltree

import "slices"

// AggregateFunctions are DuckDB's aggregate functions, and its macros that call one. A test checks this list against
// the functions that DuckDB has.
var AggregateFunctions = []string{
	"any_value", "approx_count_distinct", "approx_quantile", "approx_top_k", "arbitrary", "arg_max", "arg_max_null",
	"arg_max_nulls_last", "arg_min", "arg_min_null", "arg_min_nulls_last", "argmax", "argmin", "array_agg", "avg",
	"bit_and", "bit_or", "bit_xor", "bitstring_agg", "bool_and", "bool_or", "combine_aggr", "corr", "count",
	"count_if", "count_star", "countif", "covar_pop", "covar_samp", "decimal_average", "entropy", "favg", "first",
	"fsum", "group_concat", "histogram", "histogram_exact", "kahan_sum", "kurtosis", "kurtosis_pop", "last", "list",
	"listagg", "lttb", "mad", "max", "max_by", "mean", "median", "min", "min_by", "mode", "product", "quantile",
	"quantile_cont", "quantile_disc", "regr_avgx", "regr_avgy", "regr_count", "regr_intercept", "regr_r2",
	"regr_slope", "regr_sxx", "regr_sxy", "regr_syy", "reservoir_quantile", "sem", "skewness", "stddev",
	"stddev_pop", "stddev_samp", "string_agg", "sum", "sum_no_overflow", "sumkahan", "var_pop", "var_samp",
	"variance", "variant_group_object",

	"geomean", "geometric_mean", "json_group_array", "json_group_object", "json_group_structure",
	"variant_group_array", "wavg", "weighted_avg",
}

// IsAggregate reports whether the node calls an aggregate function, other than over a window.
func (n Node) IsAggregate() bool { return slices.Contains(AggregateFunctions, n.Function()) }

// IsGrouped reports whether a query is a SELECT that aggregates its rows, with or without GROUP BY.
func (n Node) IsGrouped() bool {
	if !n.IsSelect() {
		return false
	}
	if len(n.GroupingSets()) > 0 || n.GroupsByAll() || n.Child("having") != nil {
		return true
	}
	return slices.ContainsFunc(n.AfterGrouping(), func(e Node) bool { return e.Contains(Node.IsAggregate) })
}

// AfterGrouping returns the expressions that a SELECT evaluates once its rows are grouped.
func (n Node) AfterGrouping() []Node {
	expressions := slices.Concat(
		n.Selected(),
		[]Node{n.Child("having"), n.Child("qualify")},
		n.DistinctOn(),
		n.SortKeys(),
	)
	return slices.DeleteFunc(expressions, func(e Node) bool { return e == nil })
}
