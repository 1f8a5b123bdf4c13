package binder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// from adds the items of a FROM clause to a scope, and returns the columns that `*` stands for. Each item sees those
// before it, as if it were LATERAL: the syntax tree does not say whether it is.
func (b *binder) from(n sqltree.Node, s *scope) []column {
	item := source{path: []string{n.Text("alias")}}
	switch n.Text("type") {
	case "EMPTY":
		return nil
	case "JOIN":
		return b.join(n, s)
	case "BASE_TABLE":
		path := n.Child("qualified_name").Texts("path")
		item.columns = b.table(path, s)
		if n.Text("alias") == "" {
			item.path = path
		}
	case "SUBQUERY":
		item.columns = b.query(n.Query(), s)
	case "EXPRESSION_LIST":
		item.columns = b.values(n, s)
	case "TABLE_FUNCTION":
		item = b.tableFunction(n, s)
	default:
		b.fail("its SQL has a %s, which Sluice cannot follow", n.Text("type"))
	}
	item.columns = renamed(item.columns, n.Texts("column_name_alias"))
	s.sources = append(s.sources, item)
	return item.columns
}

func (b *binder) table(path []string, s *scope) []column {
	if b.hasRecursion && len(path) == 1 && s.isLaterCTE(path[0]) {
		b.fail("a CTE reads %s, which is defined after it", path[0])
	}
	if c := s.cte(path[0]); c != nil && len(path) == 1 {
		if !c.isBound {
			c.isBound = true
			c.columns = renamed(b.query(c.definition.Child("query_node"), c.scope), c.definition.Texts("aliases"))
		}
		return c.columns
	}
	table, exists := b.schema(path)
	if !exists || len(table.Columns) == 0 {
		b.fail("the columns of %s are not known", strings.Join(path, "."))
		return nil
	}
	b.inputs[table.ID] = true
	columns := make([]column, len(table.Columns))
	for i, name := range table.Columns {
		columns[i] = column{name: name, value: value{direct: refs{{table.ID, name}}}}
	}
	return columns
}

func (b *binder) values(n sqltree.Node, s *scope) (columns []column) {
	rows, _ := n["values"].([]any)
	for _, row := range rows {
		for i, cell := range (sqltree.Node{"cells": row}).Nodes("cells") {
			if i == len(columns) {
				columns = append(columns, column{name: fmt.Sprint("column", i+1)})
			}
			columns[i].value = columns[i].with(b.expression(cell, s))
		}
	}
	return columns
}

// tableFunction returns a source each of whose columns comes from all the function's arguments.
func (b *binder) tableFunction(n sqltree.Node, s *scope) source {
	call := n.Child("function")
	v := b.expression(call, s)
	b.use(v, useFilter) // the arguments decide how many rows there are
	item := source{path: []string{cmp.Or(n.Text("alias"), call.Function())}}
	for _, name := range n.Texts("column_name_alias") {
		item.columns = append(item.columns, column{name: name, value: v})
	}
	if item.columns == nil {
		item.unlisted = &v
	}
	return item
}

func (b *binder) join(n sqltree.Node, s *scope) []column {
	before := s.columns
	left := b.from(n.Child("left"), s)
	s.columns = slices.Concat(before, left)
	right := b.from(n.Child("right"), s)
	s.columns = slices.Concat(before, left, right)
	b.use(b.expression(n.Child("condition"), s), useJoin)
	s.columns = before

	var keys []column
	for _, name := range usingColumns(n, left, right) {
		fromLeft, fromRight := named(left, name), named(right, name)
		if fromLeft == nil || fromRight == nil {
			b.fail("one side of a join has no column %s", name)
			return nil
		}
		b.use(combined(slices.Concat(fromLeft, fromRight)), useJoin)
		keys = append(keys, column{fromLeft[0].name, joinKey(n, combined(fromLeft), combined(fromRight))})
	}
	if kind := n.Text("join_type"); kind == "SEMI" || kind == "ANTI" {
		return left
	}
	isKey := func(c column) bool { return named(keys, c.name) != nil }
	return slices.Concat(keys, slices.DeleteFunc(slices.Concat(left, right), isKey))
}

// usingColumns returns the names by which USING or NATURAL joins two sides.
func usingColumns(join sqltree.Node, left, right []column) (names []string) {
	if join.Text("ref_type") != "NATURAL" {
		return join.Texts("using_columns")
	}
	for _, c := range left {
		if named(right, c.name) != nil {
			names = append(names, c.name)
		}
	}
	return names
}

// joinKey returns the value of the one column into which USING merges a column of each side.
func joinKey(join sqltree.Node, left, right value) value {
	if join.Text("join_type") == "LEFT" {
		return left
	}
	if join.Text("join_type") == "RIGHT" {
		return right
	}
	return left.with(right)
}
