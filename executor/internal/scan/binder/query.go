package binder

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// The kinds of Use.
const (
	useFilter = "filter"
	useJoin   = "join"
	useGroup  = "group"
	useWindow = "window"
	useSort   = "sort"
	useCount  = "count"
)

// query returns the columns of a query's result.
func (b *binder) query(n sqltree.Node, outer *scope) (result []column) {
	s := withCTEs(n, outer)
	switch n.Text("type") {
	case "SELECT_NODE":
		result = b.selection(n, s)
	case "SET_OPERATION_NODE":
		result = b.setOperation(n, s)
		s.columns = result
	case "RECURSIVE_CTE_NODE":
		result = b.recursion(n, s)
		s.columns = result
	default:
		b.fail("its SQL has a kind of query that Sluice cannot follow")
	}
	if n.IsDistinct() {
		b.use(combined(result), useGroup)
	}
	b.useTerms(n.DistinctOn(), useGroup, result, s)
	b.useTerms(n.SortKeys(), useSort, result, s)
	return result
}

func (b *binder) selection(n sqltree.Node, s *scope) []column {
	s.columns = b.from(n.From(), s)
	var keys []column // the outputs without an aggregate
	for _, item := range n.Selected() {
		columns := b.selectItem(item, s)
		s.aliases = append(s.aliases, columns...)
		if n.GroupsByAll() && !item.Contains(isAggregate) {
			keys = append(keys, columns...)
		}
	}
	for _, clause := range []string{"where_clause", "having", "qualify"} {
		b.use(b.expression(n.Child(clause), s), useFilter)
	}
	b.use(combined(keys), useGroup)
	for _, term := range n.Nodes("group_expressions") {
		if position := term.Position(); position > 0 && position <= len(s.aliases) {
			b.use(s.aliases[position-1].value, useGroup)
		} else {
			b.use(b.expression(term, s), useGroup)
		}
	}
	return s.aliases
}

func (b *binder) selectItem(item sqltree.Node, s *scope) []column {
	if item.Is("STAR") {
		return b.star(item, s)
	}
	return []column{{name: outputName(item), value: b.expression(item, s)}}
}

// outputName returns the name that PostgreSQL gives an item of a select list, or "" if it makes one up.
func outputName(item sqltree.Node) string {
	switch {
	case item.Text("alias") != "":
		return item.Text("alias")
	case item.Is("COLUMN_REF"):
		return item.Path()[len(item.Path())-1]
	case item.Is("CAST"):
		return outputName(item.Child("child"))
	case item.Flag("is_operator"):
		return ""
	default:
		return strings.TrimSuffix(item.Text("function_name"), "_star")
	}
}

// useTerms records the terms of ORDER BY or DISTINCT ON. A term may be an output's position or its name.
func (b *binder) useTerms(terms []sqltree.Node, kind string, result []column, s *scope) {
	for _, term := range terms {
		position := term.Position()
		switch {
		case position > 0 && position <= len(result):
			b.use(result[position-1].value, kind)
		case term.Is("STAR"): // ORDER BY ALL
			b.use(combined(result), kind)
		case len(term.Path()) == 1 && named(result, term.Path()[0]) != nil:
			b.use(combined(named(result, term.Path()[0])), kind)
		default:
			b.use(b.expression(term, s), kind)
		}
	}
}

func (b *binder) setOperation(n sqltree.Node, s *scope) (result []column) {
	for i, branch := range n.Nodes("children") {
		columns := b.query(branch, s)
		switch kind := n.Text("setop_type"); {
		case i == 0:
			result = slices.Clone(columns)
		case kind == "UNION_BY_NAME":
			result = unionByName(result, columns)
		case kind == "UNION":
			result = b.union(result, columns)
		case kind == "INTERSECT":
			result = b.union(result, columns)
			b.use(combined(result), useFilter)
		default: // the rows of EXCEPT all come from its first branch
			b.use(combined(b.union(result, columns)), useFilter)
		}
	}
	return result
}

func (b *binder) union(first, second []column) []column {
	if len(first) != len(second) {
		b.fail("the branches of a set operation have %d and %d columns", len(first), len(second))
		return first
	}
	result := slices.Clone(first)
	for i := range result {
		result[i].value = first[i].with(second[i].value)
	}
	return result
}

func unionByName(result, more []column) []column {
	for _, c := range more {
		i := slices.IndexFunc(result, func(other column) bool { return strings.EqualFold(other.name, c.name) })
		if i < 0 {
			result = append(result, c)
		} else {
			result[i].value = result[i].with(c.value)
		}
	}
	return result
}

// recursion binds a recursive CTE's second branch again and again, until no more columns flow into the result.
func (b *binder) recursion(n sqltree.Node, s *scope) []column {
	self := &cte{name: n.Text("cte_name"), isBound: true}
	self.columns = renamed(b.query(n.Child("left"), s), n.Texts("aliases"))
	inner := &scope{outer: s, ctes: []*cte{self}}
	for {
		next := b.union(self.columns, b.query(n.Child("right"), inner))
		if b.err != nil || reflect.DeepEqual(next, self.columns) {
			return next
		}
		self.columns = next
	}
}

// star returns the columns that `*` or `t.*` stands for.
func (b *binder) star(n sqltree.Node, s *scope) []column {
	columns, sources := s.columns, s.sources
	if name := n.Text("relation_name"); name != "" {
		from := s.source([]string{name})
		if from == nil {
			b.fail("%s.* names no table of its query", name)
			return nil
		}
		columns, sources = from.columns, []source{*from}
	}
	hasUnlisted := slices.ContainsFunc(sources, func(from source) bool { return from.unlisted != nil })
	if hasUnlisted || n.Flag("columns") || len(n.Nodes("qualified_exclude_list")) > 0 {
		b.fail("the columns that a * stands for are not known")
		return nil
	}
	var result []column
	for _, c := range columns {
		isIt := func(name string) bool { return strings.EqualFold(name, c.name) }
		if slices.ContainsFunc(n.Texts("exclude_list"), isIt) {
			continue
		}
		changed := c
		for _, entry := range n.Nodes("replace_list") {
			if isIt(entry.Text("key")) {
				changed.value = b.expression(entry.Child("value"), s)
			}
		}
		for _, entry := range n.Nodes("rename_list") {
			if isIt(entry.Child("key").Text("column")) {
				changed.name = entry.Text("value")
			}
		}
		result = append(result, changed)
	}
	return result
}
