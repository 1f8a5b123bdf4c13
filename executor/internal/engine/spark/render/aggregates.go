package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var aggregateTemplates = map[string]string{
	"count_star":  "count(*)",
	"count":       "count(#$1)",
	"min":         "min($1)",
	"max":         "max($1)",
	"bool_and":    "bool_and($1)",
	"bool_or":     "bool_or($1)",
	"stddev":      "stddev_samp(#$1)",
	"stddev_samp": "stddev_samp(#$1)",
	"stddev_pop":  "stddev_pop(#$1)",
	"variance":    "var_samp(#$1)",
	"var_samp":    "var_samp(#$1)",
	"var_pop":     "var_pop(#$1)",
	"covar_pop":   "covar_pop(#$*)",
	"covar_samp":  "covar_samp(#$*)",
	"first":       "first($1)",
	"any_value":   "first($1, true)",
	"arg_min":     "min_by($1, IF($1 IS NULL, NULL, $2))",
	"arg_max":     "max_by($1, IF($1 IS NULL, NULL, $2))",
	"min_by":      "min_by($1, IF($1 IS NULL, NULL, $2))",
	"max_by":      "max_by($1, IF($1 IS NULL, NULL, $2))",
}

func (r *renderer) aggregate(n node) relation {
	rel := r.plain(r.input(n, 0))
	// Keys become columns first, since Spark takes a number in GROUP BY for a position.
	width := len(rel.values)
	rel.values = slices.Concat(rel.values, r.expressions(n.nodes("groups"), rel.values))
	rel = r.close(rel, "")
	keys := withoutOrigins(rel.values[width:])
	results := each(n.nodes("expressions"), func(e node) value {
		suffix := ""
		if e["filter"] != nil {
			suffix = " FILTER (WHERE " + r.expression(e.child("filter"), rel.values).sql + ")"
		}
		return r.summary(
			e,
			call{e.function(), r.expressions(e.nodes("children"), rel.values), kindOf(e.child("return_type"))},
			suffix,
			rel.values,
		)
	})
	sets := each(n.list("grouping_sets"), asInts)
	if len(sets) == 0 {
		sets = [][]int{nil}
		for i := range keys {
			sets[0] = append(sets[0], i)
		}
	}
	// Spark's own grouping sets give no total for no rows.
	var values []value
	selects := each(sets, func(set []int) string {
		values = slices.Concat(keys, results)
		var grouped []string
		for i, key := range keys {
			if slices.Contains(set, i) {
				grouped = append(grouped, key.sql)
			} else {
				values[i].sql = key.kind.null()
			}
		}
		for _, arguments := range each(n.list("grouping_functions"), asInts) {
			values = append(values, value{sql: fmt.Sprint(rolledUp(arguments, set), "L"), kind: bigint})
		}
		sql := rel.selecting(each(values, sqlOf))
		if len(grouped) > 0 {
			return sql + " GROUP BY " + list(grouped)
		}
		return sql + " HAVING count(*) >= 0" // one row, even with no aggregate
	})
	return r.item(strings.Join(selects, " UNION ALL "), values)
}

func asInts(v any) []int {
	items, _ := v.([]any)
	return each(items, asInt)
}

// rolledUp is the value of grouping().
func rolledUp(arguments, set []int) (bits int) {
	for _, key := range arguments {
		if bits <<= 1; !slices.Contains(set, key) {
			bits++
		}
	}
	return bits
}

// summary renders an aggregate, with a FILTER or OVER clause. In a template, # is where DISTINCT goes, and @ where that clause does, if not at the end.
func (r *renderer) summary(n node, c call, suffix string, row []value) value {
	template, orders := aggregateTemplates[c.name], n.child("order_bys").nodes("orders")
	sum := "sum(#$1)"
	if len(c.args) > 0 && c.args[0].kind == bigint {
		sum = "sum(#CAST($1 AS DECIMAL(28,0)))"
	}
	switch {
	case c.name == "string_agg" && len(orders) > 0 && n.text("aggregate_type") != "DISTINCT":
		template, orders = r.joined(orders, row, n.child("function_data").text("separator")), nil
	case c.name == "sum" && c.all(kind.number):
		template = sum
	case (c.name == "avg" || c.name == "mean") && c.all(kind.number):
		template = "double(" + sum + "@) / count(#$1)@"
	case c.name == "median" && c.result == double:
		template = "percentile(#$1, 0.5)"
	case c.name == "quantile_cont" && c.result == double && n.child("function_data")["desc"] != true:
		template = "percentile(#$1, " + r.literal(at(n.child("function_data").nodes("quantiles"), 0)).sql + ")"
	case r.own() && c.name == "bit_or":
		template = "bit_or($1)"
	case c.name == "count" && len(c.args) == 0:
		template = aggregateTemplates["count_star"]
	}
	if template == "" || len(orders) > 0 || c.result.spark() == "" {
		c.refuse()
	}
	distinct := ""
	if n.text("aggregate_type") == "DISTINCT" {
		distinct = "DISTINCT "
	}
	if !strings.Contains(template, "@") {
		template += "@"
	}
	// No literal has a #, $ or @ in clear.
	return value{
		sql:  c.result.pin(strings.ReplaceAll(c.format(strings.ReplaceAll(template, "#", distinct)), "@", suffix)),
		kind: c.result,
	}
}

// joined is the template of string_agg. Spark's listagg fails beside a DISTINCT aggregate.
func (r *renderer) joined(orders []node, row []value, separator string) string {
	keys := each(orders, func(term node) string {
		if term.text("type") == "DESCENDING" || term.text("null_order") == "NULLS FIRST" {
			refuse("string_agg() in descending order, or with NULLS FIRST")
		}
		key := r.expression(term.child("expression"), row).sql
		return key + " IS NULL, " + key
	})
	items := "collect_list(IF($1 IS NULL, NULL, named_struct('place', struct(" + list(keys) + "), 'item', $1)))@"
	return "IF(count($1)@ = 0, NULL, array_join(sort_array(" + items + ").item, " + String(separator) + "))"
}

var rankings = map[string]string{
	"row_number":   "row_number",
	"rank":         "rank",
	"rank_dense":   "dense_rank",
	"dense_rank":   "dense_rank",
	"percent_rank": "percent_rank",
	"cume_dist":    "cume_dist",
}

func (r *renderer) window(n node, row []value) value {
	c := call{n.function(), r.expressions(n.nodes("children"), row), kindOf(n.child("return_type"))}
	if n["distinct"] == true || n["filter_expr"] != nil || len(n.list("arg_orders")) > 0 ||
		cmp.Or(n.text("exclude_clause"), "NO_OTHER") != "NO_OTHER" {
		refuse("a window function with DISTINCT, FILTER, EXCLUDE or an ORDER BY among its arguments")
	}
	over := "ORDER BY " + cmp.Or(r.orderTerms(n.nodes("orders"), row), "1")
	if keys := r.expressions(n.nodes("partitions"), row); len(keys) > 0 {
		over = "PARTITION BY " + list(each(keys, sqlOf)) + " " + over
	}
	nulls := ""
	if n["ignore_nulls"] == true {
		nulls = " IGNORE NULLS"
	}
	var sql string
	switch c.name {
	case "ntile":
		sql = fmt.Sprintf("ntile(%d)", c.fixedInt(0))
	case "lag", "lead":
		offset, otherwise := 1, "NULL"
		if len(c.args) > 1 {
			offset = c.fixedInt(1)
		}
		if len(c.args) > 2 {
			if otherwise = c.args[2].sql; c.args[2].constant == nil {
				c.fixed(2)
			}
		}
		sql = fmt.Sprintf("%s(%s, %d, %s)%s", c.name, c.args[0].sql, offset, otherwise, nulls)
	case "first_value", "last_value":
		sql, over = c.format(c.name+"($1)")+nulls, over+r.frame(n)
	default:
		if sql = rankings[c.name] + "()"; rankings[c.name] == "" {
			return r.summary(n, c, " OVER ("+over+r.frame(n)+")", row)
		}
	}
	return value{sql: c.result.pin(sql + " OVER (" + over + ")"), kind: c.result}
}

func (r *renderer) frame(n node) string {
	mode := " RANGE"
	bound := func(side string) string {
		edge := n.text(side)
		if strings.HasSuffix(edge, "_ROWS") {
			mode = " ROWS"
		}
		switch edge {
		case "UNBOUNDED_PRECEDING", "UNBOUNDED_FOLLOWING", "CURRENT_ROW_ROWS", "CURRENT_ROW_RANGE":
			return strings.Join(strings.Split(edge, "_")[:2], " ")
		case "EXPR_PRECEDING_ROWS", "EXPR_FOLLOWING_ROWS":
			if offset := n.child(side + "_expr"); !strings.Contains(fmt.Sprint(offset), "BOUND_REF") {
				return fmt.Sprint(
					call{name: "ROWS", args: []value{r.expression(offset, nil)}}.fixedInt(0),
					" ",
					strings.Split(edge, "_")[1],
				)
			}
		}
		refuse("a window frame by RANGE or GROUPS with an offset, or by ROWS with one that varies")
		return ""
	}
	between := " BETWEEN " + bound("start") + " AND " + bound("end")
	return mode + between
}
