package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

var (
	// comparisons says, for `column OP value`, whether the value is a lower bound and whether it is an upper bound.
	comparisons = map[string][2]bool{
		"COMPARE_EQUAL":                {true, true},
		"COMPARE_GREATERTHAN":          {true, false},
		"COMPARE_GREATERTHANOREQUALTO": {true, false},
		"COMPARE_LESSTHAN":             {false, true},
		"COMPARE_LESSTHANOREQUALTO":    {false, true},
	}
	// plainJoins are the joins through which a WHERE condition may skip input rows: skipping a row can only turn the
	// rows that it matched into NULL-padded ones, which the same condition rejects.
	plainJoins = []string{"REGULAR INNER", "CROSS INNER", "REGULAR LEFT", "REGULAR RIGHT", "REGULAR FULL"}
)

// collectConditions records, for each table in a FROM clause, the comparisons with constants that the WHERE clause
// applies to all of its rows. Merged names the columns of USING clauses, which may have another type on each side.
func (c treeCheck) collectConditions(from, where node, merged []any) {
	switch {
	case from == nil || where == nil || from["sample"] != nil:
	case from.text("type") == "JOIN" && slices.Contains(plainJoins, from.text("ref_type")+" "+from.text("join_type")):
		merged = slices.Concat(merged, from.list("using_columns"))
		c.collectConditions(from.child("left"), where, merged)
		c.collectConditions(from.child("right"), where, merged)
	case from.text("type") != "BASE_TABLE" || len(from.list("column_name_alias")) > 0:
	case where.text("type") == "CONJUNCTION_AND":
		for _, part := range children(where) {
			c.collectConditions(from, part, merged)
		}
	default:
		column, condition := comparison(where)
		names := column.list("column_names")
		if len(condition.Any) > 0 && isOwnColumn(names, from, merged) {
			table := foldName(from.text("schema_name") + "." + from.text("table_name"))
			condition.Column = fmt.Sprint(names[len(names)-1])
			c.conditions[table] = append(c.conditions[table], condition)
		}
	}
}

// isOwnColumn reports whether a column's reference, such as id or o.id, can only mean the table's column of that
// name, if it has one.
func isOwnColumn(names []any, table node, merged []any) bool {
	isFirstName := func(name any) bool { return strings.EqualFold(fmt.Sprint(name), fmt.Sprint(names[0])) }
	switch len(names) {
	case 1:
		return !slices.ContainsFunc(merged, isFirstName)
	case 2:
		return isFirstName(cmp.Or(table.text("alias"), table.text("table_name")))
	default:
		return false
	}
}

func children(n node) (all []node) {
	for _, item := range n.list("children") {
		child, _ := item.(map[string]any)
		all = append(all, child)
	}
	return all
}

// comparison returns what an expression compares, and the ranges that it must lie in.
func comparison(n node) (compared node, c tables.Condition) {
	switch sides, known := comparisons[n.text("type")]; {
	case n.text("type") == "COMPARE_BETWEEN":
		bounds := [2]tables.Literal{literal(n.child("lower")), literal(n.child("upper"))}
		return n.child("input"), tables.Condition{Any: [][2]tables.Literal{bounds}}
	case n.text("type") == "COMPARE_IN" && len(children(n)) > 1:
		for _, item := range children(n)[1:] {
			c.Any = append(c.Any, [2]tables.Literal{literal(item), literal(item)})
		}
		return children(n)[0], c
	case known:
		compared, other := n.child("left"), n.child("right")
		if compared.text("class") != "COLUMN_REF" {
			compared, other = other, compared
			sides = [2]bool{sides[1], sides[0]}
		}
		var ends [2]tables.Literal
		for i, bounded := range sides {
			if bounded {
				ends[i] = literal(other)
			}
		}
		return compared, tables.Condition{Any: [][2]tables.Literal{ends}}
	}
	return nil, c
}

// integerTypes are those to which SQL clients cast their parameters.
var integerTypes = []string{"SMALLINT", "INTEGER", "BIGINT", "HUGEINT"}

// literal returns the value of a constant, or of a text that is cast to a date, timestamp, integer or text. For any
// other expression it returns the empty Literal, which bounds nothing.
func literal(n node) tables.Literal {
	if n.text("class") != "CAST" {
		return tables.Literal{Kind: n.child("literal").text("kind"), Text: n.child("literal").text("text")}
	}
	inner := literal(n.child("child"))
	target := strings.ToUpper(n.child("type_expr").text("type_name"))
	switch {
	case inner.Kind != "STRING" || len(n.child("type_expr").list("children")) > 0:
	case target == "TIMESTAMP" || target == "DATE" && len(inner.Text) == len(time.DateOnly):
		return tables.Literal{Kind: "TIME", Text: inner.Text}
	case slices.Contains(integerTypes, target):
		return tables.Literal{Kind: "INTEGER", Text: inner.Text}
	case target == "VARCHAR":
		return tables.Literal{Kind: "TEXT", Text: inner.Text}
	}
	return tables.Literal{}
}

// usableConditions returns the conditions on tables that the statement names only once. A second use of a table may
// need the rows that the first one filters out.
func (c treeCheck) usableConditions() map[string][]tables.Condition {
	maps.DeleteFunc(c.conditions, func(table string, _ []tables.Condition) bool { return c.tables[table] != 1 })
	return c.conditions
}
