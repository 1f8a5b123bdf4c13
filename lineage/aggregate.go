package lineage

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// counts are the aggregates whose result has none of its argument's classes.
var counts = []string{"count", "count_star", "approx_count_distinct"}

var rankings = []string{
	"WINDOW_ROW_NUMBER",
	"WINDOW_RANK",
	"WINDOW_RANK_DENSE",
	"WINDOW_PERCENT_RANK",
	"WINDOW_CUME_DIST",
	"WINDOW_NTILE",
}

// orderedAggregates give another result when their rows come in another order.
var orderedAggregates = []string{
	"list", "array_agg", "string_agg", "group_concat", "listagg", "first", "last", "any_value", "arbitrary",
}

// pickingAggregates give the value of one of their rows, as is done to remove duplicates.
var pickingAggregates = []string{
	"first", "last", "any_value", "arbitrary", "arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by",
	"arg_min_null", "arg_max_null",
}

// strictAggregates return NULL only if they get no value that is not NULL, so a null check on their result reveals no
// value.
var strictAggregates = []string{
	"min", "max", "sum", "avg", "mean", "median", "list", "array_agg", "string_agg", "any_value",
}

func (t *tracer) aggregate(n node) relation {
	start := t.mark()
	r := t.input(n, 0)
	below := t.leavesSince(start)
	groups := t.expressions(n.nodes("groups"), r.values)
	t.useAsKeys(groups, useGroup)

	leaf := t.newAggregateLeaf(below, groups)
	groupPersons := t.groupPersons(inEverySet(n, groups))
	var results, groupings []*value
	for _, call := range n.nodes("expressions") {
		if call.text("expression_class") != "BOUND_AGGREGATE" {
			refuseUnknown("the aggregate " + call.text("expression_class"))
		}
		v := t.aggregated(call, r)
		order := t.operands(call, r.values, "children", "filter")
		t.useAsKeys(order, useSort)
		f := t.resolve(v)
		f.keys = f.keys.with(t.resolve(combine(order...)).revealed())
		if len(order) == 0 && slices.Contains(orderedAggregates, call.function()) {
			f.keys = f.keys.with(r.order)
		}
		f = t.grouped(f, groupPersons)
		f.summary = !slices.Contains(pickingAggregates, call.function())
		result := t.newValue(leaf, f)
		result.tellingNulls = v.tellingNulls
		results = append(results, result)
	}
	for _, arguments := range n.list("grouping_functions") {
		indexes, _ := arguments.([]any)
		groupings = append(groupings, t.newValue(leaf, flow{counted: t.read(combine(project(groups, indexes)...))}))
	}
	out := t.bind(n.number("group_index"), relation{values: groups, leaves: r.leaves.with(set{leaf})})
	out = t.extend(out, n.number("aggregate_index"), results)
	return t.extend(out, n.number("groupings_index"), groupings)
}

// inEverySet returns the grouping keys that are in every grouping set, and so are never rolled up.
func inEverySet(n node, groups []*value) (keys []*value) {
	for i, group := range groups {
		rolledUp := slices.ContainsFunc(n.list("grouping_sets"), func(set any) bool {
			indexes, _ := set.([]any)
			return !slices.Contains(indexes, any(float64(i)))
		})
		if !rolledUp {
			keys = append(keys, group)
		}
	}
	return keys
}

// newAggregateLeaf makes the leaf for an aggregate's results, and links it to the leaves below. Its rows are each about
// a
// person only if it groups by a person's key.
func (t *tracer) newAggregateLeaf(below set, groups []*value) int {
	id := t.newLeaf()
	summary := t.leaves[id]
	summary.links = below
	if i := slices.IndexFunc(groups, func(v *value) bool { return t.keyOf(v) != "" }); i >= 0 {
		summary.personal = true
		summary.person = t.leaves[t.cells[groups[i].cells[0]].leaf].person
	}
	for _, b := range below {
		t.leaves[b].links = t.leaves[b].links.with(set{id})
		t.leaves[b].personal = t.leaves[b].personal && summary.personal
	}
	return id
}

// aggregated returns the value that an aggregate or window function computes from its arguments and its FILTER clause.
func (t *tracer) aggregated(call node, r relation) *value {
	result := combine(t.expressions(call.nodes("children"), r.values)...)
	isCount := slices.Contains(counts, call.function())
	if isCount {
		result = t.counted(result)
	} else if !slices.Contains(strictAggregates, call.function()) {
		result.tellingNulls = true
	}
	for _, key := range []string{"filter", "filter_expr"} {
		if call.child(key) == nil {
			continue
		}
		for _, predicate := range t.predicates(call.child(key), r.values, false) {
			condition := combine(predicate.operands...)
			switch {
			case isCount && predicate.nullCheck:
				condition = t.counted(condition)
			case isCount:
				t.recordUse(t.read(condition), useFilter)
			}
			result = combine(result, condition)
			result.tellingNulls = true
		}
	}
	return result
}

// counted returns the count of a value. A count has none of the value's classes. But if the value is NULL depending on
// its input, then counting it amounts to a filter, and is recorded as one.
func (t *tracer) counted(v *value) *value {
	f := t.resolve(v)
	count := &value{cells: v.conditions, own: flow{counted: f.direct.with(f.counted)}}
	t.recordUse(t.read(v), useCount)
	if v.tellingNulls {
		t.recordUse(t.read(v), useFilter)
		count.own.keys = f.revealed()
	}
	return count
}

func (t *tracer) window(n node) relation {
	r := t.input(n, 0)
	var results []*value
	for _, call := range n.nodes("expressions") {
		if call.text("expression_class") != "BOUND_WINDOW" {
			refuseUnknown("the window " + call.text("expression_class"))
		}
		v := t.aggregated(call, r)
		partitions := t.expressions(call.nodes("partitions"), r.values)
		t.useAsKeys(partitions, useWindow)
		for _, key := range t.operands(call, r.values, "children", "filter", "filter_expr", "partitions") {
			t.linkLeaves(key, false)
		}
		keys := combine(t.operands(call, r.values, "children", "filter", "filter_expr")...)
		t.recordUse(t.read(keys), useWindow)
		// The keys decide which rows have an empty frame.
		v.tellingNulls = v.tellingNulls || len(keys.cells) > 0
		v.keyCells = v.keyCells.with(keys.cells).with(keys.keyCells)
		v.own.keys = v.own.keys.with(keys.own.revealed())
		order := combine(t.expressions(sortKeys(call.nodes("orders")), r.values)...)
		if len(t.read(order)) == 0 && dependsOnOrder(call) {
			v.own.keys = v.own.keys.with(r.order)
			if len(call.list("partitions")) == 0 {
				v.own.shared = v.own.shared.with(r.position)
			}
		}
		// A person's rank by an identifier is another identifier.
		if slices.Contains(rankings, call.text("type")) && len(t.groupPersons(partitions)) == 0 {
			identifying := t.read(order).where(func(id int) bool {
				return t.origins[id].labels.Has(catalog.Identifier, catalog.Unclassified)
			})
			v.own.shared = v.own.shared.with(identifying)
		}
		v.own = v.own.with(t.grouped(t.resolve(v), t.groupPersons(partitions)))
		results = append(results, v)
	}
	return t.extend(r, n.number("window_index"), results)
}

func dependsOnOrder(window node) bool {
	return window.text("type") != "WINDOW_AGGREGATE" || slices.Contains(orderedAggregates, window.function()) ||
		strings.HasSuffix(window.text("start"), "_ROWS") || strings.HasSuffix(window.text("end"), "_ROWS")
}

// pivot handles PIVOT, which spreads lists of names and values over columns. An aggregate below it has made the lists.
func (t *tracer) pivot(n node) relation {
	r := t.input(n, 0)
	info := n.child("bound_pivot")
	groups := info.number("group_count")
	at(r.values, groups) // refuses a plan that has no columns after the groups
	values := slices.Clone(r.values[:groups])
	for range len(info.list("types")) - groups {
		spread := combine(r.values[groups:]...)
		spread.tellingNulls = true
		values = append(values, spread)
	}
	r.values = values
	return t.bind(n.number("pivot_index"), r)
}
