package steptest

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

// maxShown is how many missing rows a result has, and how many unexpected ones.
const maxShown = 100

// floatDigits has the significant digits to which floating-point numbers are compared. Their last digits depend on the
// order in which rows are added up.
var floatDigits = map[string]int{"DOUBLE": 14, "FLOAT": 6}

type row = map[string]any

// compare puts the differences between the step's rows and the expected ones into the result.
func (t *trial) compare(ctx context.Context, session *engine.Session, selectSQL string) error {
	columns, actual, err := readRows(ctx, session, selectSQL)
	if err != nil {
		return step.Task{Step: t.test.Step}.Locate(err)
	}
	rows, err := t.project.ReadRows(t.test.Expect)
	if err != nil {
		return err
	}
	want, err := newFixture("the step's result", rows, columns)
	if err != nil {
		return err
	}
	if err := want.checkValues(ctx, session); err != nil {
		return err
	}
	_, expected, err := readRows(ctx, session, want.selectSQL())
	if err != nil {
		return err
	}
	compared := want.named
	if len(expected) == 0 {
		compared = columns // any row is unexpected, and is shown whole
	}
	t.result.Columns = catalog.Relation{Columns: compared}.ColumnNames()
	t.result.Missing, t.result.MissingRows = subtract(expected, actual, compared)
	t.result.Unexpected, t.result.UnexpectedRows = subtract(actual, expected, compared)
	return nil
}

func readRows(ctx context.Context, session *engine.Session, selectSQL string) ([]catalog.Column, []row, error) {
	var columns []catalog.Column
	var rows []row
	header := func(found []catalog.Column) error {
		columns = found
		return nil
	}
	err := session.Query(ctx, selectSQL, header, func(values []any) error {
		if len(rows) == maxRows {
			return fault.New(fault.Limit, "the step makes over %d rows of the given ones, too many to compare", maxRows)
		}
		next := row{}
		for i, c := range columns {
			next[c.Name] = values[i]
		}
		rows = append(rows, next)
		return nil
	})
	return columns, rows, err
}

// subtract returns the first of the rows that are left when each of the others takes one equal row away, and how many
// are left in all. They have only the compared columns, and a stable order.
func subtract(rows, others []row, compared []catalog.Column) (shown []contract.TestRow, total int) {
	surplus, byKey := map[string]int{}, map[string]contract.TestRow{}
	for _, r := range rows {
		key, projected := project(r, compared)
		surplus[key]++
		byKey[key] = projected
	}
	for _, r := range others {
		key, _ := project(r, compared)
		surplus[key]--
	}
	for _, key := range slices.Sorted(maps.Keys(surplus)) {
		for range surplus[key] {
			total++
			if total <= maxShown {
				shown = append(shown, byKey[key])
			}
		}
	}
	return shown, total
}

// project returns some columns of a row, and a key that is the same for rows that are equal in them.
func project(r row, columns []catalog.Column) (key string, projected contract.TestRow) {
	projected = contract.TestRow{}
	for _, c := range columns {
		value := r[c.Name]
		if number, isFloat := value.(float64); isFloat {
			value = roundFloat(number, floatDigits[c.Type])
		}
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // the engine gives only values that JSON has
		projected[c.Name] = bytes.TrimSpace(encoded.Bytes())
		key += encoded.String()
	}
	return key, projected
}

func roundFloat(number float64, digits int) float64 {
	if number == 0 {
		return 0 // and not -0
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', digits, 64), 64)
	return rounded
}
