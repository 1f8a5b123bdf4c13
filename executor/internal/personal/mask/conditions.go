package mask

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// maxRanges bounds the SQL that a long IN list makes.
const maxRanges = 100

// SafeConditions returns those of a reader's conditions by which files and row groups may be skipped.
//
// Whether a file is skipped depends on its hidden rows too. That cannot show as long as Select applies the same
// condition to each row, which it can for a column that is not masked and a constant of the column's type.
func (v *View) SafeConditions(conditions []tables.Condition) []tables.Condition {
	isUnsafe := func(c tables.Condition) bool { return v.conditionSQL(c) == "" }
	return slices.DeleteFunc(slices.Clone(conditions), isUnsafe)
}

// conditionSQL returns SQL that cannot fail, or "" if the condition is not safe.
func (v *View) conditionSQL(c tables.Condition) string {
	i := slices.IndexFunc(v.Columns, func(column catalog.Column) bool { return c.IsAbout(column.Name) })
	if i < 0 || v.masked[v.Columns[i].Name] || len(c.Any) > maxRanges {
		return ""
	}
	var ranges []string
	for _, ends := range c.Any {
		within := rangeSQL(v.Columns[i], ends)
		if within == "" {
			return ""
		}
		ranges = append(ranges, within)
	}
	return strings.Join(ranges, " OR ")
}

func rangeSQL(column catalog.Column, ends [2]tables.Literal) string {
	var comparisons []string
	for i, operator := range []string{" >= ", " <= "} {
		if ends[i] == (tables.Literal{}) {
			continue
		}
		constant := constantSQL(ends[i], column.Type)
		if constant == "" {
			return ""
		}
		comparisons = append(comparisons, sqltext.Name(column.Name)+operator+constant)
	}
	return strings.Join(comparisons, " AND ")
}

// constantSQL returns a literal as a constant of a column's type, or "" if it is not plainly one.
func constantSQL(l tables.Literal, duckType string) string {
	switch duckType {
	case "INTEGER", "BIGINT":
		if n, err := strconv.ParseInt(l.Text, 10, 64); err == nil && l.Kind == "INTEGER" {
			return strconv.FormatInt(n, 10)
		}
	case "VARCHAR":
		if (l.Kind == "STRING" || l.Kind == "TEXT") && !strings.ContainsRune(l.Text, 0) {
			return sqltext.String(l.Text)
		}
	case "DATE":
		day, err := time.Parse(time.DateOnly, l.Text)
		if err == nil && day.Year() > 0 && (l.Kind == "STRING" || l.Kind == "TIME") {
			return "DATE " + sqltext.String(l.Text)
		}
	}
	return ""
}
