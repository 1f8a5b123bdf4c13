package sensitivity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

func (w *walker) get(o *operator) rows {
	if slices.Contains(o.Function.Path, "seq_scan") {
		return w.scan(o)
	}
	// The tracer admits only table functions that make rows from their arguments.
	var arguments rows
	if len(o.Children) > 0 {
		arguments = w.input(o)
	}
	r := w.bind(o.TableIndex, rows{columns: unknownColumns(len(o.ColumnIndexes)), persons: arguments.persons})
	for _, position := range o.ProjectedInput {
		r.columns = append(slices.Clip(r.columns), at(arguments.columns, position))
	}
	return r
}

func (w *walker) scan(o *operator) rows {
	name := strings.ToLower(o.Scanned.Schema + "." + o.Scanned.Table)
	table := w.Tables[name]
	r := rows{columns: unknownColumns(len(o.ColumnIndexes))}
	owner, hasPeople := w.ownerIn(name, table)
	if !hasPeople {
		return w.bind(o.TableIndex, r)
	}
	own := &person{table: table.Name}
	r.persons = []*person{own}
	for i, scanned := range o.ColumnIndexes {
		if scanned.Index >= uint64(len(table.Columns)) {
			continue // a virtual column, which nothing reads
		}
		c := table.Columns[scanned.Index]
		if c.Person == catalog.Several {
			refuse(
				fmt.Sprintf(
					"it reads %s, which is made of several people's values",
					catalog.ColumnID(table.Name, c.Name),
				),
				"leave that column out, and compute it in this report by grouping in a CTE",
			)
		}
		if c.Person == owner && c.PersonKey() != "" {
			// An order without a number is still its customer's.
			optional := c.Subject != w.Kind && hasOtherKey(table, c)
			r.columns[i] = &column{key: c.PersonKey(), person: own, optional: optional}
		}
	}
	if o.ExtraInfo.Sample != nil {
		w.chosenRows(r, "a sample")
	}
	return w.bind(o.TableIndex, r)
}

func hasOtherKey(table catalog.Dataset, key catalog.Column) bool {
	return slices.ContainsFunc(table.Columns, func(c catalog.Column) bool {
		return c.Person == key.Person && c.PersonKey() != "" && c.Name != key.Name
	})
}

// ownerIn returns the number that a table's columns have for the person whose rows they are. hasPeople is false if the
// rows are nobody's, or if they are of another kind of person and name none of the protected kind.
func (w *walker) ownerIn(name string, table catalog.Dataset) (number int, hasPeople bool) {
	if !table.HasPeople() {
		return 0, false
	}
	isOfKind := func(c catalog.Column) bool { return c.Subject == w.Kind }
	isOwnKey := func(c catalog.Column) bool { return c.PersonKey() != "" && !c.Mentioned }
	byPreference := []func(catalog.Column) bool{
		func(c catalog.Column) bool { return isOfKind(c) && w.IsSubject(name, c.Name) },
		func(c catalog.Column) bool { return isOfKind(c) && isOwnKey(c) },
		isOfKind,
	}
	for _, matches := range byPreference {
		if i := slices.IndexFunc(table.Columns, matches); i >= 0 {
			return table.Columns[i].Person, true
		}
	}
	if slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return isOwnKey(c) && c.Subject != "" }) {
		return 0, false
	}
	// The rows have the key of something that is a person's, as a line has its invoice's, or they have no key at all.
	if i := slices.IndexFunc(table.Columns, isOwnKey); i >= 0 {
		return table.Columns[i].Person, true
	}
	return 0, true
}
