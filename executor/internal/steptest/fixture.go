package steptest

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
)

// maxRows bounds the rows of a test, and of the step's result in it.
const maxRows = 10_000

// fixture is a test's rows as a table with types.
type fixture struct {
	rows definition.Rows
	// columns are the table's. named has the one for each column of the rows; the others are NULL.
	columns, named []catalog.Column
}

// newFixture refuses a column that the table does not have. What is the table's name in messages.
func newFixture(what string, rows definition.Rows, columns []catalog.Column) (*fixture, error) {
	if len(rows.Rows) > maxRows {
		return nil, fault.Invalidf("%s: these are over %d rows; a test needs only a few", rows.At, maxRows)
	}
	f := &fixture{rows: rows, columns: columns}
	table := catalog.Relation{Columns: columns}
	for _, name := range rows.Columns {
		c, found := table.Column(name)
		if !found {
			hint := suggest.Hint(name, table.ColumnNames())
			if hint == "" {
				hint = "; its columns are " + strings.Join(table.ColumnNames(), ", ")
			}
			return nil, fault.Invalidf("%s: %s has no column %q%s", rows.At, what, name, hint)
		}
		f.named = append(f.named, c)
	}
	return f, nil
}

// texts returns a relation with each row's number, and its values as the texts v0, v1 and so on.
func (f *fixture) texts() string {
	names, nulls := "n", "NULL"
	for i := range f.named {
		names += fmt.Sprint(", v", i)
		nulls += ", NULL::VARCHAR"
	}
	// VALUES needs a row, even if the fixture has none.
	tuples := []string{"(" + nulls + ")"}
	for n, row := range f.rows.Rows {
		tuple := []string{fmt.Sprint(n)}
		for _, value := range row.Values {
			if value.Form == definition.Null {
				tuple = append(tuple, "NULL")
			} else {
				tuple = append(tuple, sqltext.String(value.Text))
			}
		}
		tuples = append(tuples, "("+strings.Join(tuple, ", ")+")")
	}
	return "(VALUES " + strings.Join(tuples, ", ") + ") AS texts(" + names + ") WHERE n IS NOT NULL"
}

// typed returns the values of the rows' column i in its type, or NULL where they are not of it.
func (f *fixture) typed(i int) string {
	dataType := f.named[i].Type
	if coltype.Nested(dataType) {
		return fmt.Sprintf("TRY_CAST(TRY_CAST(v%d AS JSON) AS %s)", i, dataType)
	}
	return fmt.Sprintf("TRY_CAST(v%d AS %s)", i, dataType)
}

// selectSQL returns the SELECT of the rows, with all the table's columns.
func (f *fixture) selectSQL() string {
	var selected []string
	for _, c := range f.columns {
		value := "CAST(NULL AS " + c.Type + ")"
		if i := slices.IndexFunc(f.named, func(named catalog.Column) bool { return named.Name == c.Name }); i >= 0 {
			value = f.typed(i)
		}
		selected = append(selected, value+" AS "+sqltext.Name(c.Name))
	}
	return "FROM (SELECT " + strings.Join(selected, ", ") + " FROM " + f.texts() + ")"
}

// checkValues refuses a value that its column's type does not hold exactly. The engine would round it, and a test
// could then pass with rows that are not the step's.
func (f *fixture) checkValues(ctx context.Context, session *engine.Session) error {
	selected := []string{"n"}
	for i := range f.named {
		selected = append(selected, "CAST("+f.typed(i)+" AS VARCHAR)")
	}
	ignoreHeader := func([]catalog.Column) error { return nil }
	selectSQL := "SELECT " + strings.Join(selected, ", ") + " FROM " + f.texts() + " ORDER BY n"
	return session.Query(ctx, selectSQL, ignoreHeader, func(values []any) error {
		row := f.rows.Rows[values[0].(int64)]
		for i, written := range row.Values {
			stored, isValid := values[i+1].(string)
			if written.Form != definition.Null && (!isValid || isRounded(written.Text, stored, f.named[i].Type)) {
				return fault.Invalidf("%s: %.60q does not fit the column %s, which is of the type %s; "+
					"correct it, or leave it empty for NULL",
					row.At, written.Text, f.named[i].Name, f.named[i].Type)
			}
		}
		return nil
	})
}

var timeOfDay = regexp.MustCompile(`[T ][\d:.]*[1-9]`)

func isRounded(written, stored, dataType string) bool {
	if dataType == "DATE" {
		return timeOfDay.MatchString(strings.TrimSpace(written))
	}
	if !coltype.IsNumber(dataType) || dataType == "DOUBLE" || dataType == "FLOAT" {
		return false
	}
	before, isNumber := new(big.Rat).SetString(strings.TrimSpace(written))
	after, _ := new(big.Rat).SetString(stored)
	return isNumber && after != nil && before.Cmp(after) != 0
}
