package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
)

// An overwrite deletes its table's rows. This file keeps that from reaching the rows of other tables.

const overwriteElsewhere = "deliver to a table of its own and merge from there, or use `mode: append`"

// foreignKey is a key that changes its own table, the child, when rows of the parent are deleted. Its names are quoted.
type foreignKey struct {
	name, onDelete string
	child, parent  string
	// matches holds the join conditions, with the child as c and the parent as p.
	matches []string
}

// foreignKeys builds keys from rows of: name, action, child, parent, child's column, parent's column. The rows of one
// key must be adjacent.
func foreignKeys(rows [][]string) []foreignKey {
	var keys []foreignKey
	for _, row := range rows {
		key := foreignKey{name: row[0], onDelete: row[1], child: row[2], parent: row[3]}
		last := len(keys) - 1
		if last < 0 || keys[last].name != key.name || keys[last].child != key.child || keys[last].parent != key.parent {
			keys = append(keys, key)
			last++
		}
		keys[last].matches = append(keys[last].matches, "c."+row[4]+" = p."+row[5])
	}
	return keys
}

// refuseCascades fails if a row refers to the table by one of the keys, or if that cannot be ruled out.
func refuseCascades(ctx context.Context, s server, table string, keys []foreignKey) error {
	for _, key := range keys {
		query := fmt.Sprintf(
			"SELECT 1 FROM %s c JOIN %s p ON %s LIMIT 1",
			key.child,
			key.parent,
			strings.Join(key.matches, " AND "),
		)
		referring, err := collect(ctx, s, query)
		code, _ := s.explain(err)
		subject := fmt.Sprintf("the foreign key %s of %s has ON DELETE %s", key.name, key.child, key.onDelete)
		switch {
		case code != "":
			return safeError{
				fault.Invalidf("%s, and the user cannot read all of that table (error %s), so overwriting %s might "+
					"delete or change its rows; %s", subject, code, table, overwriteElsewhere),
			}
		case err != nil:
			return err
		case len(referring) > 0:
			return safeError{
				fault.Invalidf(
					"%s, so overwriting %s would delete or change rows there; %s",
					subject,
					table,
					overwriteElsewhere,
				),
			}
		}
	}
	return nil
}
