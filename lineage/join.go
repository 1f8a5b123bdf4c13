package lineage

import "slices"

// side is one input of a join.
type side struct {
	relation
	own     set // the leaves that were made for this input, without those of an outer query
	filters set // the origins that filtered this input
}

func (t *tracer) side(n node, index int) side {
	start := t.mark()
	r := t.input(n, index)
	t.attachToRows(&r)
	return side{relation: r, own: t.leavesSince(start), filters: t.filtersSince(start)}
}

// attachToRows gives each constant and row number a cell in one of the relation's leaves, so that it gets the keys by
// which
// that leaf's rows are looked up.
func (t *tracer) attachToRows(r *relation) {
	r.values = slices.Clone(r.values)
	for i, v := range r.values {
		if len(v.cells) == 0 && !v.virtual {
			// The value is changed in place, so that references through its binding see the change.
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
	// These are ranges of person numbers: earlier ends with the left side's persons, and later holds the right side's.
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
		t.recordUse(order, useJoin)
		t.addKeys(left.own.with(right.own), order)
	}
	predicates, compared := t.joinPredicates(n, left, right)
	// The rows of an outer join's preserved side are kept even if the condition fails.
	var preserved [][2]int
	later := [2]int{earlier[1], len(t.people.all)}
	switch n.text("join_type") {
	case "", "INNER":
	case "RIGHT", "RIGHT_SEMI", "RIGHT_ANTI":
		preserved = [][2]int{{1, start}, later}
	case "OUTER", "FULL":
		preserved = [][2]int{earlier, later}
	default:
		preserved = [][2]int{earlier}
	}
	t.people.preserving(func() { t.applyPredicates(predicates, useJoin) }, preserved...)

	r := relation{
		leaves:   left.leaves.with(right.leaves),
		order:    left.order.with(right.order),
		position: left.position.with(right.position),
	}
	leftValues := project(left.values, n.list("left_projection_map"))
	rightValues := project(right.values, n.list("right_projection_map"))
	r.values = slices.Concat(leftValues, rightValues)
	// Whether an outer join finds a match reveals what the optional side, or the join itself, was filtered by.
	switch kind := n.text("join_type"); kind {
	case "", "INNER":
		if operator == "DELIM_JOIN" {
			t.addKeys(right.own, right.filters)
		}
	case "LEFT", "SINGLE":
		t.addKeys(right.own, right.filters.with(t.readBy(predicates)))
	case "RIGHT":
		t.addKeys(left.own, left.filters.with(t.readBy(predicates)))
	case "OUTER", "FULL":
		t.addKeys(left.own, left.filters.with(t.readBy(predicates)))
		t.addKeys(right.own, right.filters.with(t.readBy(predicates)))
	case "SEMI", "ANTI":
		r.values = leftValues
	case "RIGHT_SEMI", "RIGHT_ANTI":
		r.values = rightValues
	case "MARK":
		f := t.resolve(combine(compared...))
		f.keys = f.keys.with(right.filters).with(t.readBy(predicates))
		found := t.newValue(t.newLeaf(), f)
		found.tellingNulls = true
		r.values = leftValues
		return t.extend(r, n.number("mark_index"), []*value{found})
	default:
		refuseUnknown("the join type " + kind)
	}
	return r
}

// correlatedSide walks a subquery that refers to columns of the left side. Those columns are keys by which the
// subquery's rows are looked up.
func (t *tracer) correlatedSide(n node, left side) side {
	outer := relation{values: t.expressions(n.nodes("duplicate_eliminated_columns"), left.values), leaves: left.leaves}
	t.correlated = append(t.correlated, outer)
	right := t.side(n, 1)
	t.correlated = t.correlated[:len(t.correlated)-1]
	t.addKeys(right.own, t.resolve(combine(outer.values...)).revealed())
	return right
}

// joinPredicates returns a join's conditions, and the operands of those that come from IN, ANY or ALL
// rather than from a correlation.
func (t *tracer) joinPredicates(n node, left, right side) (predicates []predicate, compared []*value) {
	both := slices.Concat(left.values, right.values)
	for _, condition := range n.nodes("conditions") {
		comparison := condition.text("comparison")
		if condition.child("right") == nil {
			predicates = append(predicates, t.predicates(condition.child("left"), both, true)...)
			continue
		}
		a := t.expression(condition.child("left"), left.values)
		b := t.expression(condition.child("right"), right.values)
		if a == b {
			continue // an outer column, matched with itself on its way back from a subquery
		}
		predicates = append(predicates,
			predicate{operands: []*value{a, b}, equality: isEquality(comparison), required: true})
		if comparison != "COMPARE_NOT_DISTINCT_FROM" {
			compared = append(compared, a, b)
		}
	}
	for _, key := range []string{"condition", "predicate"} {
		if condition := n.child(key); condition != nil {
			predicates = append(predicates, t.predicates(condition, both, true)...)
			compared = append(compared, t.expression(condition, both))
		}
	}
	skip := []string{"children", "conditions", "condition", "predicate", "duplicate_eliminated_columns"}
	if len(t.operands(n, both, skip...)) > 0 {
		refuseUnknown("a join with an unknown kind of condition")
	}
	return predicates, compared
}

// readBy returns the origins that the predicates read, other than in null checks.
func (t *tracer) readBy(predicates []predicate) set {
	var origins set
	for _, predicate := range predicates {
		if !predicate.nullCheck {
			origins = origins.with(t.read(combine(predicate.operands...)))
		}
	}
	return origins
}

func (t *tracer) addKeys(leaves, keys set) {
	for _, id := range leaves {
		t.leaves[id].keys = t.leaves[id].keys.with(keys)
	}
}
