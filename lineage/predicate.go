package lineage

import "slices"

// predicate is one part of a condition, with no AND, OR or NOT in it.
type predicate struct {
	operands  []*value
	equality  bool
	required  bool // every row that passes the whole condition passes this
	nullCheck bool
}

func isEquality(comparison string) bool {
	return comparison == "COMPARE_EQUAL" || comparison == "COMPARE_NOT_DISTINCT_FROM"
}

// predicates splits a condition into its parts.
func (t *tracer) predicates(n node, row []*value, required bool) []predicate {
	switch kind := n.text("type"); {
	case kind == "CONJUNCTION_AND", kind == "CONJUNCTION_OR", kind == "OPERATOR_NOT":
		var predicates []predicate
		for _, part := range n.nodes("children") {
			predicates = append(predicates, t.predicates(part, row, required && kind == "CONJUNCTION_AND")...)
		}
		return predicates
	case isEquality(kind):
		return []predicate{{operands: t.operands(n, row), equality: true, required: required}}
	case isNullCheck(n):
		checked := combine(t.operands(n, row)...)
		return []predicate{{operands: []*value{checked}, nullCheck: !checked.tellingNulls}}
	default:
		return []predicate{{operands: []*value{t.expression(n, row)}}}
	}
}

// applyPredicates records that rows are kept or matched by these predicates. A predicate over several leaves counts as
// a join,
// wherever it is written.
func (t *tracer) applyPredicates(predicates []predicate, kind string) {
	// Equalities go first. They show which leaves are about the same person, and between such leaves the other
	// predicates are not lookups.
	for _, predicate := range predicates {
		if predicate.equality && predicate.required {
			t.equate(at(predicate.operands, 0), at(predicate.operands, 1))
		}
	}
	for _, predicate := range predicates {
		all := combine(predicate.operands...)
		related := t.linkLeaves(all, predicate.equality)
		switch {
		case predicate.nullCheck:
			t.recordUse(t.read(all), useNullCheck)
		case related:
			t.recordUse(t.read(all), useJoin)
		default:
			t.recordUse(t.read(all), kind)
		}
	}
}

// useAsKeys records that rows are grouped or sorted by these values.
func (t *tracer) useAsKeys(keys []*value, kind string) {
	for _, key := range keys {
		t.linkLeaves(key, false)
		t.recordUse(t.read(key), kind)
		// Grouping a union by a key brings the rows of its inputs together, as a join does.
		if refs := t.refs(key.copies); kind != useSort && len(refs) > 1 {
			t.recordUse(key.copies, useJoin)
		}
	}
}

// equate records an equality that holds in every row. If both sides are the same kind of person's key, their leaves are
// about the same person from here on.
func (t *tracer) equate(a, b *value) {
	for _, x := range a.copies {
		for _, y := range b.copies {
			pair := [2]Ref{t.origins[x].ref, t.origins[y].ref}
			if t.origins[x].leaf != t.origins[y].leaf && !slices.Contains(t.equalities, pair) {
				t.equalities = append(t.equalities, pair)
			}
		}
	}
	t.uniteByEquality(a, b)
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

// linkLeaves handles an expression that selects rows by comparing cells of different leaves: the cells
// share their classes, and each side is looked up by the other. Any comparison counts, since two
// inequalities make an equality. It reports whether there were different leaves.
func (t *tracer) linkLeaves(v *value, equality bool) bool {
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
				l.keys = t.resolveCells(set{b}).revealed().with(windowKeys)
			}
			lookups = append(lookups, l)
		}
	}
	for _, l := range lookups {
		t.addLookupKeys(l.near, l.far, l.keys)
	}
	for _, l := range lookups {
		t.leaves[l.near].links = t.leaves[l.near].links.with(set{l.far})
	}
	for _, pair := range pairs {
		t.cells[pair[0]].peers = t.cells[pair[0]].peers.with(set{pair[1]})
	}
	return len(lookups) > 0
}

// addLookupKeys records that the near leaf's rows were looked up by keys of the far leaf. The keys also go to every
// leaf that
// is joined to near other than through far.
func (t *tracer) addLookupKeys(near, far int, keys set) {
	if len(keys) == 0 {
		return
	}
	side := reach(set{near}, func(id int) set {
		return t.leaves[id].links.where(func(next int) bool { return next != far })
	})
	keys = keys.where(func(id int) bool { return !side.has(t.origins[id].leaf) })
	for _, id := range side {
		// A table of places or totals is looked up for a person, but a person is not looked up for a place or a total.
		if l := t.leaves[id]; !l.personal || t.leaves[far].personal {
			l.keys = l.keys.with(keys)
		}
	}
}
