package sqltree

import (
	"cmp"
	"errors"
	"maps"
	"strings"
)

// maxInlinedNodes bounds a query with its CTEs written out, which can grow exponentially.
const maxInlinedNodes = 200_000

// ErrTooLarge means that a query has too many parts once its CTEs are written out.
var ErrTooLarge = errors.New("the query is too large with its WITH clauses written out")

// InlineCTEs replaces each reference to a CTE by a subquery. After that, every query in the tree can be understood
// without those around it, unless it is correlated. A recursive CTE keeps a WITH clause, inside its subquery.
func InlineCTEs(query Node) error {
	var in inliner
	in.visit(query, map[string]Node{})
	if in.added > maxInlinedNodes {
		return ErrTooLarge
	}
	return nil
}

type inliner struct {
	// added counts the nodes that have been copied so far.
	added int
}

// visit inlines a part of the tree. ctes maps the lower-case name of each visible CTE to its query.
func (in *inliner) visit(n Node, ctes map[string]Node) {
	if n.Text("type") == "BASE_TABLE" {
		in.replaceReference(n, ctes)
		return
	}
	if n.IsQuery() {
		ctes = in.takeCTEs(n, ctes)
	}
	if n.Text("type") == "RECURSIVE_CTE_NODE" {
		in.visit(n.Child("left"), ctes)
		delete(ctes, strings.ToLower(n.Text("cte_name"))) // in the recursive branch, the name means the CTE itself
		in.visit(n.Child("right"), ctes)
		return
	}
	for _, child := range n.Children() {
		in.visit(child, ctes)
	}
}

// takeCTEs removes a query's WITH clause, and returns the CTEs that are visible in the query.
func (in *inliner) takeCTEs(query Node, outer map[string]Node) map[string]Node {
	visible := maps.Clone(outer)
	entries := query.Child("cte_map").Nodes("map")
	query["cte_map"] = Node{}
	for _, entry := range entries {
		name, cte := entry.Text("key"), entry.Child("value")
		body := cte.Child("query_node")
		in.visit(body, visible)
		switch columns := cte.Texts("aliases"); {
		case body.Text("type") == "RECURSIVE_CTE_NODE":
			body = Select(Table(name), Star())
			body["cte_map"] = Node{"map": []any{entry}}
		case len(columns) > 0:
			body = Select(Subquery(body, name, columns...), Star())
		}
		visible[strings.ToLower(name)] = body
	}
	return visible
}

func (in *inliner) replaceReference(table Node, ctes map[string]Node) {
	name := table.Text("table_name")
	body, isCTE := ctes[strings.ToLower(name)]
	if !isCTE || table.Text("schema_name") != "" || in.added > maxInlinedNodes {
		return
	}
	body.Walk(func(Node) bool {
		in.added++
		return true
	})
	subquery := Subquery(body.Clone(), cmp.Or(table.Text("alias"), name), table.Texts("column_name_alias")...)
	subquery["sample"] = table["sample"]
	table.Become(subquery)
}
