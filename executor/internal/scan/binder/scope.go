package binder

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// scope has the names that one query, or one lambda, brings into view.
type scope struct {
	outer *scope
	ctes  []*cte
	// laterCTEs has the names that a WITH defines after the CTE whose scope this is.
	laterCTEs []string
	// sources are the items of the FROM clause. columns has all of theirs, with a column of USING only once.
	sources []source
	columns []column
	// aliases has the select list, as far as it has been bound.
	aliases []column
}

// source is an item of a FROM clause.
type source struct {
	// path is its alias, or else its name.
	path    []string
	columns []column
	// unlisted is set for a table function whose columns are not known. It is the value of each of them.
	unlisted *value
}

func (s source) column(name string) (value, bool) {
	if found := named(s.columns, name); found != nil {
		return combined(found), true
	}
	if s.unlisted != nil {
		return *s.unlisted, true
	}
	return value{}, false
}

// source returns the innermost FROM item of a name, or nil. It prefers the exact spelling.
func (s *scope) source(path []string) *source {
	for ; s != nil; s = s.outer {
		i := slices.IndexFunc(s.sources, func(from source) bool { return slices.Equal(from.path, path) })
		if i < 0 {
			i = slices.IndexFunc(s.sources, func(from source) bool { return sqltree.SameEnd(from.path, path) })
		}
		if i >= 0 {
			return &s.sources[i]
		}
	}
	return nil
}

// lookUp returns the value of a dotted name. It starts with a column, or with a source and then a column. Any further
// parts are fields of that column.
func (s *scope) lookUp(path []string) (value, bool) {
	for end := len(path) - 1; end > 0; end-- {
		if from := s.source(path[:end]); from != nil {
			if v, found := from.column(path[end]); found {
				return v, true
			}
		}
	}
	v, found := s.lookUpColumn(path[0])
	if from := s.source(path); !found && from != nil && len(path) == 1 {
		return from.row(), true
	}
	return v, found
}

// lookUpColumn returns the value of a name without a qualifier. The dialects disagree on whether an alias hides an
// outer query's column, and a table function may or may not have the name. So all that it could be counts.
func (s *scope) lookUpColumn(name string) (v value, found bool) {
	for ; s != nil; s = s.outer {
		if columns := named(s.columns, name); columns != nil {
			return v.with(combined(columns)), true
		}
		if aliases := named(s.aliases, name); aliases != nil {
			v = v.with(combined(aliases))
			found = true
		}
		for _, from := range s.sources {
			if from.unlisted != nil {
				v = v.with(*from.unlisted)
				found = true
			}
		}
		if from := s.source([]string{name}); found && from != nil {
			v = v.with(from.row())
		}
	}
	return v, found
}

// row returns the value of all of a source's columns together.
func (s source) row() value {
	row := combined(s.columns)
	if s.unlisted != nil {
		row = row.with(*s.unlisted)
	}
	return row
}

// cte is a common table expression. It is bound when it is first read, so one that nothing reads adds no lineage.
type cte struct {
	name       string
	definition sqltree.Node
	// scope has what the definition may read.
	scope   *scope
	columns []column
	isBound bool
}

// cte returns the innermost CTE of a name, or nil.
func (s *scope) cte(name string) *cte {
	for ; s != nil; s = s.outer {
		for _, c := range slices.Backward(s.ctes) {
			if strings.EqualFold(c.name, name) {
				return c
			}
		}
	}
	return nil
}

// isLaterCTE reports whether a name is that of a CTE which comes after one that is being bound.
func (s *scope) isLaterCTE(name string) bool {
	return s != nil && (slices.Contains(s.laterCTEs, strings.ToLower(name)) || s.outer.isLaterCTE(name))
}

// withCTEs returns a new scope for a query, with the CTEs that it defines. Each of them sees those before it.
func withCTEs(query sqltree.Node, outer *scope) *scope {
	s := &scope{outer: outer}
	entries := query.Child("cte_map").Nodes("map")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.ToLower(entry.Text("key"))
	}
	for i, entry := range entries {
		before := &scope{outer: outer, ctes: slices.Clip(s.ctes), laterCTEs: names[i+1:]}
		s.ctes = append(s.ctes, &cte{name: entry.Text("key"), definition: entry.Child("value"), scope: before})
	}
	return s
}
