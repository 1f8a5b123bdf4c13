package formula

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// oneOf is the made-up function that stands for the branches of a UNION.
const oneOf = "one_of"

// column is a column of a query or of a FROM item, with its value in terms of the tables' columns.
type column struct {
	// from is the name of its FROM item.
	from, name string
	value      sqltree.Node
	// isMerged is set for the right side of a column in USING, which `*` leaves out.
	isMerged bool
}

// relation has the columns of a query or of a FROM clause.
type relation struct {
	columns []column
	// hasUnknown is set if there are further columns, such as a table function's, so that positions mean nothing.
	hasUnknown bool
}

func (r relation) index(name string) int {
	return slices.IndexFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// at returns the column that has a place in a result with some names: by its position if possible, or else by name.
func (r relation) at(position int, names []string) (column, bool) {
	if r.hasUnknown || len(r.columns) != len(names) {
		position = r.index(names[position])
	}
	if position < 0 {
		return column{}, false
	}
	return r.columns[position], true
}

// resolver writes a query's columns in terms of its tables' columns. Values share nodes, so it never edits one.
type resolver struct {
	schema Schema
	// qualifies is set if columns are to be named with their tables.
	qualifies bool
}

// query returns the result of a query. visible has the columns that a lateral one may read from outside.
func (r resolver) query(n sqltree.Node, visible []column) relation {
	switch {
	case len(n.Child("cte_map").Nodes("map")) > 0: // only a recursive CTE has not been inlined
		return relation{hasUnknown: true}
	case n.IsSelect():
		return r.selection(n, visible)
	case n.Text("type") == "SET_OPERATION_NODE":
		return r.setOperation(n, visible)
	}
	return relation{hasUnknown: true}
}

func (r resolver) selection(n sqltree.Node, visible []column) (result relation) {
	from := r.from(n.From(), visible, sqltree.Sources(n.From()))
	for _, item := range n.Selected() {
		// An item may also read the items before it, by their aliases.
		scope := slices.Concat(from.columns, result.columns, visible)
		switch {
		case item.Is("STAR") && isPlainStar(item, from):
			result.columns = append(result.columns, expandStar(item, from, scope)...)
			result.hasUnknown = result.hasUnknown || from.hasUnknown
		case item.Contains(isStar): // only the engine knows how many columns it stands for
			result.hasUnknown = true
		default:
			result.columns = append(result.columns, column{name: nameOf(item), value: substitute(item, scope)})
		}
	}
	return result
}

func isStar(n sqltree.Node) bool { return n.Is("STAR") }

// isPlainStar is false for COLUMNS(...), for a pattern, and for the fields of a struct.
func isPlainStar(star sqltree.Node, from relation) bool {
	isNamed := func(c column) bool { return strings.EqualFold(c.from, star.Text("relation_name")) }
	return !star.Flag("columns") && star["expr"] == nil &&
		(star.Text("relation_name") == "" || slices.ContainsFunc(from.columns, isNamed))
}

func nameOf(item sqltree.Node) string {
	if path := item.Path(); item.Text("alias") == "" && len(path) > 0 {
		return path[len(path)-1]
	}
	return item.Text("alias")
}

func expandStar(star sqltree.Node, from relation, scope []column) (expanded []column) {
	only := star.Text("relation_name")
	for _, c := range from.columns {
		isIt := func(name string) bool { return strings.EqualFold(name, c.name) }
		isItInTable := func(key sqltree.Node) bool {
			return isIt(key.Text("column")) && strings.EqualFold(cmp.Or(key.Text("table"), c.from), c.from)
		}
		isSelected := only == "" && !c.isMerged || only != "" && strings.EqualFold(only, c.from)
		if !isSelected || slices.ContainsFunc(star.Texts("exclude_list"), isIt) ||
			slices.ContainsFunc(star.Nodes("qualified_exclude_list"), isItInTable) {
			continue
		}
		selected := column{name: c.name, value: c.value}
		for _, entry := range star.Nodes("replace_list") {
			if isIt(entry.Text("key")) {
				selected.value = substitute(entry.Child("value"), scope)
			}
		}
		for _, entry := range star.Nodes("rename_list") {
			if isItInTable(entry.Child("key")) {
				selected.name = entry.Text("value")
			}
		}
		expanded = append(expanded, selected)
	}
	return expanded
}

func (r resolver) setOperation(n sqltree.Node, visible []column) relation {
	branches := n.Nodes("children")
	result := r.query(branches[0], visible)
	if !n.IsUnion() { // the other branches only decide which rows stay
		return result
	}
	byName := n.Text("setop_type") == "UNION_BY_NAME"
	values := make([][]sqltree.Node, len(result.columns))
	for i, c := range result.columns {
		values[i] = []sqltree.Node{c.value}
	}
	for _, branch := range branches[1:] {
		other := r.query(branch, visible)
		if result.hasUnknown || other.hasUnknown || !byName && len(other.columns) != len(result.columns) {
			return relation{hasUnknown: true}
		}
		for i, c := range other.columns {
			if byName {
				i = result.index(c.name)
			}
			if i < 0 {
				i = len(values)
				result.columns = append(result.columns, c)
				values = append(values, nil)
			}
			values[i] = append(values[i], c.value)
		}
	}
	for i := range result.columns {
		result.columns[i].value = anyOf(values[i])
	}
	return result
}

// anyOf returns the value of a column that each of some branches fills.
func anyOf(branches []sqltree.Node) sqltree.Node {
	var distinct []sqltree.Node
	for _, value := range branches {
		isSame := func(other sqltree.Node) bool { return sqltree.Equal(value, other, sqltree.SamePath) }
		if !slices.ContainsFunc(distinct, isSame) {
			distinct = append(distinct, value)
		}
	}
	if len(distinct) == 1 {
		return distinct[0]
	}
	return sqltree.Call(oneOf, distinct...)
}

// from returns the columns of a FROM item. siblings are all the items of its FROM clause.
func (r resolver) from(n sqltree.Node, visible []column, siblings []sqltree.Source) (item relation) {
	switch n.Text("type") {
	case "EMPTY":
		return relation{}
	case "JOIN":
		left := r.from(n.Child("left"), visible, siblings)
		return join(n, left, r.from(n.Child("right"), slices.Concat(left.columns, visible), siblings))
	case "BASE_TABLE":
		item = r.table(n, siblings)
	case "SUBQUERY":
		item = r.query(n.Query(), visible)
	default:
		return relation{hasUnknown: true}
	}
	aliases := n.Texts("column_name_alias")
	if item.hasUnknown && len(aliases) > 0 {
		return relation{hasUnknown: true}
	}
	for i := range item.columns {
		c := &item.columns[i]
		c.from = sqltree.Source{Node: n}.Alias()
		if i < len(aliases) {
			c.name = aliases[i]
		}
	}
	return item
}

func (r resolver) table(n sqltree.Node, siblings []sqltree.Source) relation {
	path := []string{n.Text("catalog_name"), n.Text("schema_name"), n.Text("table_name")}
	names := r.schema(slices.DeleteFunc(path, func(part string) bool { return part == "" }))
	qualifier := n.Text("table_name")
	isTwin := func(s sqltree.Source) bool {
		return s.Text("table_name") == qualifier && !sqltree.IsSameNode(s.Node, n)
	}
	if slices.ContainsFunc(siblings, isTwin) {
		qualifier = sqltree.Source{Node: n}.Alias()
	}
	table := relation{hasUnknown: names == nil}
	for _, name := range names {
		value := sqltree.Column(name)
		if r.qualifies {
			value = sqltree.Column(qualifier, name)
		}
		table.columns = append(table.columns, column{name: name, value: value})
	}
	return table
}

func join(n sqltree.Node, left, right relation) relation {
	kind := n.Text("join_type")
	if kind == "SEMI" || kind == "ANTI" {
		return left
	}
	joined := relation{slices.Concat(left.columns, right.columns), left.hasUnknown || right.hasUnknown}
	var merged []column
	for i, c := range right.columns {
		isUsed := func(name string) bool { return strings.EqualFold(name, c.name) }
		isShared := n.Text("ref_type") == "NATURAL" || slices.ContainsFunc(n.Texts("using_columns"), isUsed)
		at := left.index(c.name)
		if at < 0 || c.isMerged || !isShared {
			continue
		}
		joined.columns[len(left.columns)+i].isMerged = true
		if kind == "INNER" || kind == "LEFT" {
			continue
		}
		// The left side may be NULL, so the column without a table's name is no longer the left side's.
		own := left.columns[at]
		own.isMerged = true
		merged = append(merged, own)
		joined.columns[at] = column{name: own.name, value: sqltree.Coalesce(own.value, c.value)}
	}
	joined.columns = append(joined.columns, merged...)
	// The place of such a column in TABLE.* is lost.
	joined.hasUnknown = joined.hasUnknown || len(merged) > 0
	return joined
}
