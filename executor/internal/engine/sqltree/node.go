// Package sqltree reads and edits DuckDB's syntax trees. The engine's planner turns SQL into a tree, and back.
package sqltree

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Node is a query, a FROM item, an expression or a part of one. Its values are texts, numbers, flags, nodes and lists.
// It stays untyped so that fields which this package does not know survive an edit.
type Node map[string]any

// Decode returns the query in one statement of json_serialize_sql's result.
func Decode(statement []byte) (Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(statement))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return nil, err
	}
	root, _ := clone(decoded).(Node)
	if root.Child("node") == nil {
		return nil, errors.New("the syntax tree has no query")
	}
	return root.Child("node"), nil
}

// Encode returns a query in the form that json_deserialize_sql takes.
func Encode(query Node) ([]byte, error) {
	return json.Marshal(Node{"error": false, "statements": []any{Node{"node": query}}})
}

// Clone returns a deep copy.
func (n Node) Clone() Node {
	copied, _ := clone(n).(Node)
	return copied
}

// clone copies a value. It leaves out the places in the SQL's text, which are wrong after an edit.
func clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return clone(Node(value))
	case Node:
		if value == nil {
			return nil
		}
		copied := make(Node, len(value))
		for key, field := range value {
			if !strings.HasPrefix(key, "query_location") {
				copied[key] = clone(field)
			}
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = clone(item)
		}
		return copied
	}
	return value
}

// Become replaces the node's content in place, so that its parent sees the change.
func (n Node) Become(other Node) {
	content := maps.Clone(other)
	clear(n)
	maps.Copy(n, content)
}

// IsSameNode reports whether two nodes are one, and not just alike.
func IsSameNode(a, b Node) bool { return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() }

// Text returns a field that is a text, or "".
func (n Node) Text(key string) string {
	text, _ := n[key].(string)
	return text
}

// Flag returns a field that is a flag, or false.
func (n Node) Flag(key string) bool {
	flag, _ := n[key].(bool)
	return flag
}

// Child returns a field that is a node, or nil.
func (n Node) Child(key string) Node {
	child, _ := n[key].(Node)
	return child
}

// Nodes returns a field that is a list of nodes.
func (n Node) Nodes(key string) []Node { return items[Node](n[key]) }

// Texts returns a field that is a list of texts.
func (n Node) Texts(key string) []string { return items[string](n[key]) }

// Append adds to a field that is a list.
func (n Node) Append(key string, item any) {
	list, _ := n[key].([]any)
	n[key] = append(slices.Clip(list), item)
}

func items[T any](value any) []T {
	list, _ := value.([]any)
	typed := make([]T, len(list))
	for i, item := range list {
		typed[i], _ = item.(T)
	}
	return typed
}

// List returns some items as the value of a field.
func List[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// Children returns the nodes in all fields and their lists, in the order of the fields' names. It leaves out the
// fields that are named.
func (n Node) Children(except ...string) []Node {
	var children []Node
	var collect func(value any)
	collect = func(value any) {
		switch value := value.(type) {
		case Node:
			children = append(children, value)
		case []any:
			for _, item := range value {
				collect(item)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if !slices.Contains(except, key) {
			collect(n[key])
		}
	}
	return children
}

// Walk visits a node and, wherever visit returns true, the nodes beneath it.
func (n Node) Walk(visit func(Node) (descend bool)) {
	if n == nil || !visit(n) {
		return
	}
	for _, child := range n.Children() {
		child.Walk(visit)
	}
}
