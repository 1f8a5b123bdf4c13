package render

import (
	"slices"
	"strings"
)

// value is an expression over a relation's FROM clause.
type value struct {
	sql  string
	kind kind
	// constant is set if it depends on no row.
	constant *constant
	// origin, if set, is a column that has all its values, and perhaps more.
	origin *origin
	// truth, if set, is a cheaper condition that is true whenever it is. Only a subquery's outcome has one.
	truth string
}

type origin struct{ from, column string }

func sqlOf(v value) string { return v.sql }

// relation is a SELECT in the making. Its joins stay in one FROM clause, where Spark can give them the conditions above them.
type relation struct {
	from   string
	joined bool
	where  []string
	values []value
}

// rows is what follows FROM.
func (rel relation) rows() string {
	if len(rel.where) == 0 {
		return rel.from
	}
	return rel.from + " WHERE " + strings.Join(rel.where, " AND ")
}

// asOrigins returns the values, each as its own origin. A subquery then cannot fail on a row that has been filtered out.
func (rel relation) asOrigins() []value {
	rows := rel.rows()
	return each(rel.values, func(v value) value {
		v.origin = &origin{rows, v.sql}
		return v
	})
}

func (rel relation) selecting(columns []string) string {
	if len(columns) == 0 {
		columns = []string{"1"}
	}
	sql := "SELECT " + list(columns) + " FROM " + rel.rows()
	if len(sql) > maxBytes {
		refuse("a query as large as this one")
	}
	return sql
}

// item makes a FROM item of a SELECT whose columns are like the given values. All names are new, so none needs its table's.
func (r *renderer) item(selectSQL string, like []value) relation {
	names := []string{r.name("c")}
	for len(names) < len(like) {
		names = append(names, r.name("c"))
	}
	rel := relation{from: "(" + selectSQL + ") AS " + r.name("t") + "(" + list(names) + ")"}
	for i, v := range like {
		if v.origin == nil {
			v.origin = &origin{rel.from, names[i]}
		}
		rel.values = append(rel.values, value{sql: names[i], kind: v.kind, origin: v.origin})
	}
	return rel
}

// close ends a SELECT with some clauses, and starts a new one over it.
func (r *renderer) close(rel relation, clauses string) relation {
	return r.item(rel.selecting(each(rel.values, sqlOf))+clauses, rel.values)
}

// plain returns the relation with no subquery among its values.
func (r *renderer) plain(rel relation) relation {
	if slices.ContainsFunc(rel.values, func(v value) bool { return v.truth != "" }) {
		return r.close(rel, "")
	}
	return rel
}

// single returns the relation as one FROM item with no condition.
func (r *renderer) single(rel relation) relation {
	if rel.joined || len(rel.where) > 0 {
		return r.close(rel, "")
	}
	return r.plain(rel)
}

func withoutOrigins(values []value) []value {
	return each(values, func(v value) value { return value{sql: v.sql, kind: v.kind} })
}

// picked applies a projection map, of which an empty one keeps all.
func picked(values []value, indexes []any) []value {
	if len(indexes) == 0 {
		return values
	}
	return each(indexes, func(index any) value { return at(values, asInt(index)) })
}

// Empty returns a SELECT of no rows, with columns of some DuckDB types.
func Empty(types []string) string {
	columns := make([]string, len(types))
	for i, t := range types {
		columns[i] = kind(t).null() + " AS " + Column(i)
	}
	return relation{from: oneRow, where: []string{"false"}}.selecting(columns)
}

const oneRow = "(SELECT 1)"
