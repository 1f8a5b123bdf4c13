package cells

import (
	"fmt"
	"slices"
)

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

// ownColumns returns the aggregates for a measure's OwnColumns, over those of a member's rows that are counted.
func (a Amount) ownColumns(measure int, counted string) string {
	value := fmt.Sprintf("CASE WHEN %s THEN CAST(%s AS DOUBLE) END", counted, a.SQL)
	bit := fmt.Sprintf("CASE WHEN %[1]s <> 0 THEN 1::UBIGINT << (hash(%[1]s) & 31) END", value)
	if a.IsDistinct {
		value = "DISTINCT " + value
	}
	total, rows, values := OwnColumns(measure)
	return fmt.Sprintf("sum(%[1]s) AS %[2]s, count(%[1]s) AS %[3]s, bit_or(%[4]s) AS %[5]s",
		value, total, rows, bit, values)
}
