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
	measured := slices.Concat(values, conditions)
	switch {
	case c.Amount.IsCount || len(values) == 0:
		m.Origins = restrictedOrigins(measured)
	case slices.ContainsFunc(values, catalog.Column.Restricted):
		measured = values
		m.Origins = restrictedOrigins(measured)
	default:
		// Only its FILTER restricts it, and two filters of the same values can be subtracted.
		for _, value := range values {
			m.Origins = append(m.Origins, strings.ToLower(value.Origin))
		}
	}
	slices.Sort(m.Origins)
	m.Origins = slices.Compact(m.Origins)
	for _, column := range slices.DeleteFunc(measured, isUnrestricted) {
		m.Columns = append(m.Columns, column.Name)
	}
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

// The columns of contributionsSQL.
const (
	cellColumn = iota
	keysColumn
	personColumn
	firstMeasureColumn

	columnsPerMeasure = 4
)

// contributionsSQL selects a row for each person in each released cell of a set: the cell's number, a hash of its keys,
// the person's key, and then the fields of a member for each of the measures with the given indexes.
func (a Aggregate) contributionsSQL(set cells.Behind, measures []int) string {
	subject := a.Subject
	subject.Name = cells.MemberColumn
	selected := []string{"cell", "hashed_keys", erasure.Text(subject) + " AS person"}
	var isCounted []string
	for _, i := range measures {
		total, rows, values := cells.OwnColumns(i)
		selected = append(selected,
			fmt.Sprintf("coalesce(%s, 0) AS total_%d", total, i),
			fmt.Sprintf("CASE WHEN shown_%[2]d THEN %[1]s ELSE 0 END AS rows_%[2]d", rows, i),
			fmt.Sprintf("coalesce(%s, 0) AS values_%d", values, i),
			fmt.Sprintf("%s AS gross_%d", a.Measures[i].Amount.Gross(i), i))
		isCounted = append(isCounted, contributesTo(i))
	}
	return fmt.Sprintf("SELECT %s %s AND (%s)",
		strings.Join(selected, ", "), fromReleasedMembers(set, measures), strings.Join(isCounted, " OR "))
}

// countSQL selects the number of contributions that contributionsSQL has.
func countSQL(set cells.Behind, measures []int) string {
	var counts []string
	for _, i := range measures {
		counts = append(counts, "count(CASE WHEN "+contributesTo(i)+" THEN 1 END)")
	}
	return "SELECT " + strings.Join(counts, " + ") + " " + fromReleasedMembers(set, measures)
}

func contributesTo(measure int) string {
	_, rows, _ := cells.OwnColumns(measure)
	return fmt.Sprintf("shown_%d AND %s > 0", measure, rows)
}

// fromReleasedMembers returns the FROM and WHERE clauses for the people in a set's released cells. Rows without a
// subject are nobody's.
func fromReleasedMembers(set cells.Behind, measures []int) string {
	ofCells := []string{"row_number() OVER () - 1 AS cell"}
	// Unlike hash, md5 of a text gives the same in every version of DuckDB.
	keyTexts := []string{"''"}
	for i, key := range set.MemberKeys {
		ofCells = append(ofCells, set.CellKeys[i]+" AS "+key)
		keyTexts = append(keyTexts, "coalesce(md5(CAST(cell_rows."+set.CellKeys[i]+" AS VARCHAR)), 'null')")
	}
	ofCells = append(ofCells, "md5_number_lower("+strings.Join(keyTexts, " || ")+") AS hashed_keys")
	for _, i := range measures {
		ofCells = append(ofCells, fmt.Sprintf("%s AS shown_%d", set.Shown[i], i))
	}
	return fmt.Sprintf("FROM %s AS behind JOIN (SELECT %s FROM %s AS cell_rows) AS released ON %s WHERE %s IS NOT NULL",
		set.Members, strings.Join(ofCells, ", "), set.Cells,
		cells.SameCell(set.MemberKeys, "behind", "released"), cells.MemberColumn)
}
