package differencing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/cells"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/lineage"
)

// Aggregate says where a staged aggregate with restricted measures is in a session.
type Aggregate struct {
	// Subject is the key of its people, with the type that it has among the rows.
	Subject  catalog.Column
	Measures []Call
	Sets     []cells.Behind
}

// Call is a restricted measure of an aggregate.
type Call struct {
	Name   string
	Amount cells.Amount
	// Values flow into the measure. Conditions only decide which rows count.
	Values, Conditions []Operand
	// IsUnreleased is set if the result has nothing of its values, as when it only sorts by them.
	IsUnreleased bool
}

// Operand is a column of an aggregate's rows, with the columns of the step's inputs that flow into it.
type Operand struct {
	catalog.Column
	From []lineage.Ref
}

// describe returns the measure as it is kept. It has no origins if there is nothing to compare.
func (c Call) describe(subject catalog.Column, inputs map[string]catalog.Relation) Measure {
	m := Measure{Name: c.Name, Subject: subjectOf(subject), IsSum: c.Amount.IsSum}
	if c.IsUnreleased {
		return m
	}
	values, conditions := columnsOf(c.Values, inputs), columnsOf(c.Conditions, inputs)
	if c.Amount.IsCount {
		// A count of keys is a number of people or of rows, and tells no more than count(*) does.
		values = slices.DeleteFunc(values, func(c catalog.Column) bool { return c.PersonKey() != "" })
		values = slices.DeleteFunc(values, isUnrestricted)
	}
	switch {
	case c.Amount.IsCount || len(values) == 0:
		m.Origins = restrictedOrigins(slices.Concat(values, conditions))
	case slices.ContainsFunc(values, catalog.Column.Restricted):
		m.Origins = restrictedOrigins(values)
	default:
		// Only its FILTER restricts it, and two filters of the same values can be subtracted.
		for _, value := range values {
			m.Origins = append(m.Origins, strings.ToLower(value.Origin))
		}
	}
	slices.Sort(m.Origins)
	m.Origins = slices.Compact(m.Origins)
	return m
}

func isUnrestricted(c catalog.Column) bool { return !c.Restricted() }

// columnsOf returns the inputs' columns that flow into some operands. An operand stands for itself if it has a
// restriction that none of those has, as in a load or from a steward.
func columnsOf(operands []Operand, inputs map[string]catalog.Relation) []catalog.Column {
	var all []catalog.Column
	for _, operand := range operands {
		var from []catalog.Column
		for _, ref := range operand.From {
			if column, found := inputs[ref.Table].Column(ref.Column); found {
				from = append(from, column)
			}
		}
		if len(from) == 0 || operand.Restricted() && !slices.ContainsFunc(from, catalog.Column.Restricted) {
			from = append(from, operand.Column)
		}
		all = append(all, from...)
	}
	return all
}

// restrictedOrigins returns the ids of the columns from which some columns have their restricted classes.
func restrictedOrigins(columns []catalog.Column) (origins []string) {
	for _, c := range columns {
		for _, class := range c.Classes {
			if !class.Restricted() {
				continue
			}
			origin := c.Origin
			if path := c.Paths[class]; len(path) > 0 {
				origin = path[0]
			}
			origins = append(origins, strings.ToLower(origin))
		}
	}
	return origins
}

func subjectOf(key catalog.Column) Subject {
	domain := key.PersonKey()
	if domain == "" {
		domain = erasure.ValueDomain(key)
	}
	return Subject{Kind: key.Subject, Domain: domain, Origin: key.Origin, Pseudonyms: key.Domains}
}

// columnsPerMeasure is how many columns contributionsSQL has for each measure, after those of the cell and the person.
const columnsPerMeasure = 3

// contributionsSQL selects a row for each person in each released cell of a set: the cell's number, the person's key,
// and then the fields of a member for each of the measures with the given indexes. Rows without a subject are nobody's.
func (a Aggregate) contributionsSQL(set cells.Behind, measures []int) string {
	subject := a.Subject
	subject.Name = cells.MemberColumn
	selected := []string{"cell", erasure.Text(subject) + " AS person"}
	ofCells := []string{"row_number() OVER () - 1 AS cell"}
	for i, key := range set.MemberKeys {
		ofCells = append(ofCells, set.CellKeys[i]+" AS "+key)
	}
	var isCounted []string
	for _, i := range measures {
		total, rows, values := cells.OwnColumns(i)
		ofCells = append(ofCells, fmt.Sprintf("%s AS shown_%d", set.Shown[i], i))
		selected = append(selected,
			fmt.Sprintf("coalesce(%s, 0) AS total_%d", total, i),
			fmt.Sprintf("CASE WHEN shown_%[2]d THEN %[1]s ELSE 0 END AS rows_%[2]d", rows, i),
			fmt.Sprintf("coalesce(%s, 0) AS values_%d", values, i))
		isCounted = append(isCounted, fmt.Sprintf("shown_%d AND %s > 0", i, rows))
	}
	return fmt.Sprintf(
		"SELECT %s FROM %s AS behind JOIN (SELECT %s FROM %s) AS released ON %s WHERE %s IS NOT NULL AND (%s)",
		strings.Join(selected, ", "), set.Members, strings.Join(ofCells, ", "), set.Cells,
		cells.SameCell(set.MemberKeys, "behind", "released"), subject.Name, strings.Join(isCounted, " OR "))
}
