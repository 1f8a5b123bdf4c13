package mask

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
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
	if err := checkOwnRow(tree.Child("where_clause")); err != nil {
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
	v.filterReads, err = b.readsOf(ctx, v.filter, v.table)
	return err
}

// readsOf returns the columns that a filter depends on. It goes by the bound plan, since the syntax does not tell a
// column from other names, as in status.lower(). Only here does the binder refuse aggregates and windows.
func (b binder) readsOf(ctx context.Context, filter string, table catalog.Relation) (reads []string, err error) {
	const name = "filtered.rows"
	bound, err := b.planner.Analyse(ctx, engine.Binding{
		SQL:       "SELECT 1 FROM " + name + " WHERE " + filter,
		Tables:    map[string][]catalog.Column{name: table.Columns},
		Relations: map[string]catalog.Relation{name: table},
	})
	for _, use := range bound.Analysis.Uses {
		if use.Column != "" && !slices.Contains(reads, use.Column) {
			reads = append(reads, use.Column)
		}
	}
	return reads, err
}

// checkOwnRow refuses a condition that could read anything but the columns that it names.
func checkOwnRow(condition sqltree.Node) (err error) {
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
		}
		return err == nil
	})
	return err
}
