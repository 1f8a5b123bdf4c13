package lineage

import "slices"

// test is one part of a condition, with no AND, OR or NOT in it.
type test struct {
	operands  []*value
	equality  bool
	required  bool // every row that passes the whole condition passes this
	nullCheck bool
}

func isEquality(comparison string) bool {
	return comparison == "COMPARE_EQUAL" || comparison == "COMPARE_NOT_DISTINCT_FROM"
}

// tests splits a condition into its parts.
func (t *tracer) tests(n node, row []*value, required bool) []test {
	switch kind := n.text("type"); {
	case kind == "CONJUNCTION_AND", kind == "CONJUNCTION_OR", kind == "OPERATOR_NOT":
		var tests []test
		for _, part := range n.nodes("children") {
			tests = append(tests, t.tests(part, row, required && kind == "CONJUNCTION_AND")...)
		}
		return tests
	case isEquality(kind):
		return []test{{operands: t.operands(n, row), equality: true, required: required}}
	case isNullCheck(n):
		checked := combine(t.operands(n, row)...)
		return []test{{operands: []*value{checked}, nullCheck: !checked.tellingNulls}}
	default:
		return []test{{operands: []*value{t.expression(n, row)}}}
	}
}

// apply records that rows are kept or matched by these tests. A test over several leaves is a join
// wherever it is written.
func (t *tracer) apply(tests []test, kind string) {
	// Subjects first: the other tests look nothing up among one person's own rows.
	for _, test := range tests {
		if test.equality && test.required {
			t.equate(at(test.operands, 0), at(test.operands, 1))
		}
	}
	for _, test := range tests {
		all := combine(test.operands...)
		switch related := t.relate(all, test.equality); {
		case test.nullCheck:
			t.record(t.read(all), useNullCheck)
		case related:
			t.record(t.read(all), useJoin)
		default:
			t.record(t.read(all), kind)
		}
	}
}

// useAsKeys records that rows are grouped or sorted by these values.
func (t *tracer) useAsKeys(keys []*value, kind string) {
	for _, key := range keys {
		t.relate(key, false)
		t.record(t.read(key), kind)
		// Grouping a union by a key brings the rows of its inputs together, as a join does.
		if refs := t.refs(key.copies); kind != useSort && len(refs) > 1 {
			t.record(key.copies, useJoin)
		}
	}
}

func (t *tracer) equate(a, b *value) {
	for _, x := range a.copies {
		for _, y := range b.copies {
			pair := [2]Ref{t.origins[x].ref, t.origins[y].ref}
			if t.origins[x].leaf != t.origins[y].leaf && !slices.Contains(t.equalities, pair) {
				t.equalities = append(t.equalities, pair)
			}
		}
	}
	t.identify(a, b)
	if key := t.keyOf(a); key == "" || key != t.keyOf(b) {
		return
	}
	into := t.leaves[t.cells[a.cells[0]].leaf].person
	for _, id := range a.cells.with(b.cells) {
		from := t.leaves[t.cells[id].leaf].person
		for _, l := range t.leaves {
			if l.person == from {
				l.person = into
			}
		}
	}
}

// relate handles an expression that selects rows by comparing cells of different leaves: the cells
// share their classes, and each side is looked up by the other. Any comparison counts, since two
// inequalities make an equality. It reports whether there were different leaves.
func (t *tracer) relate(v *value, equality bool) bool {
	type lookup struct {
		near, far int
		keys      set
	}
	var lookups []lookup
	var pairs [][2]int
	windowKeys := t.resolve(&value{keyCells: v.keyCells, own: v.own}).keys
	for _, a := range v.cells {
		for _, b := range v.cells {
			near, far := t.cells[a].leaf, t.cells[b].leaf
			if a == b || near == far && !t.leaves[near].mixed {
				continue
			}
			samePerson := near != far && t.leaves[near].person == t.leaves[far].person
			if equality || !samePerson {
				pairs = append(pairs, [2]int{a, b})
			}
			l := lookup{near: near, far: far}
			if !samePerson {
				l.keys = t.resolveCells(set{b}).telling().with(windowKeys)
			}
			lookups = append(lookups, l)
		}
	}
	for _, l := range lookups {
		t.lookUp(l.near, l.far, l.keys)
	}
	for _, l := range lookups {
		t.leaves[l.near].links = t.leaves[l.near].links.with(set{l.far})
	}
	for _, pair := range pairs {
		t.cells[pair[0]].peers = t.cells[pair[0]].peers.with(set{pair[1]})
	}
	return len(lookups) > 0
}

// lookUp gives keys to the near leaf, and to all that is joined to it on its side of far.
func (t *tracer) lookUp(near, far int, keys set) {
	if len(keys) == 0 {
		return
	}
	side := reach(set{near}, func(id int) set {
		return t.leaves[id].links.where(func(next int) bool { return next != far })
	})
	keys = keys.where(func(id int) bool { return !side.has(t.origins[id].leaf) })
	for _, id := range side {
		// People look things up in a table of places or totals, and not the other way round.
		if l := t.leaves[id]; !l.personal || t.leaves[far].personal {
			l.keys = l.keys.with(keys)
		}
	}
}
