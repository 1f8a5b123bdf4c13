package sensitivity

import "slices"

// setOperation handles UNION, INTERSECT and EXCEPT. A row of the result is one branch's person's.
func (w *walker) setOperation(o *operator) rows {
	var all, withPeople []rows
	for _, child := range o.Children {
		branch := w.walk(child)
		all = append(all, branch)
		switch persons := w.personsOf(branch); len(persons) {
		case 0:
		case 1:
			withPeople = append(withPeople, branch)
		default:
			w.refuseUnmatched(persons[1:])
		}
	}
	united := rows{columns: unknownColumns(len(at(all, 0).columns))}
	if len(withPeople) == 0 {
		return w.bind(o.TableIndex, united)
	}
	own := &person{table: w.personsOf(withPeople[0])[0].table}
	united.persons = []*person{own}
	for i := range united.columns {
		if key, optional := w.commonKey(all, i); key != "" {
			united.columns[i] = &column{key: key, person: own, optional: optional}
		}
	}
	comparesRows := o.kind() != "UNION" || !o.KeepsDuplicates
	if comparesRows && !w.separatesPeople(united, united.columns) {
		refuse("it compares several people's rows in a UNION, an INTERSECT or an EXCEPT", w.addKeyTo("each branch"))
	}
	return w.bind(o.TableIndex, united)
}

// commonKey returns the kind of key that a column is of its row's person in every branch, or "".
func (w *walker) commonKey(branches []rows, position int) (key string, optional bool) {
	key = at(branches[0].columns, position).key
	for _, branch := range branches {
		c := at(branch.columns, position)
		if !c.isKey() || c.key != key || !slices.Contains(w.personsOf(branch), c.person.find()) {
			return "", false
		}
		optional = optional || c.optional
	}
	return key, optional
}

// cteReference walks a CTE anew, since each reference may read another person's rows.
func (w *walker) cteReference(o *operator) rows {
	query := w.ctes[o.CTEIndex]
	if query == nil {
		refuseUnknown()
	}
	return w.bind(o.TableIndex, w.walk(query))
}

// recursive allows a recursive CTE only over data that is nobody's, such as a calendar or a tree of products.
func (w *walker) recursive(o *operator) rows {
	first := w.input(o)
	w.ctes[o.TableIndex] = o.Children[0]
	later := w.walk(at(o.Children, 1))
	if len(w.personsOf(first))+len(w.personsOf(later)) > 0 {
		refuse("it has a recursive CTE over people's rows", "compute that part in a protected step")
	}
	return w.bind(o.TableIndex, rows{columns: unknownColumns(len(first.columns))})
}
