package sensitivity

import "slices"

// person stands for whomever a row of one scan belongs to.
type person struct {
	table string
	// sameAs is set once a condition has shown this person to be another.
	sameAs *person
}

// find returns the one who stands for all persons who are the same.
func (p *person) find() *person {
	for p.sameAs != nil {
		p = p.sameAs
	}
	return p
}

// column is what is known of a column's values.
type column struct {
	// key is set if each value belongs to just one person. It is the kind of key, as catalog.Column.PersonKey names it.
	key    string
	person *person
	// optional is set if the key may be NULL in a row that still is that person's, as after an outer join.
	optional bool
}

func (c *column) isKey() bool { return c.key != "" }

// requireValue notes that a condition takes out the rows in which a key is NULL. preserved is as for equate.
func (c *column) requireValue(preserved []*person) {
	if c.isKey() && !isAmong(c.person, preserved) {
		c.optional = false
	}
}

// unknownColumns returns columns that are no keys.
func unknownColumns(count int) []*column {
	columns := make([]*column, count)
	for i := range columns {
		columns[i] = &column{}
	}
	return columns
}

// rows is what is known of a relation.
type rows struct {
	columns []*column
	// persons has those on whose data a row may depend.
	persons []*person
}

// personsOf returns the different persons whom some rows depend on. In a correlated subquery that leaves out those of
// the outer row, since the subquery is evaluated for one such row at a time.
func (w *walker) personsOf(r rows) []*person {
	var found []*person
	for _, p := range r.persons {
		if p = p.find(); !slices.Contains(found, p) && !isAmong(p, w.outerPersons) {
			found = append(found, p)
		}
	}
	return found
}

func isAmong(p *person, persons []*person) bool {
	return slices.ContainsFunc(persons, func(other *person) bool { return other.find() == p.find() })
}

// equate concludes from a comparison that every row meets that the persons of two keys are one.
//
// preserved has the persons whose rows are kept even if the comparison fails, as on the left of a left join. It says
// nothing about two of those.
func (w *walker) equate(comparison string, a, b *column, preserved []*person) {
	if comparison == "COMPARE_EQUAL" {
		a.requireValue(preserved)
		b.requireValue(preserved)
	}
	isEqual := comparison == "COMPARE_EQUAL" ||
		comparison == "COMPARE_NOT_DISTINCT_FROM" && !a.optional && !b.optional
	if !isEqual || !a.isKey() || a.key != b.key {
		return
	}
	preserved = slices.Concat(preserved, w.outerPersons)
	kept, merged := a.person.find(), b.person.find()
	if isAmong(merged, preserved) {
		kept, merged = merged, kept
	}
	if kept != merged && !isAmong(merged, preserved) {
		merged.sameAs = kept
	}
}

// separatesPeople reports whether rows that agree on some columns have the same persons, or else have none of their
// keys among those columns.
func (w *walker) separatesPeople(r rows, by []*column) bool {
	for _, p := range w.personsOf(r) {
		if !slices.ContainsFunc(by, func(c *column) bool { return c.isKey() && c.person.find() == p }) {
			return false
		}
	}
	return true
}

// withoutOptional leaves out the keys whose NULL may be in the rows of several people.
func withoutOptional(columns []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.optional })
}

// evaluate returns what is known of an expression's values.
func (w *walker) evaluate(e *expression, row []*column) *column {
	switch {
	case e.Class == "BOUND_REF":
		return at(row, e.Index)
	case e.Class == "BOUND_COLUMN_REF":
		return at(w.bindings[e.Binding.TableIndex], e.Binding.ColumnIndex)
	case e.widensInteger():
		return w.evaluate(e.Children[0], row)
	case e.Type == "OPERATOR_COALESCE":
		return firstNotNull(w.evaluateAll(e.Children, row))
	default:
		return &column{}
	}
}

func (w *walker) evaluateAll(expressions []*expression, row []*column) []*column {
	columns := make([]*column, len(expressions))
	for i, e := range expressions {
		columns[i] = w.evaluate(e, row)
	}
	return columns
}

// firstNotNull is a key if all its operands are the same kind of key of the same person.
func firstNotNull(operands []*column) *column {
	result := *at(operands, 0)
	for _, c := range operands {
		if !c.isKey() || c.key != result.key || c.person.find() != result.person.find() {
			return &column{}
		}
		result.optional = result.optional && c.optional
	}
	return &result
}
