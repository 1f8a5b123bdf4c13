package lineage

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/byname"
)

// generators are the table functions that make rows from their arguments alone.
var generators = []string{"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"}

func (t *tracer) scan(n node) relation {
	data := n.child("function_data")
	name := strings.ToLower(data.text("schema") + "." + data.text("table"))
	input, ok := t.inputs[name]
	if !ok {
		refuse("the query reads %s, which is not a table of the lake", name)
	}
	leaf := t.newLeaf()
	persons := t.people.addAll(input)
	owner := 0 // the person whom each row is about
	ownColumn := func(c catalog.Column) bool { return c.Person > 0 && !c.Mentioned }
	if i := slices.IndexFunc(input.Columns, ownColumn); i >= 0 {
		owner = persons[input.Columns[i].Person]
	}
	indexed := byname.Index(input)
	aspect := func(aspect string) set {
		ref := Ref{Table: name, Aspect: aspect}
		labels := catalog.Column{Classes: ref.paths(indexed).classes()}
		return t.newOrigin(origin{ref: ref, leaf: leaf, labels: labels, person: owner})
	}
	r := relation{leaves: set{leaf}, order: aspect(aspectOrder), position: aspect(aspectPosition)}
	t.recordUse(aspect(aspectChoice), useFilter)
	for _, column := range input.Columns {
		t.leaves[leaf].personal = t.leaves[leaf].personal || column.PersonKey() != ""
	}
	for _, scanned := range n.nodes("column_indexes") {
		if scanned.number("index") < 0 {
			r.values = append(r.values, &value{virtual: true})
			continue
		}
		column := at(input.Columns, scanned.number("index"))
		ref := Ref{Table: name, Column: column.Name}
		id := t.newOrigin(origin{ref: ref, leaf: leaf, labels: column, person: persons[column.Person]})
		v := t.newValue(leaf, flow{direct: id})
		v.copies = id
		r.values = append(r.values, v)
	}
	filters := n.child("table_filters")
	filtered := len(filters.list("filters")) > 0 || len(filters.list("multi_column_filters")) > 0
	if filtered || len(n.list("projection_ids")) > 0 {
		refuseUnknown("an optimized scan")
	}
	return t.bind(n.number("table_index"), r)
}

// emptyResult handles a relation with columns and no rows. DuckDB aggregates one to compute what a correlated count
// gives if there is no match.
func (t *tracer) emptyResult(n node) relation {
	r := relation{leaves: set{t.newLeaf()}}
	for range n.list("return_types") {
		r.values = append(r.values, &value{})
	}
	for _, binding := range n.nodes("bindings") {
		t.bind(binding.number("table_index"), r)
	}
	return r
}

func (t *tracer) generator(n node) relation {
	if !slices.Contains(generators, n.function()) {
		refuse("the table function %s reaches past the catalog; declare a source and read its table instead",
			n.function())
	}
	var r relation
	var arguments, passed []*value
	if len(n.list("children")) > 0 {
		r = t.input(n, 0)
		// The outer columns that are only handed through follow the arguments.
		arguments = r.values
		for _, index := range n.list("projected_input") {
			passed = append(passed, at(r.values, toInt(index)))
			arguments = arguments[:min(len(arguments), toInt(index))]
		}
	}
	from := combine(arguments...)
	// Any generator but UNNEST computes its rows, as range(80, age) does.
	from.tellingNulls = from.tellingNulls || n.function() != "unnest"
	t.recordRowMultiplier(from)
	leaf := t.newLeaf()
	r.values = nil
	r.leaves = r.leaves.with(set{leaf})
	// The columns of one generated row determine each other, so they share a cell.
	generated := from
	if len(from.cells) == 0 {
		generated = combine(from, t.newValue(leaf, flow{}))
	}
	generated.tellingNulls = true
	for range n.list("column_indexes") {
		r.values = append(r.values, generated)
	}
	t.bind(n.number("table_index"), r)
	r.values = slices.Concat(r.values, passed)
	return r
}

func (t *tracer) unnest(n node) relation {
	r := t.input(n, 0)
	for _, call := range n.nodes("expressions") {
		t.recordRowMultiplier(combine(t.operands(call, r.values)...))
	}
	return t.extend(r, n.number("unnest_index"), t.expressions(n.nodes("expressions"), r.values))
}

// recordRowMultiplier records that a value decides how many rows each row becomes. A computed value can make that
// number zero
// for some inputs, and so counts as a filter.
func (t *tracer) recordRowMultiplier(v *value) {
	if v.tellingNulls {
		t.recordUse(t.read(v), useFilter)
	} else {
		t.recordUse(t.read(v), useCount)
	}
}

func (t *tracer) valuesList(n node) relation {
	r := t.input(n, 0)
	leaf := t.newLeaf()
	columns := make([]*value, len(n.list("expr_types")))
	for i := range columns {
		columns[i] = &value{}
	}
	for _, row := range n.list("expressions") {
		for i, v := range t.expressions(toNodes(row), r.values) {
			if len(n.list("expressions")) == 1 {
				columns[i] = v
			} else {
				columns[i] = oneOf(at(columns, i), v)
			}
		}
	}
	for i, v := range columns {
		if len(v.cells) == 0 {
			columns[i] = combine(v, t.newValue(leaf, flow{}))
		}
	}
	r.values = columns
	r.leaves = r.leaves.with(set{leaf})
	return t.bind(n.number("table_index"), r)
}
