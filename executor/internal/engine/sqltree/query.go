package sqltree

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
)

// Select returns a query of some expressions from a FROM item. The item may be nil.
func Select(from Node, selected ...Node) Node {
	if from == nil {
		from = Node{"type": "EMPTY"}
	}
	return Node{
		"type":               "SELECT_NODE",
		"cte_map":            Node{},
		"select_list":        List(selected),
		"from_table":         from,
		"aggregate_handling": "STANDARD_HANDLING",
	}
}

// Table returns the FROM item for a table that has no zone.
func Table(name string) Node { return Node{"type": "BASE_TABLE", "table_name": name} }

// Subquery returns a query as a FROM item. The column names, if any, replace the query's own by position.
func Subquery(query Node, alias string, columns ...string) Node {
	return Node{"type": "SUBQUERY", "alias": alias, "column_name_alias": List(columns), "subquery": Node{"node": query}}
}

// CrossJoin returns the product of two FROM items.
func CrossJoin(left, right Node) Node {
	return Node{"type": "JOIN", "join_type": "INNER", "ref_type": "CROSS", "left": left, "right": right}
}

// IsQuery reports whether the node is a whole query: a SELECT, a set operation, or the body of a recursive CTE.
func (n Node) IsQuery() bool { return n["cte_map"] != nil }

// IsSelect reports whether the node is a single SELECT.
func (n Node) IsSelect() bool { return n.Text("type") == "SELECT_NODE" }

// IsUnion reports whether the node is a UNION, with or without ALL and BY NAME.
func (n Node) IsUnion() bool {
	return n.Text("setop_type") == "UNION" || n.Text("setop_type") == "UNION_BY_NAME"
}

// Query returns the query of a subquery, or nil.
func (n Node) Query() Node { return n.Child("subquery").Child("node") }

// Selected returns the select list of a SELECT.
func (n Node) Selected() []Node { return n.Nodes("select_list") }

// From returns the FROM clause of a SELECT.
func (n Node) From() Node { return n.Child("from_table") }

// Modifier returns a query's modifier of a kind such as ORDER_MODIFIER, or nil.
func (n Node) Modifier(kind string) Node {
	modifiers := n.Nodes("modifiers")
	i := slices.IndexFunc(modifiers, func(m Node) bool { return m.Text("type") == kind })
	if i < 0 {
		return nil
	}
	return modifiers[i]
}

// DistinctOn returns the expressions of a SELECT's DISTINCT ON.
func (n Node) DistinctOn() []Node {
	return n.Modifier("DISTINCT_MODIFIER").Nodes("distinct_on_targets")
}

// IsDistinct reports whether a query is a SELECT DISTINCT without ON, or a UNION without ALL.
func (n Node) IsDistinct() bool {
	if n.IsUnion() {
		return !n.Flag("setop_all")
	}
	return n.IsSelect() && n.Modifier("DISTINCT_MODIFIER") != nil && len(n.DistinctOn()) == 0
}

// GroupsByAll reports whether a SELECT has GROUP BY ALL.
func (n Node) GroupsByAll() bool { return n.Text("aggregate_handling") == "FORCE_AGGREGATES" }

// GroupingSets returns a SELECT's grouping sets, as indexes of its group_expressions. A plain GROUP BY has one.
func (n Node) GroupingSets() [][]int {
	var sets [][]int
	for _, members := range items[[]any](n["group_sets"]) {
		set := []int{}
		for _, member := range items[json.Number](members) {
			index, _ := strconv.Atoi(member.String()) // DuckDB has written it
			set = append(set, index)
		}
		sets = append(sets, set)
	}
	return sets
}

// GroupByFirst makes a SELECT group by the first items of its select list.
func (n Node) GroupByFirst(count int) {
	var set []any
	for i := range count {
		n.Append("group_expressions", Integer(i+1))
		set = append(set, json.Number(strconv.Itoa(i)))
	}
	n["group_sets"] = []any{set}
}

// Source is a FROM item other than a join.
type Source struct {
	Node
	// Optional is set if an outer join may fill its columns with NULL.
	Optional bool
}

// Alias returns the name by which a query qualifies the source's columns.
func (s Source) Alias() string { return cmp.Or(s.Text("alias"), s.Text("table_name")) }

// Sources returns the items of a FROM clause whose columns the query can read. That leaves out the other side of a
// semi or anti join.
func Sources(from Node) []Source {
	if from.Text("type") != "JOIN" {
		return []Source{{Node: from}}
	}
	left, right := Sources(from.Child("left")), Sources(from.Child("right"))
	switch from.Text("join_type") {
	case "SEMI", "ANTI":
		return left
	case "LEFT":
		markOptional(right)
	case "RIGHT":
		markOptional(left)
	case "FULL", "OUTER":
		markOptional(left)
		markOptional(right)
	}
	return slices.Concat(left, right)
}

func markOptional(sources []Source) {
	for i := range sources {
		sources[i].Optional = true
	}
}
