package cells

import (
	"cmp"
	"slices"
)

// Behind says which rows are behind each released value of one grouping set. All its strings are SQL.
type Behind struct {
	// Rows and Cells are FROM items. A row is in the cell whose CellKeys are its RowKeys, if there is one.
	Rows, Cells       string
	RowKeys, CellKeys []string
	// For each restricted measure, Counted says whether it takes a row, and Shown whether a cell has its value.
	Counted, Shown []string
}

// Behind describes each set of an aggregate that has just been staged in several passes.
func (a Aggregate) Behind() []Behind {
	all := make([]Behind, len(a.Sets))
	for set := range all {
		keys := a.keysOf(set)
		rows, hidden := a.rowsOf(set)
		b := Behind{Rows: rows, Cells: setTable(set), RowKeys: keys, CellKeys: keys}
		for _, m := range a.Measures {
			if m.Guard == nil {
				continue
			}
			guard := len(b.Counted)
			counted := cmp.Or(m.Filter, "true")
			if hidden != nil {
				counted += " AND NOT (" + hidden[guard] + ")"
			}
			b.Counted = append(b.Counted, counted)
			b.Shown = append(b.Shown, "NOT "+UnsafeColumn(guard)+" AND "+m.Column+" IS NOT NULL")
		}
		all[set] = b
	}
	return all
}

// Amount says what a row gives to a measure, in a form that does not depend on the function. So a sum and a mean of
// the same values have the same amounts.
type Amount struct {
	// SQL is a number, or NULL for a row that the measure ignores. A value that is no number is hashed.
	SQL string
	// IsCount is set if the measure only counts, IsSum if a zero leaves it as it is, and IsDistinct if it takes equal
	// values once.
	IsCount, IsSum, IsDistinct bool
}

// AmountOf returns the amount for a call of an aggregate function. subject is the SQL for the rows' subject.
func AmountOf(function string, distinct bool, arguments []Argument, subject string) Amount {
	amount := Amount{
		IsCount:    slices.Contains(rowCounts, function),
		IsDistinct: distinct || function == "approx_count_distinct",
	}
	isMean := slices.Contains([]string{"avg", "mean", "favg", "decimal_average"}, function)
	amount.IsSum = amount.IsCount || slices.Contains(sums, function) && !isMean
	var values []string
	isPresent := "true"
	for _, argument := range arguments {
		values = append(values, argument.SQL)
		isPresent += " AND (" + argument.SQL + ") IS NOT NULL"
	}
	countsRowsOrPeople := amount.IsCount && (!amount.IsDistinct || slices.Equal(values, []string{subject}))
	switch {
	case len(arguments) == 0 || countsRowsOrPeople:
		amount.SQL = "CASE WHEN " + isPresent + " THEN 1 END"
	case len(arguments) == 1 && arguments[0].asNumber() != "" && !amount.IsCount:
		amount.SQL = arguments[0].asNumber()
	default:
		// The hash is short enough for a sum of them to be exact, and is never zero.
		amount.SQL = "CASE WHEN " + isPresent + " THEN (hash(" + list(values) + ") >> 36) + 1 END"
	}
	return amount
}
