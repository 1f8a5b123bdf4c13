package lineage

import (
	"fmt"
)

// node is an operator or expression of the serialized plan. It stays untyped so that a field
// this package has never heard of is still searched for column references.
type node map[string]any

// refusal is the panic value that ends the recursive walk of a plan that cannot be traced. Trace turns it into an
// error.
type refusal string

func refuse(format string, args ...any) {
	panic(refusal(fmt.Sprintf(format, args...)))
}

func refuseUnknown(what string) {
	refuse("the lineage of this query cannot be traced, since its plan has %s; write it another way", what)
}

func (n node) text(key string) string {
	s, _ := n[key].(string)
	return s
}

func (n node) flag(key string) bool {
	b, _ := n[key].(bool)
	return b
}

func (n node) number(key string) int { return toInt(n[key]) }

// toInt maps DuckDB's huge marker values, and anything that is no number, to -1.
func toInt(v any) int {
	if f, ok := v.(float64); ok && f < 1<<31 {
		return int(f)
	}
	return -1
}

func (n node) child(key string) node {
	m, _ := n[key].(map[string]any)
	return m
}

func (n node) list(key string) []any {
	l, _ := n[key].([]any)
	return l
}

func (n node) nodes(key string) []node { return toNodes(n[key]) }

func toNodes(v any) []node {
	items, _ := v.([]any)
	nodes := make([]node, len(items))
	for i, item := range items {
		nodes[i], _ = item.(map[string]any)
	}
	return nodes
}

// function returns the unqualified name of the function that the node calls.
func (n node) function() string {
	path := n.child("qname").list("path")
	if len(path) == 0 {
		return ""
	}
	name, _ := path[len(path)-1].(string)
	return name
}

// sortKeys returns the expressions of a list of ORDER BY terms.
func sortKeys(terms []node) []node {
	keys := make([]node, len(terms))
	for i, term := range terms {
		keys[i] = term.child("expression")
	}
	return keys
}

// at returns items[index], and refuses the query if the index is out of range.
func at[T any](items []T, index int) T {
	if index < 0 || index >= len(items) {
		refuseUnknown("a reference that leads nowhere")
	}
	return items[index]
}
