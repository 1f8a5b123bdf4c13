package sqltree

import (
	"slices"
	"strconv"
	"strings"
)

// Column returns a reference to a column. The path ends with the column's name, after any qualifiers.
func Column(path ...string) Node {
	return Node{"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": List(path)}
}

// Star returns the expression `*`.
func Star() Node { return Node{"class": "STAR", "type": "STAR"} }

// Integer returns a constant. In GROUP BY or ORDER BY it stands for the item of the select list at that position.
func Integer(value int) Node {
	literal := Node{"kind": "INTEGER", "text": strconv.Itoa(value)}
	return Node{"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": literal}
}

// Coalesce returns the first of its operands that is not NULL.
func Coalesce(operands ...Node) Node {
	return Node{"class": "OPERATOR", "type": "OPERATOR_COALESCE", "children": List(operands)}
}

// Call returns a call of a function.
func Call(function string, arguments ...Node) Node {
	call := Node{
		"class": "FUNCTION", "type": "FUNCTION", "function_name": function,
		"qualified_name": Node{"path": []any{function}}, "order_bys": Node{"type": "ORDER_MODIFIER"},
	}
	for _, argument := range arguments {
		call.Append("arguments", Node{"name": "", "expression": argument})
	}
	return call
}

// Scalar returns a query as an expression.
func Scalar(query Node) Node {
	return Node{
		"class": "SUBQUERY", "type": "SUBQUERY", "subquery_type": "SCALAR", "comparison_type": "INVALID",
		"subquery": Node{"node": query},
	}
}

// As returns a copy of an expression or a FROM item with another alias.
func (n Node) As(alias string) Node {
	copied := n.Clone()
	copied["alias"] = alias
	return copied
}

// Is reports whether the node is an expression of a class, such as FUNCTION.
func (n Node) Is(class string) bool { return n.Text("class") == class }

// Path returns the names in a reference to a column, and nothing for any other node.
func (n Node) Path() []string { return n.Texts("column_names") }

// Function returns the lower-case name of the function that the node calls, or "". A window is no such call.
func (n Node) Function() string {
	if !n.Is("FUNCTION") {
		return ""
	}
	return strings.ToLower(n.Text("function_name"))
}

// Arguments returns the arguments of a call.
func (n Node) Arguments() []Node { return expressionsOf(n.Nodes("arguments")) }

// SortKeys returns the expressions by which an aggregate, or a query, orders its rows.
func (n Node) SortKeys() []Node {
	if n.IsQuery() {
		return expressionsOf(n.Modifier("ORDER_MODIFIER").Nodes("orders"))
	}
	return expressionsOf(n.Child("order_bys").Nodes("orders"))
}

func expressionsOf(terms []Node) []Node {
	expressions := make([]Node, len(terms))
	for i, term := range terms {
		expressions[i] = term.Child("expression")
	}
	return expressions
}

// Position returns the place in the select list that a term of GROUP BY or ORDER BY stands for, counted from 1.
// It is 0 for a term that is no number.
func (n Node) Position() int {
	if n.Child("literal").Text("kind") != "INTEGER" {
		return 0
	}
	position, _ := strconv.Atoi(n.Child("literal").Text("text")) // one that is too large stands for no item
	return position
}

// Contains reports whether an expression has a part that matches. It does not look into the query of a subquery.
func (n Node) Contains(matches func(Node) bool) bool {
	found := false
	n.Walk(func(part Node) bool {
		if found || part.IsQuery() {
			return false
		}
		found = matches(part)
		return true
	})
	return found
}

// IsConstant reports whether an expression reads no column and has no subquery.
func (n Node) IsConstant() bool {
	return !n.Contains(func(part Node) bool { return part.ReadsColumn() || part.Is("SUBQUERY") })
}

// IsMethodCall reports whether the node is a call such as `zip.left(2)`. The parser takes its column for a schema.
func (n Node) IsMethodCall() bool {
	return n.Function() != "" && n.Text("schema") != "" && n.Text("schema") != "main"
}

// ExpandMethodCall turns `zip.left(2)` into `left(zip, 2)`.
func (n Node) ExpandMethodCall() {
	path := n.Child("qualified_name").Texts("path")
	receiver := Node{"name": "", "expression": Column(path[:len(path)-1]...)}
	n["arguments"] = List(append([]Node{receiver}, n.Nodes("arguments")...))
	n["qualified_name"] = Node{"path": List(path[len(path)-1:])}
	n["schema"] = ""
	n["catalog"] = ""
}

// ReadsColumn reports whether the node itself names a column.
func (n Node) ReadsColumn() bool {
	return n.IsMethodCall() || slices.ContainsFunc([]string{"COLUMN_REF", "POSITIONAL_REFERENCE", "STAR"}, n.Is)
}

// Equal reports whether two expressions are written the same, apart from their aliases. sameColumn compares the paths
// of the columns that they read.
func Equal(a, b Node, sameColumn func(a, b []string) bool) bool {
	if a.Is("COLUMN_REF") && b.Is("COLUMN_REF") {
		return sameColumn(a.Path(), b.Path())
	}
	for _, fields := range []Node{a, b} {
		for key := range fields {
			// A function's qualified name repeats its name, in the case in which it was typed.
			isIgnored := key == "alias" && a["class"] != nil || key == "qualified_name" && a.Function() != ""
			if !isIgnored && !equalValues(a[key], b[key], sameColumn) {
				return false
			}
		}
	}
	return true
}

func equalValues(a, b any, sameColumn func(a, b []string) bool) bool {
	switch a := a.(type) {
	case Node:
		other, isNode := b.(Node)
		return isNode && Equal(a, other, sameColumn)
	case []any:
		other, _ := b.([]any)
		return slices.EqualFunc(a, other, func(x, y any) bool { return equalValues(x, y, sameColumn) })
	}
	return a == b
}

// SamePath reports whether two paths have the same names.
func SamePath(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }

// SameEnd is like SamePath, but one path may leave out the other's first names, as `zip` does those of `p.zip`.
func SameEnd(a, b []string) bool {
	shared := min(len(a), len(b))
	return SamePath(a[len(a)-shared:], b[len(b)-shared:])
}
