package lineage

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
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
	persons, owner := t.people.addAll(input), 0
	if i := slices.IndexFunc(
		input.Columns,
		func(c catalog.Column) bool { return c.Person > 0 && !c.Mentioned },
	); i >= 0 {
		owner = persons[input.Columns[i].Person]
	}
	aspect := func(aspect string) set {
		ref := Ref{Table: name, Aspect: aspect}
		return t.newOrigin(origin{ref, leaf, catalog.Column{Classes: ref.paths(input).classes()}, owner, false})
	}
	r := relation{leaves: set{leaf}, order: aspect(aspectOrder), position: aspect(aspectPosition)}
	t.record(aspect(aspectChoice), useFilter)
	for _, column := range input.Columns {
		t.leaves[leaf].personal = t.leaves[leaf].personal || column.PersonKey() != ""
	}
	for _, scanned := range n.nodes("column_indexes") {
		if scanned.number("index") < 0 {
			r.values = append(r.values, &value{virtual: true})
			continue
		}
		column := at(input.Columns, scanned.number("index"))
		id := t.newOrigin(origin{Ref{Table: name, Column: column.Name}, leaf, column, persons[column.Person], false})
		v := t.newValue(leaf, flow{direct: id})
		v.copies = id
		r.values = append(r.values, v)
	}
	if filters := n.child(
		"table_filters",
	); len(
		filters.list("filters"),
	)+len(
		filters.list("multi_column_filters"),
	)+len(
		n.list("projection_ids"),
	) > 0 {
		refuseUnknown("an optimized scan")
	}
	return t.bind(n.number("table_index"), r)
}

// emptyResult has columns and no rows. DuckDB aggregates one to learn what a correlated count gives without a match.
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
		refuse(
			"the table function %s reaches past the catalog; declare a source and read its table instead",
			n.function(),
		)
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
	t.multiplyBy(from)
	leaf := t.newLeaf()
	r.values, r.leaves = nil, r.leaves.with(set{leaf})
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
		t.multiplyBy(combine(t.operands(call, r.values)...))
	}
	return t.extend(r, n.number("unnest_index"), t.expressions(n.nodes("expressions"), r.values))
}

// multiplyBy records that a value decides how many rows each row becomes. A computed one can make
// that none for some values, and so is a filter.
func (t *tracer) multiplyBy(v *value) {
	if v.tellingNulls {
		t.record(t.read(v), useFilter)
	} else {
		t.record(t.read(v), useCount)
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
	r.values, r.leaves = columns, r.leaves.with(set{leaf})
	return t.bind(n.number("table_index"), r)
}
