// Package mask turns an entry of a table's `access` list into the SQL for what its readers see.
//
// That SQL is no barrier by itself, since DuckDB moves a reader's conditions into views and prunes by the statistics of
// what lies beneath them. So a session copies its result before the reader's statement runs; see engine.Input.Visible.
package mask

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
)

// View is an entry, bound to one version of its table.
type View struct {
	// Columns are those that the reader sees, with their types after masking and their labels unchanged.
	Columns []catalog.Column
	// FilterReads names the table's columns that the row filter needs.
	FilterReads []string
	// Domains are those of the pseudonyms that the masks make.
	Domains []string

	table catalog.Relation
	// filter is SQL over the table's columns, and values has the SQL of each of Columns, over their position names.
	filter string
	values map[string]string
	// masked has the names of the columns that are not shown as they are.
	masked map[string]bool
}

// Binder binds the entries of a project. It sees only the definition's SQL, and never a reader's.
type Binder struct {
	Planner *engine.Planner
	// Dir is the folder against which the paths of hierarchy files are resolved.
	Dir string
}

// Check binds each entry of a table's list, and returns the first failure.
func (b Binder) Check(ctx context.Context, list []definition.Access, table catalog.Relation) error {
	for _, entry := range list {
		isNamed := func(c catalog.Column) bool { return maskOf(entry, c).Kind != "" }
		var hidden []string
		for _, c := range table.Columns {
			if c.Restricted() && !isNamed(c) {
				hidden = append(hidden, c.Name)
			}
		}
		if _, err := b.Bind(ctx, entry, table, hidden); err != nil {
			return err
		}
	}
	return nil
}

// Bind checks an entry against a table, of which the gate has hidden some columns.
func (b Binder) Bind(
	ctx context.Context, entry definition.Access, table catalog.Relation, hidden []string,
) (*View, error) {
	v := &View{table: table, values: map[string]string{}, masked: map[string]bool{}}
	for _, mask := range entry.Masks {
		if _, found := table.Column(mask.Column); !found {
			return nil, fault.Invalidf("%s: a mask names the column %q, which %s lacks%s",
				mask.At, mask.Column, table.Name, suggest.Hint(mask.Column, table.ColumnNames()))
		}
	}
	for i, c := range table.Columns {
		mask := maskOf(entry, c)
		if mask.Kind == "drop" || slices.Contains(hidden, c.Name) {
			continue
		}
		if err := b.addColumn(ctx, v, i, mask); err != nil {
			return nil, fault.Invalidf("%s: the mask of %s: %w", mask.At, catalog.ColumnID(table.Name, c.Name), err)
		}
	}
	if len(v.Columns) == 0 {
		return nil, fault.Invalidf(
			"%s: this entry hides every column of %s; give one a mask under `columns`", entry.At, table.Name)
	}
	if err := b.addFilter(ctx, v, entry.Rows); err != nil {
		return nil, fault.Invalidf("%s: the row filter of %s: %w", entry.At, table.Name, err)
	}
	return v, nil
}

// maskOf returns a column's mask, whose Kind is "" if the entry does not name the column.
func maskOf(entry definition.Access, c catalog.Column) definition.Technique {
	for _, mask := range entry.Masks {
		if strings.EqualFold(mask.Column, c.Name) {
			return mask
		}
	}
	return definition.Technique{}
}

func (b Binder) addColumn(ctx context.Context, v *View, index int, mask definition.Technique) (err error) {
	c := v.table.Columns[index]
	v.values[c.Name] = anonymize.PositionName(index)
	if mask.Kind != "" && mask.Kind != definition.Clear {
		typeOf := func(expression string, columns []catalog.Column) (string, error) {
			return b.Planner.TypeOf(ctx, expression, columns)
		}
		v.values[c.Name], c.Type, err = anonymize.Mask(c, index, mask, anonymize.Options{Dir: b.Dir, TypeOf: typeOf})
		v.masked[c.Name] = true
	}
	if mask.Domain != "" {
		v.Domains = append(v.Domains, mask.Domain)
	}
	v.Columns = append(v.Columns, c)
	return err
}

// IsClear reports whether the reader sees a column as it is.
func (v *View) IsClear(column string) bool {
	_, isShown := v.values[column]
	return isShown && !v.masked[column]
}

// Select returns the SELECT of what the reader sees of a relation that has the table's columns.
// The columns for which isUsed is false are NULL.
func (v *View) Select(from string, isUsed func(column string) bool) string {
	selected := make([]string, len(v.Columns))
	for i, c := range v.Columns {
		value := "NULL"
		if isUsed(c.Name) {
			value = v.values[c.Name]
		}
		selected[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", value, c.Type, sqltext.Name(c.Name))
	}
	positions := make([]string, len(v.table.Columns))
	for i, c := range v.table.Columns {
		positions[i] = sqltext.Name(c.Name) + " AS " + anonymize.PositionName(i)
	}
	rows := fmt.Sprintf("SELECT %s FROM (FROM %s WHERE %s)", strings.Join(positions, ", "), from, v.filter)
	return "SELECT " + strings.Join(selected, ", ") + " FROM (" + rows + ")"
}
