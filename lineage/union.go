package lineage

import (
	"reflect"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// unionState accumulates the branches of a union.
type unionState struct {
	columns         []unionColumn
	order, position set
	impersonal      bool // in some branch, the rows are not each about one person
	mixed           bool // as in leaf
	branches        int
	filters         set // the origins that filtered any branch
}

// unionColumn is one column of a union, over all branches so far.
type unionColumn struct {
	flow
	copies       set
	tellingNulls bool
	constant     bool  // it is a constant in some branch
	persons      []int // its person in each branch
}

// addBranch walks one branch of a union and adds it to s.
func (t *tracer) addBranch(s *unionState, n node, branch int) {
	start := t.mark()
	r := t.input(n, branch)
	if s.branches == 0 {
		s.columns = make([]unionColumn, len(r.values))
	}
	if len(r.values) != len(s.columns) {
		refuseUnknown("a union of different widths")
	}
	for i, v := range r.values {
		c := &s.columns[i]
		c.flow = c.with(t.resolve(v))
		c.persons = append(c.persons, t.owner(v))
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
	s.order = s.order.with(r.order)
	s.position = s.position.with(r.position)
	s.filters = s.filters.with(t.filtersSince(start))
	s.branches++
}

func (s *unionState) persons() []int {
	columns := make([][]int, len(s.columns))
	for i, c := range s.columns {
		columns[i] = c.persons
	}
	return unionPersons(columns)
}

// unionRelation returns the union's rows as a relation with one new leaf.
func (t *tracer) unionRelation(s *unionState) relation {
	leaf := t.newLeaf()
	t.leaves[leaf].personal = !s.impersonal
	t.leaves[leaf].mixed = s.mixed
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
			c.keys = c.keys.with(s.filters)
		}
		theirs := func(int) int { return persons[number] }
		v := t.newValue(leaf, t.mapPersons(c.flow, theirs))
		v.copies = t.mapOriginPersons(c.copies, theirs)
		v.tellingNulls = c.tellingNulls
		r.values = append(r.values, v)
	}
	return r
}

func (t *tracer) union(n node) relation {
	var s unionState
	for branch := range n.list("children") {
		t.addBranch(&s, n, branch)
	}
	r := t.unionRelation(&s)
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
	left := t.side(n, 0)
	right := t.side(n, 1)
	r := left.relation
	r.values = slices.Clone(left.values)
	for i, a := range left.values {
		b := at(right.values, i)
		t.recordUse(t.read(combine(a, b)), useJoin)
		other := t.resolve(b)
		if operator == "EXCEPT" {
			other = flow{shared: other.direct.with(other.shared), keys: other.keys}
		} else {
			t.uniteByEquality(a, b)
		}
		r.values[i] = oneOf(a)
		r.values[i].own = a.own.with(other)
	}
	return t.bind(n.number("table_index"), r)
}

// materializedCTE handles WITH. The CTE is walked anew at each reference, since each is a separate source of rows.
func (t *tracer) materializedCTE(n node) relation {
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

// recursive handles a recursive CTE. It repeats the recursive branch until a round adds no new lineage.
func (t *tracer) recursive(n node) relation {
	if len(n.list("key_targets")) > 0 {
		refuseUnknown("a recursive CTE with USING KEY")
	}
	var s unionState
	t.addBranch(&s, n, 0)
	t.ctes[n.number("table_index")] = func() relation { return t.unionRelation(&s) }
	var before []any
	for {
		t.addBranch(&s, n, 1)
		after := t.snapshot(&s)
		if reflect.DeepEqual(before, after) {
			break
		}
		before = after
	}
	r := t.unionRelation(&s)
	if !n.flag("union_all") {
		t.useAsKeys(r.values, useGroup)
	}
	return t.bind(n.number("table_index"), r)
}

// snapshot returns a union's lineage in a form that can be compared between rounds. It uses names, since each round
// scans its tables under new ids.
func (t *tracer) snapshot(s *unionState) []any {
	known := []any{t.refs(s.order), t.refs(s.position), t.refs(s.filters), s.impersonal, s.mixed, s.persons()}
	for _, c := range s.columns {
		known = append(known, t.refs(c.direct), t.refs(c.counted), t.refs(c.shared), t.refs(c.keys), t.refs(c.copies))
		known = append(known, c.tellingNulls, c.constant)
	}
	return known
}
