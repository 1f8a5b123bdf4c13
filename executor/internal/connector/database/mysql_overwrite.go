package database

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
)

// referringColumns selects the columns of the foreign keys that act when a table's rows are deleted. Its parameters are
// the table's schema, or "" for the current one, and its name.
const referringColumns = `
SELECT k.CONSTRAINT_NAME, k.DELETE_RULE, c.TABLE_SCHEMA, c.TABLE_NAME,
	c.REFERENCED_TABLE_SCHEMA, c.REFERENCED_TABLE_NAME, c.COLUMN_NAME, c.REFERENCED_COLUMN_NAME
FROM information_schema.REFERENTIAL_CONSTRAINTS k JOIN information_schema.KEY_COLUMN_USAGE c
	ON c.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA AND c.CONSTRAINT_NAME = k.CONSTRAINT_NAME
	AND c.TABLE_NAME = k.TABLE_NAME
WHERE k.DELETE_RULE IN ('CASCADE', 'SET NULL', 'SET DEFAULT')
	AND c.REFERENCED_TABLE_SCHEMA = coalesce(nullif(?, ''), database()) AND c.REFERENCED_TABLE_NAME = ?
ORDER BY c.TABLE_SCHEMA, c.TABLE_NAME, k.CONSTRAINT_NAME`

func (m *mySQL) empty(ctx context.Context, table string) error {
	quoted := quoteTable(m, table)
	indexes, err := collect(ctx, m, "SHOW INDEX FROM "+quoted)
	if err != nil {
		return err
	}
	// A foreign key can only refer to an index.
	if len(indexes) == 0 {
		return m.exec(ctx, "DELETE FROM "+quoted)
	}
	keys, err := m.cascadingKeys(ctx, table)
	if err != nil {
		return err
	}
	toItself := func(key foreignKey) bool { return key.child == key.parent }
	updatesItself := slices.ContainsFunc(
		keys,
		func(key foreignKey) bool { return toItself(key) && key.onDelete != "CASCADE" },
	)
	if err := refuseCascades(ctx, m, quoted, slices.DeleteFunc(keys, toItself)); err != nil {
		return err
	}
	return m.deleteWithoutCascade(ctx, quoted, updatesItself)
}

// cascadingKeys returns the foreign keys that act on a delete from a table. It sees only the keys of tables on which
// the user has a privilege.
func (m *mySQL) cascadingKeys(ctx context.Context, table string) ([]foreignKey, error) {
	schema, name, qualified := strings.Cut(table, ".")
	if !qualified {
		schema, name = "", table
	}
	var rows [][]string
	err := m.eachWith(ctx, referringColumns, []any{schema, name}, func(cells [][]byte) error {
		quoted := func(i int) string { return m.quote(string(cells[i])) }
		child, parent := quoted(2)+"."+quoted(3), quoted(4)+"."+quoted(5)
		rows = append(rows, []string{quoted(0), string(cells[1]), child, parent, quoted(6), quoted(7)})
		return nil
	})
	return foreignKeys(rows), err
}

// deleteWithoutCascade deletes a table's rows without changing tables whose keys the server hides from this user. The
// real delete runs with foreign keys switched off, so none can act. A trial delete with keys on comes first, so that
// keys which forbid the delete raise their error. Since MySQL 9.6 a session's counters include the rows that keys act
// on, so a difference between the two deletes reveals a hidden cascade.
func (m *mySQL) deleteWithoutCascade(ctx context.Context, table string, updatesItself bool) error {
	withKeys, err := m.countChanges(ctx, "SAVEPOINT trial", "DELETE FROM "+table, "ROLLBACK TO trial")
	if err != nil {
		return err
	}
	without, err := m.countChanges(
		ctx,
		"SET foreign_key_checks = 0",
		"DELETE FROM "+table,
		"SET foreign_key_checks = DEFAULT",
	)
	if err != nil {
		return err
	}
	if withKeys.deleted > without.deleted || withKeys.updated > without.updated && !updatesItself {
		return safeError{
			fault.Invalidf("a table that the user cannot see has a foreign key with ON DELETE CASCADE or SET NULL, so "+
				"overwriting %s would delete or change rows there; %s", table, overwriteElsewhere),
		}
	}
	return nil
}

// changes counts the rows that the session has deleted and updated, in any table.
type changes struct{ deleted, updated int64 }

func (m *mySQL) countChanges(ctx context.Context, statements ...string) (changes, error) {
	before, err := m.sessionChanges(ctx)
	if err != nil {
		return changes{}, err
	}
	for _, statement := range statements {
		if err := m.exec(ctx, statement); err != nil {
			return changes{}, err
		}
	}
	after, err := m.sessionChanges(ctx)
	return changes{deleted: after.deleted - before.deleted, updated: after.updated - before.updated}, err
}

func (m *mySQL) sessionChanges(ctx context.Context) (c changes, err error) {
	var name string
	err = m.conn.QueryRowContext(ctx, "SHOW SESSION STATUS LIKE 'Handler_delete'").Scan(&name, &c.deleted)
	if err != nil {
		return c, err
	}
	err = m.conn.QueryRowContext(ctx, "SHOW SESSION STATUS LIKE 'Handler_update'").Scan(&name, &c.updated)
	return c, err
}
