package lineage

import (
	"slices"
	"strings"
)

// maxOperators bounds the walk, which visits a CTE once for each reference to it.
const maxOperators = 50_000

// operations maps an operator to its name in Analysis.Operations.
var operations = map[string]string{
	"FILTER":                 "selection",
	"LIMIT":                  "selection",
	"SAMPLE":                 "selection",
	"EXCEPT":                 "selection",
	"INTERSECT":              "selection",
	"CROSS_PRODUCT":          "join",
	"POSITIONAL_JOIN":        "join",
	"COMPARISON_JOIN":        "join",
	"ANY_JOIN":               "join",
	"ASOF_JOIN":              "join",
	"DELIM_JOIN":             "join",
	"UNION":                  "union",
	"RECURSIVE_CTE":          "union",
	"AGGREGATE_AND_GROUP_BY": "aggregation",
	"DISTINCT":               "aggregation",
}

// operator walks a subtree of the plan, and returns the relation that it produces.
func (t *tracer) operator(n node) relation {
	t.visited++
	if t.visited > maxOperators {
		refuse(
			"the query is too large to trace: with its CTEs written out it has over %d operators; split it into steps",
			maxOperators,
		)
	}
	kind := strings.TrimPrefix(n.text("type"), "LOGICAL_")
	if operation := operations[kind]; operation != "" {
		t.operations[operation] = true
	}
	switch kind {
	case "GET":
		if n.function() == "seq_scan" {
			return t.scan(n)
		}
		return t.generator(n)
	case "DUMMY_SCAN":
		return t.bind(n.number("table_index"), relation{values: []*value{{}}, leaves: set{t.newLeaf()}})
	case "EMPTY_RESULT":
		return t.emptyResult(n)
	case "EXPRESSION_GET":
		return t.valuesList(n)
	case "PROJECTION":
		r := t.input(n, 0)
		r.values = t.expressions(n.nodes("expressions"), r.values)
		return t.bind(n.number("table_index"), r)
	case "FILTER":
		return t.filter(n)
	case "ORDER_BY":
		return t.sort(n)
	case "LIMIT":
		return t.limit(n)
	case "SAMPLE":
		return t.input(n, 0)
	case "DISTINCT":
		return t.distinct(n)
	case "UNNEST":
		return t.unnest(n)
	case "WINDOW":
		return t.window(n)
	case "AGGREGATE_AND_GROUP_BY":
		return t.aggregate(n)
	case "PIVOT":
		return t.pivot(n)
	case "CROSS_PRODUCT", "POSITIONAL_JOIN", "COMPARISON_JOIN", "ANY_JOIN", "ASOF_JOIN", "DELIM_JOIN":
		return t.join(n, kind)
	case "DELIM_GET":
		return t.bind(n.number("table_index"), at(t.correlated, len(t.correlated)-1))
	case "UNION":
		return t.union(n)
	case "INTERSECT", "EXCEPT":
		return t.compareSets(n, kind)
	case "MATERIALIZED_CTE":
		return t.materializedCTE(n)
	case "RECURSIVE_CTE":
		return t.recursive(n)
	case "CTE_REF":
		return t.cteReference(n)
	default:
		refuseUnknown("the operator " + kind)
		return relation{}
	}
}

func (t *tracer) input(n node, index int) relation { return t.operator(at(n.nodes("children"), index)) }

// bind makes a relation's columns available to references by the plan's table index.
func (t *tracer) bind(index int, r relation) relation {
	t.bindings[index] = r.values
	return r
}

// extend appends columns to a relation.
func (t *tracer) extend(r relation, index int, values []*value) relation {
	t.bindings[index] = values
	r.values = slices.Concat(r.values, values)
	return r
}

// project applies a projection map. An empty map keeps all values.
func project(values []*value, indexes []any) []*value {
	if len(indexes) == 0 {
		return values
	}
	kept := make([]*value, len(indexes))
	for i, index := range indexes {
		kept[i] = at(values, toInt(index))
	}
	return kept
}

func (t *tracer) filter(n node) relation {
	r := t.input(n, 0)
	var predicates []predicate
	for _, condition := range n.nodes("expressions") {
		predicates = append(predicates, t.predicates(condition, r.values, true)...)
	}
	t.applyPredicates(predicates, useFilter)
	r.values = project(r.values, n.list("projection_map"))
	return r
}

func (t *tracer) sort(n node) relation {
	r := t.input(n, 0)
	keys := t.expressions(sortKeys(n.nodes("orders")), r.values)
	t.useAsKeys(keys, useSort)
	if order := t.read(combine(keys...)); len(order) > 0 {
		r.order = order
		r.position = nil
	}
	r.values = project(project(r.values, n.list("projections")), n.list("projection_map"))
	return r
}

// limit handles LIMIT, which acts as a filter on whatever the rows are sorted by.
func (t *tracer) limit(n node) relation {
	r := t.input(n, 0)
	t.recordUse(r.order.with(t.read(combine(t.operands(n, r.values, "children")...))), useFilter)
	return r
}

func (t *tracer) distinct(n node) relation {
	r := t.input(n, 0)
	keys := t.expressions(n.nodes("distinct_targets"), r.values)
	t.useAsKeys(keys, useGroup)
	if n.text("distinct_type") == "DISTINCT_ON" {
		order := t.expressions(sortKeys(n.child("order_by").nodes("orders")), r.values)
		t.useAsKeys(order, useSort)
		t.recordUse(t.read(combine(slices.Concat(keys, order)...)).with(r.order), useFilter)
	}
	return r
}
