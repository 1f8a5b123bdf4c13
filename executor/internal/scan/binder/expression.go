package binder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// keywords are the bare words that the parser takes for columns, such as the unit in dateadd(day, 1, x).
var keywords = strings.Fields(`current_catalog current_date current_role current_schema current_time current_timestamp
	current_user localtime localtimestamp session_user system_user user
	year quarter month week day hour minute second millisecond microsecond`)

// systemColumns are those that PostgreSQL gives each table. They hold none of its values.
var systemColumns = strings.Fields("tableoid ctid xmin xmax cmin cmax")

// counts are the aggregates whose result shows none of its argument's values.
var counts = []string{"count", "count_star", "approx_count_distinct"}

// collectors are the aggregates whose ORDER BY only arranges their arguments. In any other, such as a percentile, the
// sort key may be the very value.
var collectors = strings.Fields(`array_agg list string_agg listagg group_concat first last
	json_agg jsonb_agg json_object_agg jsonb_object_agg`)

// builtInSchemas have only functions that read nothing but their arguments.
var builtInSchemas = []string{"", "main", "pg_catalog"}

// runsSQL matches the built-in functions that read a query or a table which a string names.
var runsSQL = regexp.MustCompile(`^(?:\w+_to_xml\w*|query|query_table|dblink\w*|crosstab\d?|ts_stat|identifier)$`)

// isAggregate reports whether a node calls one of the usual aggregates.
func isAggregate(n sqltree.Node) bool {
	usual := []string{"sum", "avg", "min", "max", "median", "any_value"}
	return slices.Contains(slices.Concat(counts, collectors, usual), n.Function())
}

// expression returns the value of an expression, which may be nil.
func (b *binder) expression(n sqltree.Node, s *scope) value {
	if n.Is("COLUMN_REF") {
		return b.columnRef(n.Path(), s)
	}
	v := b.computation(n, s)
	v.computed = true
	return v
}

func (b *binder) computation(n sqltree.Node, s *scope) value {
	switch n.Text("class") {
	case "POSITIONAL_REFERENCE": // the parser writes ARRAY(SELECT ...) with one
		return combined(s.columns)
	case "STAR":
		return combined(b.star(n, s))
	case "CAST":
		return b.expression(n.Child("child"), s)
	case "CASE":
		return b.caseExpression(n, s)
	case "FUNCTION", "WINDOW":
		return b.call(n, s)
	case "SUBQUERY":
		return b.subquery(n, s)
	case "LAMBDA":
		return b.lambda(n, s)
	case "PARAMETER": // in Snowflake, $2 is a column
		b.fail("its SQL has a parameter, or names a column by its position")
	}
	if n.Text("type") == "GROUPING_FUNCTION" {
		return b.operands(n.Children(), s).count()
	}
	return b.operands(n.Children(), s)
}

// operands returns the value that all the expressions in some nodes flow into.
func (b *binder) operands(nodes []sqltree.Node, s *scope) (all value) {
	for _, n := range nodes {
		all = all.with(b.expression(n, s))
	}
	return all
}

func (b *binder) columnRef(path []string, s *scope) value {
	v, found := s.lookUp(path)
	isKeyword := len(path) == 1 && slices.Contains(keywords, strings.ToLower(path[0]))
	if !found && !isKeyword && !slices.Contains(systemColumns, path[len(path)-1]) {
		b.fail("no table that it reads is known to have the column %s", strings.Join(path, "."))
	}
	return v
}

func (b *binder) caseExpression(n sqltree.Node, s *scope) value {
	result := b.operands(n.Children("case_checks"), s)
	for _, check := range n.Nodes("case_checks") {
		condition := b.expression(check.Child("when_expr"), s)
		condition.conditions = condition.direct
		result = result.with(condition).with(b.expression(check.Child("then_expr"), s))
	}
	return result
}

func (b *binder) call(n sqltree.Node, s *scope) value {
	name := strings.ToLower(n.Text("function_name"))
	result := b.operands(n.Arguments(), s)
	if !slices.Contains(builtInSchemas, n.Text("schema")) && !n.Flag("is_operator") {
		// The parser takes the column in `email.lower()` for a schema.
		path := n.Child("qualified_name").Texts("path")
		if receiver, isColumn := s.lookUp(path[:len(path)-1]); isColumn && b.hasMethods {
			result = result.with(receiver)
		} else {
			result.opaque = true
		}
	}
	result.opaque = result.opaque || runsSQL.MatchString(name)
	if slices.Contains(counts, name) {
		b.use(result, useCount)
		result = result.count()
	}
	result = result.with(b.expression(n.Child("filter"), s)).with(b.expression(n.Child("filter_expr"), s))

	order := b.operands(slices.Concat(n.SortKeys(), n.Nodes("arg_orders")), s)
	b.use(order, useSort)
	if !slices.Contains(collectors, name) {
		result = result.with(order)
	}
	// What is left is a window's partitions, order and frame.
	b.use(b.operands(n.Children("arguments", "filter", "filter_expr", "order_bys", "arg_orders"), s), useWindow)
	return result
}

func (b *binder) subquery(n sqltree.Node, s *scope) value {
	result := combined(b.query(n.Query(), s))
	if strings.HasSuffix(n.Text("subquery_type"), "EXISTS") {
		return value{}
	}
	return result.with(b.expression(n.Child("child"), s))
}

// lambda binds `x -> body`. The parser also takes JSON's arrow for one, so x may be a column.
func (b *binder) lambda(n sqltree.Node, s *scope) value {
	left := n.Child("lhs")
	parameters := []sqltree.Node{left}
	if left.Function() == "row" {
		parameters = left.Arguments()
	}
	var result value
	inner := &scope{outer: s}
	for _, parameter := range parameters {
		if len(parameter.Path()) != 1 {
			result = result.with(b.expression(parameter, s))
			continue
		}
		asColumn, _ := s.lookUp(parameter.Path())
		result = result.with(asColumn)
		inner.columns = append(inner.columns, column{name: parameter.Path()[0]})
	}
	return result.with(b.expression(n.Child("expr"), inner))
}
