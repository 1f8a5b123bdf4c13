package tables

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
)

// nextSchema returns the schema for a new version. Columns that base has too keep their field ids, and new columns get
// ids that were never used.
func nextSchema(base table.Metadata, columns []catalog.Column, appending bool) (*iceberg.Schema, error) {
	if err := checkNames(columns); err != nil {
		return nil, err
	}
	var previous []iceberg.NestedField
	lastID := 0
	if base != nil {
		previous = base.CurrentSchema().Fields()
		lastID = base.LastColumnID()
	}
	nextID := func() int { lastID++; return lastID }

	fields := make([]iceberg.NestedField, len(columns))
	for i, column := range columns {
		columnType, err := coltype.Parse(column.Type)
		if err != nil {
			return nil, err
		}
		isSame := func(f iceberg.NestedField) bool { return isColumn(f, column.Name, columnType) }
		if old := slices.IndexFunc(previous, isSame); old >= 0 {
			fields[i] = previous[old]
		} else {
			fields[i].ID = nextID()
			if fields[i].Type, err = columnType.Iceberg(nextID); err != nil {
				return nil, fmt.Errorf("column %q: %w", column.Name, err)
			}
		}
		fields[i].Name = column.Name
	}
	if !appending || base == nil {
		return iceberg.NewSchema(0, fields...), nil
	}
	sameID := func(a, b iceberg.NestedField) bool { return a.ID == b.ID }
	if !slices.EqualFunc(fields[:min(len(fields), len(previous))], previous, sameID) {
		return nil, fault.Invalidf(
			"an append must have the table's columns, with their types and in their order; " +
				"select them so, or overwrite the table",
		)
	}
	return iceberg.NewSchema(0, slices.Concat(previous, fields[len(previous):])...), nil
}

func isColumn(field iceberg.NestedField, name string, columnType coltype.Type) bool {
	if !strings.EqualFold(field.Name, name) {
		return false
	}
	fieldType, err := coltype.FromIceberg(field.Type)
	return err == nil && sameType(fieldType, columnType)
}

func sameType(a, b coltype.Type) bool {
	sameField := func(a, b coltype.Field) bool { return a.Name == b.Name && sameType(a.Type, b.Type) }
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale &&
		slices.EqualFunc(a.Fields, b.Fields, sameField)
}

func checkNames(columns []catalog.Column) error {
	if len(columns) == 0 {
		return fault.Invalidf("a table needs at least one column; select one")
	}
	seen := map[string]bool{}
	for _, column := range columns {
		name := strings.ToLower(column.Name)
		if seen[name] {
			return fault.Invalidf("two columns are named %q; rename one with AS", column.Name)
		}
		seen[name] = true
	}
	return nil
}
