package lineage

import (
	"reflect"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// stack is the columns of several relations, one on top of the other.
type stack struct {
	columns         []stacked
	order, position set
	impersonal      bool
	mixed           bool
	branches        int
	choosers        set
}

type stacked struct {
	flow
	copies       set
	tellingNulls bool
	constant     bool  // in some branch
	persons      []int // in each branch
}

// push walks one branch and puts it on the stack.
func (t *tracer) push(s *stack, n node, branch int) {
	start := t.mark()
	r := t.input(n, branch)
	if s.branches == 0 {
		s.columns = make([]stacked, len(r.values))
	}
	if len(r.values) != len(s.columns) {
		refuseUnknown("a union of different widths")
	}
	for i, v := range r.values {
		c := &s.columns[i]
		c.flow, c.persons = c.with(t.resolve(v)), append(c.persons, t.owner(v))
		c.tellingNulls = c.tellingNulls || v.tellingNulls
		c.constant = c.constant || len(v.cells) == 0
		if len(v.copies) > 0 && (s.branches == 0 || len(c.copies) > 0) {
			c.copies = c.copies.with(v.copies)
		} else {
			c.copies = nil
		}
	}
	var leaves, people set
	for _, id := range combine(r.values...).cells {
		leaves = leaves.with(set{t.cells[id].leaf})
		people = people.with(set{t.leaves[t.cells[id].leaf].person})
	}
	s.mixed = s.mixed || len(people) > 1 || slices.ContainsFunc(leaves, func(id int) bool { return t.leaves[id].mixed })
	s.impersonal = s.impersonal || !slices.ContainsFunc(leaves, func(id int) bool { return t.leaves[id].personal })
	s.order, s.position = s.order.with(r.order), s.position.with(r.position)
	s.choosers = s.choosers.with(t.choosersSince(start))
	s.branches++
}

func (s *stack) persons() []int {
	columns := make([][]int, len(s.columns))
	for i, c := range s.columns {
		columns[i] = c.persons
	}
	return stackPersons(columns)
}

// unstack makes a new leaf of the stack.
func (t *tracer) unstack(s *stack) relation {
	leaf := t.newLeaf()
	t.leaves[leaf].personal, t.leaves[leaf].mixed = !s.impersonal, s.mixed
	r := relation{leaves: set{leaf}, order: s.order, position: s.position}
	persons := map[int]int{0: 0, catalog.Several: catalog.Several}
	for i, number := range s.persons() {
		c := s.columns[i]
		if _, known := persons[number]; !known {
			persons[number] = t.people.add(
				slices.ContainsFunc(c.persons, func(p int) bool { return t.people.get(p).keyed }),
				slices.ContainsFunc(c.persons, func(p int) bool { return t.people.get(p).mentioned }))
		}
		if c.constant {
			// A constant tells which branch, and so which filter, a row came through.
			c.keys = c.keys.with(s.choosers)
		}
		theirs := func(int) int { return persons[number] }
		v := t.newValue(leaf, t.reassigned(c.flow, theirs))
		v.copies, v.tellingNulls = t.moved(c.copies, theirs), c.tellingNulls
		r.values = append(r.values, v)
	}
	return r
}

func (t *tracer) union(n node) relation {
	var s stack
	for branch := range n.list("children") {
		t.push(&s, n, branch)
	}
	r := t.unstack(&s)
	if !n.flag("setop_all") {
		t.useAsKeys(r.values, useGroup)
	}
	return t.bind(n.number("table_index"), r)
}

// compareSets handles INTERSECT and EXCEPT, which are joins on every column.
func (t *tracer) compareSets(n node, operator string) relation {
	if len(n.list("children")) != 2 {
		refuseUnknown("an " + operator + " of more than two inputs")
	}
	left, right := t.side(n, 0), t.side(n, 1)
	r := left.relation
	r.values = slices.Clone(left.values)
	for i, a := range left.values {
		b := at(right.values, i)
		t.record(t.read(combine(a, b)), useJoin)
		other := t.resolve(b)
		if operator == "EXCEPT" {
			other = flow{shared: other.direct.with(other.shared), keys: other.keys}
		} else {
			t.identify(a, b)
		}
		r.values[i] = oneOf(a)
		r.values[i].own = a.own.with(other)
	}
	return t.bind(n.number("table_index"), r)
}

// with walks a CTE at each reference, since each one is a supply of rows of its own.
func (t *tracer) with(n node) relation {
	outer := t.correlated
	t.ctes[n.number("table_index")] = func() relation {
		inner := t.correlated
		t.correlated = slices.Clip(outer)
		defer func() { t.correlated = inner }()
		return t.input(n, 0)
	}
	return t.input(n, 1)
}

func (t *tracer) cteReference(n node) relation {
	walk, ok := t.ctes[n.number("cte_index")]
	if !ok {
		refuseUnknown("a reference to an unknown CTE")
	}
	r := walk()
	if len(r.values) != len(n.list("chunk_types")) {
		refuseUnknown("a CTE of unknown width")
	}
	return t.bind(n.number("table_index"), r)
}

// recursive repeats the recursive branch until a round adds nothing to the stack.
func (t *tracer) recursive(n node) relation {
	if len(n.list("key_targets")) > 0 {
		refuseUnknown("a recursive CTE with USING KEY")
	}
	var s stack
	t.push(&s, n, 0)
	t.ctes[n.number("table_index")] = func() relation { return t.unstack(&s) }
	for before := []any(nil); ; {
		t.push(&s, n, 1)
		after := t.knowledge(&s)
		if reflect.DeepEqual(before, after) {
			break
		}
		before = after
	}
	r := t.unstack(&s)
	if !n.flag("union_all") {
		t.useAsKeys(r.values, useGroup)
	}
	return t.bind(n.number("table_index"), r)
}

// knowledge is all that a stack hands on, by name, since each round scans its tables under new ids.
func (t *tracer) knowledge(s *stack) []any {
	known := []any{t.refs(s.order), t.refs(s.position), t.refs(s.choosers), s.impersonal, s.mixed, s.persons()}
	for _, c := range s.columns {
		known = append(
			known,
			t.refs(c.direct),
			t.refs(c.counted),
			t.refs(c.shared),
			t.refs(c.keys),
			t.refs(c.copies),
			c.tellingNulls,
			c.constant,
		)
	}
	return known
}
