package database

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// reachedTables is a WITH clause for the tables from which a DELETE may take rows: the named one, its partitions, the
// tables that inherit from it and, for a view, the tables beneath it. The column whole is false beneath a view, where
// only some rows may go.
const reachedTables = `
WITH RECURSIVE beneath(upper, lower, whole) AS (
	SELECT inhparent, inhrelid, true FROM pg_inherits
	UNION ALL
	SELECT ev_class, refobjid, false
	FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
	WHERE ev_type = '1' AND refclassid = 'pg_class'::regclass AND refobjid <> ev_class
), reached(id, whole) AS (
	SELECT %s::regclass::oid, true
	UNION
	SELECT lower, reached.whole AND beneath.whole FROM reached JOIN beneath ON upper = id
)`

// cascadingKeys follows reachedTables, and selects the rows for foreignKeys. The server repeats a key for each
// partition; such a copy is left out if its original is found too.
const cascadingKeys = `
, cascading AS (
	SELECT oid, conname, confdeltype, conrelid, confrelid, conkey, confkey, conparentid FROM pg_constraint
	WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd')
		AND confrelid IN (SELECT id FROM reached) AND conrelid NOT IN (SELECT id FROM reached WHERE whole)
)
SELECT quote_ident(coalesce((SELECT conname FROM pg_constraint WHERE oid = k.conparentid), k.conname)),
	CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'SET DEFAULT' END,
	conrelid::regclass, confrelid::regclass, quote_ident(c.attname), quote_ident(p.attname)
FROM cascading k CROSS JOIN unnest(conkey, confkey) pair(child, parent)
	JOIN pg_attribute c ON c.attrelid = conrelid AND c.attnum = child
	JOIN pg_attribute p ON p.attrelid = confrelid AND p.attnum = parent
WHERE conparentid NOT IN (SELECT oid FROM cascading)
ORDER BY k.oid`

const inheritingTables = `
SELECT inhrelid::regclass FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
WHERE inhparent IN (SELECT id FROM reached) AND NOT relispartition`

// empty uses DELETE, since TRUNCATE would show an empty table to readers of an older snapshot.
func (p *postgres) empty(ctx context.Context, name string) error {
	table := quoteTable(p, name)
	// The lock also holds back new keys and new rows that refer to the table. With row_security off, a query fails
	// where a policy would hide rows from it.
	if err := p.exec(ctx, "LOCK TABLE "+table+" IN EXCLUSIVE MODE; SET LOCAL row_security = off"); err != nil {
		return err
	}
	reached := fmt.Sprintf(reachedTables, sqltext.String(table))
	keys, err := collect(ctx, p, reached+cascadingKeys)
	if err != nil {
		return err
	}
	if err := refuseCascades(ctx, p, table, foreignKeys(keys)); err != nil {
		return err
	}
	if err := p.refuseInheritedRows(ctx, table, reached); err != nil {
		return err
	}
	return p.exec(ctx, "SET LOCAL row_security TO DEFAULT; DELETE FROM "+table)
}

// refuseInheritedRows fails if a table that inherits from this one has rows. Unlike a partition, it would lose them and
// get none of the new ones.
func (p *postgres) refuseInheritedRows(ctx context.Context, table, reached string) error {
	found, err := collect(ctx, p, reached+inheritingTables)
	if err != nil {
		return err
	}
	for _, child := range found {
		rows, err := collect(ctx, p, "SELECT 1 FROM ONLY "+child[0]+" LIMIT 1")
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return safeError{
				fault.Invalidf(
					"%s inherits from %s, so an overwrite would delete its rows too; %s",
					child[0],
					table,
					overwriteElsewhere,
				),
			}
		}
	}
	return nil
}
