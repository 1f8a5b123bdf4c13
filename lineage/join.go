package lineage

import "slices"

// side is one input of a join.
type side struct {
	relation
	own      set // the leaves made for it, which leaves out those of an outer query
	choosers set // the origins that filtered it
}

func (t *tracer) side(n node, index int) side {
	start := t.mark()
	r := t.input(n, index)
	t.anchor(&r)
	return side{r, t.leavesSince(start), t.choosersSince(start)}
}

// anchor ties constants and row numbers to the relation's rows, so that they are looked up with them.
func (t *tracer) anchor(r *relation) {
	r.values = slices.Clone(r.values)
	for i, v := range r.values {
		if len(v.cells) == 0 && !v.virtual {
			// In place, for the references that reach the value through its binding.
			*r.values[i] = *combine(v, t.newValue(at(r.leaves, len(r.leaves)-1), t.resolve(v)))
		}
	}
}

func (t *tracer) join(n node, operator string) relation {
	if n.flag("delim_flipped") {
		refuseUnknown("an optimized subquery")
	}
	start := len(t.people.all)
	left := t.side(n, 0)
	earlier := [2]int{1, len(t.people.all)}
	var right side
	t.people.preserving(func() {
		if operator == "DELIM_JOIN" {
			right = t.correlatedSide(n, left)
		} else {
			right = t.side(n, 1)
		}
	}, earlier)
	if operator == "POSITIONAL_JOIN" {
		order := left.order.with(right.order)
		t.record(order, useJoin)
		t.addKeys(left.own.with(right.own), order)
	}
	tests, compared := t.joinTests(n, left, right)
	var preserved [][2]int
	switch later := [2]int{earlier[1], len(t.people.all)}; n.text("join_type") {
	case "", "INNER":
	case "RIGHT", "RIGHT_SEMI", "RIGHT_ANTI":
		preserved = [][2]int{{1, start}, later}
	case "OUTER", "FULL":
		preserved = [][2]int{earlier, later}
	default:
		preserved = [][2]int{earlier}
	}
	t.people.preserving(func() { t.apply(tests, useJoin) }, preserved...)

	r := relation{
		leaves: left.leaves.with(
			right.leaves,
		),
		order:    left.order.with(right.order),
		position: left.position.with(right.position),
	}
	leftValues := project(left.values, n.list("left_projection_map"))
	rightValues := project(right.values, n.list("right_projection_map"))
	r.values = slices.Concat(leftValues, rightValues)
	// Whether an outer join found a partner shows what that side, or the join itself, was filtered by.
	switch kind := n.text("join_type"); kind {
	case "", "INNER":
		if operator == "DELIM_JOIN" {
			t.addKeys(right.own, right.choosers)
		}
	case "LEFT", "SINGLE":
		t.addKeys(right.own, right.choosers.with(t.readBy(tests)))
	case "RIGHT":
		t.addKeys(left.own, left.choosers.with(t.readBy(tests)))
	case "OUTER", "FULL":
		t.addKeys(left.own, left.choosers.with(t.readBy(tests)))
		t.addKeys(right.own, right.choosers.with(t.readBy(tests)))
	case "SEMI", "ANTI":
		r.values = leftValues
	case "RIGHT_SEMI", "RIGHT_ANTI":
		r.values = rightValues
	case "MARK":
		f := t.resolve(combine(compared...))
		f.keys = f.keys.with(right.choosers).with(t.readBy(tests))
		found := t.newValue(t.newLeaf(), f)
		found.tellingNulls = true
		r.values = leftValues
		return t.extend(r, n.number("mark_index"), []*value{found})
	default:
		refuseUnknown("the join type " + kind)
	}
	return r
}

// correlatedSide walks a subquery that refers to columns of the left side, by which it is looked up.
func (t *tracer) correlatedSide(n node, left side) side {
	outer := relation{values: t.expressions(n.nodes("duplicate_eliminated_columns"), left.values), leaves: left.leaves}
	t.correlated = append(t.correlated, outer)
	right := t.side(n, 1)
	t.correlated = t.correlated[:len(t.correlated)-1]
	t.addKeys(right.own, t.resolve(combine(outer.values...)).telling())
	return right
}

// joinTests returns a join's conditions, and the operands of those that come from IN, ANY or ALL
// rather than from a correlation.
func (t *tracer) joinTests(n node, left, right side) (tests []test, compared []*value) {
	both := slices.Concat(left.values, right.values)
	for _, condition := range n.nodes("conditions") {
		comparison := condition.text("comparison")
		if condition.child("right") == nil {
			tests = append(tests, t.tests(condition.child("left"), both, true)...)
			continue
		}
		a, b := t.expression(condition.child("left"), left.values), t.expression(condition.child("right"), right.values)
		if a == b {
			continue // an outer column, matched with itself on its way back from a subquery
		}
		tests = append(tests, test{operands: []*value{a, b}, equality: isEquality(comparison), required: true})
		if comparison != "COMPARE_NOT_DISTINCT_FROM" {
			compared = append(compared, a, b)
		}
	}
	for _, key := range []string{"condition", "predicate"} {
		if condition := n.child(key); condition != nil {
			tests = append(tests, t.tests(condition, both, true)...)
			compared = append(compared, t.expression(condition, both))
		}
	}
	skip := []string{"children", "conditions", "condition", "predicate", "duplicate_eliminated_columns"}
	if len(t.operands(n, both, skip...)) > 0 {
		refuseUnknown("a join with an unknown kind of condition")
	}
	return tests, compared
}

func (t *tracer) readBy(tests []test) set {
	var origins set
	for _, test := range tests {
		if !test.nullCheck {
			origins = origins.with(t.read(combine(test.operands...)))
		}
	}
	return origins
}

func (t *tracer) addKeys(leaves, keys set) {
	for _, id := range leaves {
		t.leaves[id].keys = t.leaves[id].keys.with(keys)
	}
}
