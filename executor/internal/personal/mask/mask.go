// Package mask turns an entry of a table's `access` list into the SQL for what its readers see.
//
// That SQL is no barrier by itself, since DuckDB moves a reader's conditions into views and prunes by the statistics of
// what lies beneath them. So a session copies its result before the reader's statement runs; see engine.Input.Visible.
package mask

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
)

// View is an entry, bound to one version of its table.
type View struct {
	// Columns are those that the reader sees, with their types after masking and their labels unchanged.
	Columns []catalog.Column
	// Domains are those of the pseudonyms that the masks make.
	Domains []string

	table catalog.Relation
	// filter is SQL over the table's columns that filterReads names, or "".
	filter      string
	filterReads []string
	// values has the SQL of each of Columns, over the position names of the table's.
	values map[string]string
	// masked has the names of the columns that are not shown as they are.
	masked map[string]bool
}

// binder sees only the definition's SQL, and never a reader's.
type binder struct {
	planner *engine.Planner
	// dir is the folder against which the paths of hierarchy files are resolved.
	dir string
}

// Check binds each entry of a table's list, and returns the first failure.
func Check(ctx context.Context, dir string, list []definition.Access, table catalog.Relation) error {
	for _, entry := range list {
		var hidden []string
		for _, c := range table.Columns {
			if c.Restricted() && maskOf(entry, c).Kind == "" {
				hidden = append(hidden, c.Name)
			}
		}
		if _, err := Bind(ctx, dir, entry, table, hidden); err != nil {
			return err
		}
	}
	return nil
}

// Bind checks an entry against a table, of which the gate has hidden some columns. Dir is the project's folder.
func Bind(
	ctx context.Context, dir string, entry definition.Access, table catalog.Relation, hidden []string,
) (*View, error) {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return nil, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	if err := planner.DeclareUser(ctx); err != nil {
		return nil, err
	}
	view, err := binder{planner: planner, dir: dir}.bind(ctx, entry, table, hidden)
	return view, cmp.Or(ctx.Err(), err)
}

// Whole returns the view that shows all of a table.
func Whole(table catalog.Relation) *View {
	v := &View{Columns: table.Columns, table: table, values: map[string]string{}}
	for i, c := range table.Columns {
		v.values[c.Name] = anonymize.PositionName(i)
	}
	return v
}

func (b binder) bind(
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

func (b binder) addColumn(ctx context.Context, v *View, index int, mask definition.Technique) (err error) {
	c := v.table.Columns[index]
	v.values[c.Name] = anonymize.PositionName(index)
	if mask.Kind != "" && mask.Kind != definition.Clear {
		typeOf := func(expression string, columns []catalog.Column) (string, error) {
			return b.planner.TypeOf(ctx, expression, columns)
		}
		v.values[c.Name], c.Type, err = anonymize.Mask(c, index, mask, anonymize.Options{Dir: b.dir, TypeOf: typeOf})
		v.masked[c.Name] = true
	}
	if mask.Domain != "" {
		v.Domains = append(v.Domains, mask.Domain)
	}
	v.Columns = append(v.Columns, c)
	return err
}

// HasFilter reports whether the view may leave rows out.
func (v *View) HasFilter() bool { return v.filter != "" }

// Needs says how much of a view a statement needs.
type Needs struct {
	Columns []string
	// Conditions are met by every row that is needed. They must be safe; see SafeConditions.
	Conditions []tables.Condition
	// RowLimit, if set, says that the first so many rows are enough.
	RowLimit int64
}

// Reads names the table's columns that Select reads besides the needed ones.
func (v *View) Reads(needs Needs) []string {
	reads := slices.Clone(v.filterReads)
	for _, c := range v.Columns {
		if slices.ContainsFunc(needs.Conditions, func(about tables.Condition) bool { return about.IsAbout(c.Name) }) {
			reads = append(reads, c.Name)
		}
	}
	return reads
}

// Select returns the SELECT of what the reader sees of the table, under one of its names. The columns that are not
// needed are NULL.
func (v *View) Select(table string, needs Needs) string {
	selected := make([]string, len(v.Columns))
	for i, c := range v.Columns {
		value := "NULL"
		if slices.Contains(needs.Columns, c.Name) {
			value = v.values[c.Name]
		}
		selected[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", value, c.Type, sqltext.Name(c.Name))
	}
	positions := make([]string, len(v.table.Columns))
	for i := range positions {
		positions[i] = anonymize.PositionName(i)
	}
	where := cmp.Or(v.filter, "true")
	for _, condition := range needs.Conditions {
		where += " AND (" + v.conditionSQL(condition) + ")"
	}
	sql := fmt.Sprintf("SELECT %s FROM (FROM %s WHERE %s) AS admitted(%s)",
		strings.Join(selected, ", "), sqltext.Table(table), where, strings.Join(positions, ", "))
	if needs.RowLimit > 0 {
		sql += fmt.Sprintf(" LIMIT %d", needs.RowLimit)
	}
	return sql
}
