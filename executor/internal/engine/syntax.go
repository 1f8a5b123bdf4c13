package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

// node is an object in DuckDB's syntax tree.
type node map[string]any

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return text
}

func (n node) child(key string) node {
	child, _ := n[key].(map[string]any)
	return child
}

func (n node) list(key string) []any {
	list, _ := n[key].([]any)
	return list
}

// treeCheck walks a whole syntax tree. It collects the tables that are read, and refuses what lineage cannot follow.
type treeCheck struct {
	tables           map[string]int // how often each is named
	conditions       map[string][]tables.Condition
	allowsParameters bool
}

// visit checks a part of the tree, in which the given CTE names are visible.
func (c treeCheck) visit(value any, ctes []string) error {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if err := c.visit(item, ctes); err != nil {
				return err
			}
		}
	case map[string]any:
		return c.visitNode(value, ctes)
	}
	return nil
}

func (c treeCheck) visitNode(n node, ctes []string) error {
	// A CTE sees only those before it. Its own name, inside it, would mean a table or view of that name.
	for _, entry := range n.child("cte_map").list("map") {
		if err := c.visit(entry, ctes); err != nil {
			return err
		}
		cte, _ := entry.(map[string]any)
		ctes = append(slices.Clip(ctes), foldName(node(cte).text("key")))
	}
	if err := c.check(n, ctes); err != nil {
		return err
	}
	c.collectConditions(n.child("from_table"), n.child("where_clause"), nil)
	for _, key := range slices.Sorted(maps.Keys(n)) {
		visible := ctes
		if key == "cte_map" {
			continue
		}
		if key == "right" && n.text("type") == "RECURSIVE_CTE_NODE" {
			visible = append(slices.Clip(ctes), foldName(n.text("cte_name")))
		}
		if err := c.visit(n[key], visible); err != nil {
			return err
		}
	}
	return nil
}

var (
	queryNodes = []string{"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
	plainRefs  = []string{"EMPTY", "JOIN", "SUBQUERY", "EXPRESSION_LIST", "PIVOT"}
)

func (c treeCheck) check(n node, ctes []string) error {
	kind := n.text("type")
	_, hasSample := n["sample"]
	switch {
	case n.text("class") == "PARAMETER" && !c.allowsParameters:
		return fault.Invalidf(
			"the SQL has a parameter such as ? or $1, which nothing fills in; write the value in its place",
		)
	case n.text("function_name") != "":
		return checkFunction(n.text("function_name"))
	case len(n.list("key_targets")) > 0:
		return fault.Invalidf(
			"a recursive CTE with USING KEY cannot be traced; write it with UNION, " +
				"and pick each key's last row afterwards",
		)
	case n["cte_map"] != nil:
		return checkQueryNode(n)
	case kind == "BASE_TABLE":
		return c.checkTable(n, ctes)
	case kind == "TABLE_FUNCTION":
		return checkTableFunction(n.child("function"))
	case kind == "SHOW_REF":
		return fault.Invalidf("DESCRIBE, SHOW and SUMMARIZE are not allowed; use `sluice describe`, or write a SELECT")
	case hasSample && !slices.Contains(plainRefs, kind): // queries aside, only FROM items have a sample
		return fault.Invalidf("a FROM item of the kind %s is not allowed; read tables as zone.table", kind)
	}
	return nil
}

func checkQueryNode(n node) error {
	if kind := n.text("type"); !slices.Contains(queryNodes, kind) {
		return fault.Invalidf(
			"only a single SELECT is allowed, and this one contains a statement that is not one (%s); remove it", kind)
	}
	return nil
}

var systemSchemas = []string{"main", "memory", "system", "temp", "information_schema", "pg_catalog"}

func (c treeCheck) checkTable(n node, ctes []string) error {
	var path []string
	for _, part := range n.child("qualified_name").list("path") {
		text, _ := part.(string)
		path = append(path, foldName(text))
	}
	name := strings.Join(path, ".")
	switch {
	case n["at_clause"] != nil:
		return fault.Invalidf(
			"the AT clause of %s is not understood; write AT (VERSION => 3) or AT (TIMESTAMP => '2025-06-01 12:00:00')",
			name,
		)
	case len(path) == 1 && slices.Contains(ctes, name):
		return nil
	case slices.ContainsFunc(path, func(part string) bool { return strings.ContainsAny(part, `./\`) }):
		return fault.Invalidf(
			"%q looks like a file, and SQL cannot read files; load it as a source or with `sluice ingest`, "+
				"then read it as zone.table",
			name,
		)
	case len(path) < 2:
		return fault.Invalidf(
			"the table %q has no zone, and no earlier WITH clause defines it; write it as zone.table, such as raw.%s",
			name,
			name,
		)
	case len(path) > 2:
		return fault.Invalidf("%s names a catalog; write the table as zone.table", name)
	case slices.Contains(systemSchemas, path[0]):
		return fault.Invalidf(
			"%s belongs to the engine, not to the lake; read tables as zone.table, "+
				"and use `sluice describe` for their columns",
			name,
		)
	}
	c.tables[name]++
	return nil
}

// foldName lowers ASCII letters only, as DuckDB does when it compares names.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
