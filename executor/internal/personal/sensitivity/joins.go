package sensitivity

import "slices"

func (w *walker) join(o *operator) rows {
	left := w.input(o)
	right := w.rightSide(o, left)
	if o.kind() == "POSITIONAL_JOIN" {
		w.chosenRows(rows{persons: slices.Concat(left.persons, right.persons)}, "a POSITIONAL JOIN")
	}
	rightHasPeople := len(w.personsOf(right)) > 0

	switch o.JoinType {
	case "", "INNER":
		if o.kind() == "ASOF_JOIN" {
			w.lookUp(o, left, right, left) // the nearest row displaces all others
		} else {
			w.match(o, left, right, nil)
		}
	case "SEMI", "ANTI", "MARK", "SINGLE":
		w.lookUp(o, left, right, left)
	case "RIGHT_SEMI", "RIGHT_ANTI":
		w.lookUp(o, left, right, right)
	case "LEFT":
		w.outerJoin(o, left, right, left, right)
	case "RIGHT":
		w.outerJoin(o, left, right, right, left)
	case "OUTER", "FULL":
		w.fullJoin(o, left, right)
	default:
		refuseUnknown()
	}

	joined := rows{persons: slices.Concat(left.persons, right.persons)}
	leftColumns := project(left.columns, o.LeftProjectionMap)
	rightColumns := project(right.columns, o.RightProjectionMap)
	switch o.JoinType {
	case "SEMI", "ANTI":
		joined.columns = leftColumns
	case "RIGHT_SEMI", "RIGHT_ANTI":
		joined.columns = rightColumns
	case "MARK":
		joined.columns = leftColumns
		joined = w.extend(joined, o.MarkIndex, 1)
		// IN gives NULL for false if anyone's row has a NULL. Only a WHERE clause treats the two alike.
		if rightHasPeople {
			w.untestedMarks = append(w.untestedMarks, w.bindings[o.MarkIndex]...)
		}
	default:
		joined.columns = slices.Concat(leftColumns, rightColumns)
	}
	return joined
}

// rightSide walks a join's second input, which in a DELIM_JOIN is a subquery that reads the first one's row.
func (w *walker) rightSide(o *operator, left rows) rows {
	if o.kind() != "DELIM_JOIN" {
		return w.walk(at(o.Children, 1))
	}
	columns, persons := w.outerColumns, w.outerPersons
	w.outerColumns = w.evaluateAll(o.OuterColumns, left.columns)
	w.outerPersons = slices.Concat(persons, left.persons)
	right := w.walk(at(o.Children, 1))
	right.persons = w.personsOf(right)
	w.outerColumns, w.outerPersons = columns, persons
	return right
}

// outerRow returns copies of the outer row's columns, so that a join in the subquery leaves those as they are.
func (w *walker) outerRow(o *operator) rows {
	var r rows
	for _, c := range w.outerColumns {
		r.columns = append(r.columns, new(*c))
	}
	return w.bind(o.TableIndex, r)
}

// match learns from a join's conditions. preserved is as for equate.
func (w *walker) match(o *operator, left, right rows, preserved []*person) {
	both := slices.Concat(left.columns, right.columns)
	for _, c := range o.Conditions {
		if c.Right == nil {
			w.require(c.Left, both, preserved)
		} else {
			w.equate(c.Comparison, w.evaluate(c.Left, left.columns), w.evaluate(c.Right, right.columns), preserved)
		}
	}
	w.require(o.Condition, both, preserved)
	w.require(o.Predicate, both, preserved)
}

// lookUp handles a join in which a row of the kept side depends on all its matches, or on having none. Those must then
// be the same person's.
func (w *walker) lookUp(o *operator, left, right, kept rows) {
	w.match(o, left, right, kept.persons)
	all := rows{persons: slices.Concat(left.persons, right.persons)}
	isKept := func(p *person) bool { return isAmong(p, kept.persons) }
	if others := slices.DeleteFunc(w.personsOf(all), isKept); len(others) > 0 {
		w.refuseUnmatched(others)
	}
}

// outerJoin handles a left or a right join. padded is the side that gets NULL where the kept one has no match.
func (w *walker) outerJoin(o *operator, left, right, kept, padded rows) {
	// A calendar's row without a match depends on everyone. But it has no key, and so never counts.
	isNobodys := len(kept.persons) == 0 && len(w.outerPersons) == 0 && o.kind() != "ASOF_JOIN"
	if isNobodys {
		w.match(o, left, right, nil)
		return
	}
	w.lookUp(o, left, right, kept)
	makeOptional(padded)
}

func (w *walker) fullJoin(o *operator, left, right rows) {
	leftPersons, rightPersons := w.personsOf(left), w.personsOf(right)
	// Rows of both sides are kept without a match, so the conditions cannot make two persons of one side the same.
	if len(leftPersons) > 1 || len(rightPersons) > 1 {
		w.refuseUnmatched(slices.Concat(leftPersons, rightPersons))
	}
	if len(leftPersons) == 0 {
		w.outerJoin(o, left, right, left, right)
		return
	}
	w.lookUp(o, left, right, left)
	if len(rightPersons) > 0 {
		makeOptional(left)
		makeOptional(right)
	}
}

func makeOptional(r rows) {
	for _, c := range r.columns {
		c.optional = true
	}
}
