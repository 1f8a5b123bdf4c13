package sensitivity

import (
	"fmt"
	"slices"
)

type walker struct {
	Query
	// bindings has each operator's columns, and ctes each CTE's query, by the plan's number for them.
	bindings map[tableIndex][]*column
	ctes     map[tableIndex]*operator
	// outerColumns has the columns that the innermost correlated subquery reads of its outer row. outerPersons has the
	// persons of all outer rows.
	outerColumns []*column
	outerPersons []*person
	// untestedMarks has the results of IN over people's rows that no WHERE clause has required to be true.
	untestedMarks []*column
}

// walk returns what is known of an operator's rows. The plan has been traced, so its size is limited.
func (w *walker) walk(o *operator) rows {
	switch o.kind() {
	case "GET":
		return w.get(o)
	case "DUMMY_SCAN":
		return w.bind(o.TableIndex, rows{columns: unknownColumns(1)})
	case "EMPTY_RESULT":
		return w.emptyResult(o)
	case "EXPRESSION_GET":
		return w.bind(o.TableIndex, rows{columns: unknownColumns(len(o.ValueTypes)), persons: w.input(o).persons})
	case "PROJECTION":
		r := w.input(o)
		r.columns = w.evaluateAll(o.expressions(), r.columns)
		return w.bind(o.TableIndex, r)
	case "FILTER":
		return w.filter(o)
	case "ORDER_BY":
		r := w.input(o)
		r.columns = project(project(r.columns, o.Projections), o.ProjectionMap)
		return r
	case "UNNEST":
		return w.extend(w.input(o), o.UnnestIndex, len(o.expressions()))
	case "LIMIT":
		return w.chosenRows(w.input(o), "a LIMIT or an OFFSET")
	case "SAMPLE":
		return w.chosenRows(w.input(o), "a sample")
	case "DISTINCT":
		return w.distinct(o)
	case "WINDOW":
		return w.window(o)
	case "AGGREGATE_AND_GROUP_BY":
		return w.aggregate(o)
	case "PIVOT":
		return w.pivot(o)
	case "CROSS_PRODUCT", "COMPARISON_JOIN", "ANY_JOIN", "ASOF_JOIN", "DELIM_JOIN", "POSITIONAL_JOIN":
		return w.join(o)
	case "DELIM_GET":
		return w.outerRow(o)
	case "UNION", "INTERSECT", "EXCEPT":
		return w.setOperation(o)
	case "MATERIALIZED_CTE":
		w.ctes[o.TableIndex] = at(o.Children, 0)
		return w.walk(at(o.Children, 1))
	case "RECURSIVE_CTE":
		return w.recursive(o)
	case "CTE_REF":
		return w.cteReference(o)
	default:
		refuseUnknown()
		return rows{}
	}
}

func (w *walker) input(o *operator) rows { return w.walk(at(o.Children, 0)) }

// bind lets references find some rows' columns by a number.
func (w *walker) bind(index tableIndex, r rows) rows {
	w.bindings[index] = r.columns
	return r
}

// extend adds columns that are no keys.
func (w *walker) extend(r rows, index tableIndex, count int) rows {
	w.bindings[index] = unknownColumns(count)
	r.columns = slices.Concat(r.columns, w.bindings[index])
	return r
}

func (w *walker) emptyResult(o *operator) rows {
	r := rows{columns: unknownColumns(len(o.ReturnTypes))}
	for _, b := range o.Bindings {
		w.bind(b.TableIndex, r)
	}
	return r
}

func (w *walker) filter(o *operator) rows {
	r := w.input(o)
	for _, condition := range o.expressions() {
		w.require(condition, r.columns, nil)
	}
	r.columns = project(r.columns, o.ProjectionMap)
	return r
}

// require learns from a condition that all rows, or all matches of a join, meet. preserved is as for equate.
func (w *walker) require(condition *expression, row []*column, preserved []*person) {
	for _, part := range condition.conjuncts() {
		switch operands := w.evaluateAll(part.Children, row); {
		case part.Type == "OPERATOR_IS_NOT_NULL":
			at(operands, 0).requireValue(preserved)
		case len(operands) == 2:
			w.equate(part.Type, operands[0], operands[1], preserved)
		}
		tested := w.evaluate(part, row)
		w.untestedMarks = slices.DeleteFunc(w.untestedMarks, func(mark *column) bool { return mark == tested })
	}
}

// chosenRows refuses to take some of people's rows, since one person then takes another's place.
func (w *walker) chosenRows(r rows, by string) rows {
	if len(w.personsOf(r)) > 0 {
		refuse("it chooses among people's rows with "+by, "choose the rows with WHERE, or limit the cells instead")
	}
	return r
}

func (w *walker) distinct(o *operator) rows {
	r := w.input(o)
	targets := w.evaluateAll(o.DistinctTargets, r.columns)
	if o.DistinctType == "DISTINCT_ON" {
		targets = withoutOptional(targets)
	}
	if !w.separatesPeople(r, targets) {
		refuse("it has a DISTINCT over several people's rows", w.addKeyTo("it"))
	}
	return r
}

func (w *walker) window(o *operator) rows {
	r := w.input(o)
	calls := o.expressions()
	for _, call := range calls {
		if !w.separatesPeople(r, withoutOptional(w.evaluateAll(call.Partitions, r.columns))) {
			refuse("it has a window over several people's rows",
				w.addKeyTo("its PARTITION BY")+", or move the window above the cells")
		}
	}
	return w.extend(r, o.WindowIndex, len(calls))
}

func (w *walker) aggregate(o *operator) rows {
	r := w.input(o)
	groups := w.evaluateAll(o.Groups, r.columns)
	for i := range groups {
		isRolledUp := slices.ContainsFunc(o.GroupingSets, func(set []int) bool { return !slices.Contains(set, i) })
		if isRolledUp {
			groups[i] = &column{}
		}
	}
	if !w.separatesPeople(r, groups) {
		refuse("it has a subquery that aggregates several people's rows for each row",
			fmt.Sprintf("match its rows on the key of the %s, or group them in a CTE and join that", w.Kind))
	}
	r.columns = groups
	r = w.extend(w.bind(o.GroupIndex, r), o.AggregateIndex, len(o.expressions()))
	return w.extend(r, o.GroupingsIndex, len(o.GroupingFunctions))
}

func (w *walker) addKeyTo(clause string) string {
	return fmt.Sprintf("add the key of the %s to %s", w.Kind, clause)
}

// pivot spreads lists over columns. An aggregate beneath it has made them.
func (w *walker) pivot(o *operator) rows {
	r := w.input(o)
	columns := unknownColumns(len(o.Pivot.Types))
	for i := range min(o.Pivot.Groups, len(columns)) {
		columns[i] = at(r.columns, i)
	}
	r.columns = columns
	return w.bind(o.PivotIndex, r)
}
