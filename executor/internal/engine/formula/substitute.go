package formula

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// maxNodes bounds a value that is written out in place of its name. Each level of a query could double its size.
const maxNodes = 400

func isTooLarge(value sqltree.Node) bool {
	count := 0
	value.Walk(func(sqltree.Node) bool {
		count++
		return count <= maxNodes
	})
	return count > maxNodes
}

// substitute returns an expression with the values of the columns that it reads in their places. A name that is not
// in the scope, and the query of a subquery, stay as they are written.
func substitute(n sqltree.Node, scope []column) sqltree.Node {
	if n.IsQuery() {
		return n
	}
	if value := lookUp(n.Path(), scope); n.Is("COLUMN_REF") && value != nil {
		return value
	}
	n = maps.Clone(n)
	if n.IsMethodCall() && lookUp(receiverOf(n), scope) != nil {
		n.ExpandMethodCall()
	}
	if n.Text("syntax_type") == "LAMBDA_KEYWORD" {
		scope = withoutParameters(scope, n.Child("lhs"))
	}
	for key, field := range n {
		n[key] = substituteIn(field, scope)
	}
	return n
}

func substituteIn(field any, scope []column) any {
	switch field := field.(type) {
	case sqltree.Node:
		return substitute(field, scope)
	case []any:
		items := make([]any, len(field))
		for i, item := range field {
			items[i] = substituteIn(item, scope)
		}
		return items
	}
	return field
}

func receiverOf(call sqltree.Node) []string {
	path := call.Child("qualified_name").Texts("path")
	return path[:max(len(path)-1, 0)]
}

func withoutParameters(scope []column, parameters sqltree.Node) []column {
	return slices.DeleteFunc(slices.Clone(scope), func(c column) bool {
		return parameters.Contains(func(n sqltree.Node) bool { return sqltree.SamePath(n.Path(), []string{c.name}) })
	})
}

// lookUp returns the value of a column's path, or nil. The path may start with up to three qualifiers, and end with
// the fields of a struct.
func lookUp(path []string, scope []column) sqltree.Node {
	for at := min(len(path)-1, 3); at >= 0; at-- {
		i := slices.IndexFunc(scope, func(c column) bool {
			return strings.EqualFold(c.name, path[at]) && (at == 0 || strings.EqualFold(c.from, path[at-1]))
		})
		if i < 0 {
			continue
		}
		value, fields := scope[i].value, path[at+1:]
		switch {
		case isTooLarge(value):
			return nil
		case len(fields) == 0:
			return value
		case value.Is("COLUMN_REF"):
			return sqltree.Column(slices.Concat(value.Path(), fields)...)
		}
		return nil
	}
	return nil
}
