package mask

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

var errNoCondition = errors.New("it is not one condition; write what would follow WHERE")

// addFilter binds a row filter. A row on which the filter fails is hidden, since the failure would tell of the row.
func (b binder) addFilter(ctx context.Context, v *View, condition string) error {
	if condition == "" {
		return nil
	}
	// Without parentheses around it, a text such as `a) OR (b` does not parse.
	alone := "SELECT 1 WHERE " + condition
	if _, err := b.planner.Parse(ctx, alone); err != nil {
		return err
	}
	tree, err := b.planner.Tree(ctx, alone)
	if err != nil {
		return err
	}
	if err := v.noteReads(tree.Child("where_clause")); err != nil {
		return err
	}
	v.filter = "try((\n" + condition + "\n))"
	duckType, err := b.planner.TypeOf(ctx, v.filter, v.table.Columns)
	switch {
	case err != nil && strings.Contains(err.Error(), "volatile"):
		return errors.New("it calls a function such as random() or error(); compute it from the row and the user alone")
	case err != nil:
		return err
	case duckType != "BOOLEAN":
		return fmt.Errorf("it gives %s; write a condition, which is true or false", duckType)
	}
	// Only here does the binder refuse aggregates and windows.
	_, err = b.planner.TypeOf(ctx, "(SELECT 1 WHERE "+v.filter+")", v.table.Columns)
	return err
}

// noteReads finds the columns that a condition names, and refuses one that could read anything else.
func (v *View) noteReads(condition sqltree.Node) (err error) {
	if condition == nil {
		return errNoCondition
	}
	condition.Walk(func(n sqltree.Node) bool {
		switch n.Text("class") {
		case "SUBQUERY":
			err = errors.New("it has a subquery, and a filter may read only its own row; " +
				"join what it needs into the table, or make that a user attribute")
		case "STAR", "POSITIONAL_REFERENCE":
			err = errors.New("it has *, COLUMNS or #; name each column")
		case "COLUMN_REF":
			for _, name := range n.Texts("column_names") {
				if c, found := v.table.Column(name); found && !slices.Contains(v.filterReads, c.Name) {
					v.filterReads = append(v.filterReads, c.Name)
				}
			}
		}
		return err == nil
	})
	return err
}
