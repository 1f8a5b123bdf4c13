package binder

import (
	"cmp"
	"slices"
	"strings"
)

// refs is a sorted set of columns.
type refs []Ref

func compareRefs(a, b Ref) int {
	return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
}

func (r refs) has(ref Ref) bool {
	_, found := slices.BinarySearchFunc(r, ref, compareRefs)
	return found
}

func (r refs) with(other refs) refs {
	if len(other) == 0 {
		return r
	}
	all := slices.Concat(r, other)
	slices.SortFunc(all, compareRefs)
	return slices.Compact(all)
}

// value stands for an expression, by the columns behind it.
type value struct {
	direct, counted refs
	// conditions are those of direct that decide a CASE. They still show in a count of the value.
	conditions refs
	opaque     bool
	// computed is set unless the value is only ever that of one of the columns.
	computed bool
}

func (v value) with(other value) value {
	return value{
		direct:     v.direct.with(other.direct),
		counted:    v.counted.with(other.counted),
		conditions: v.conditions.with(other.conditions),
		opaque:     v.opaque || other.opaque,
		computed:   v.computed || other.computed,
	}
}

// count returns the value of counting v.
func (v value) count() value {
	return value{direct: v.conditions, counted: v.counted.with(v.direct)}
}

// column is a named value: one of a table, a subquery or a select list.
type column struct {
	name string
	value
}

// combined returns a value that all the columns flow into.
func combined(columns []column) (all value) {
	for _, c := range columns {
		all = all.with(c.value)
	}
	return all
}

// named returns the columns that have a name in its exact spelling or, failing that, in any case.
func named(columns []column, name string) (found []column) {
	for _, isSame := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, c := range columns {
			if isSame(c.name, name) {
				found = append(found, c)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// renamed returns the columns with new names for the first of them.
func renamed(columns []column, names []string) []column {
	columns = slices.Clone(columns)
	for i, name := range names[:min(len(names), len(columns))] {
		columns[i].name = name
	}
	return columns
}
