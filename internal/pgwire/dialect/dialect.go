// Package dialect turns the queries of PostgreSQL's clients into ones that the backend takes.
//
// A query of the lake is in DuckDB's dialect already. It only has its tables' names completed, and functions such as
// version() answered. A query of the catalog was written for PostgreSQL, mostly by a driver, and is changed further.
// Nothing here decides what may be read: the backend parses and judges what comes out.
package dialect

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/pgcatalog"
	"github.com/sluice-data/sluice/internal/pgwire/settings"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// Connection is what a query can learn of its connection.
type Connection struct {
	Settings  settings.Settings
	ProcessID uint32
	Cursors   []string
	// Tables lists what the user may query. It is called only for a table whose zone is left out.
	Tables func() ([]contract.ReadableTable, error)
}

// Query is a query for the backend.
type Query struct {
	SQL string
	// ReadsCatalog is set if it needs the tables or functions of pgcatalog.Setup, and none of the lake's.
	ReadsCatalog bool
}

// Translate translates one query.
func Translate(sql string, connection Connection) (Query, error) {
	tokens, err := lex.Scan(sql)
	if err != nil {
		return Query{}, err
	}
	t := translator{Connection: connection}
	t.chooseEngine(tokens)
	tokens = replaceTables(tokens, t.table)
	tokens = t.expressions(tokens, 0)
	if t.err != nil {
		return Query{}, t.err
	}
	return Query{SQL: tokens.SQL(), ReadsCatalog: t.readsCatalog}, nil
}

// translator keeps its first error, and goes on.
type translator struct {
	Connection
	readsCatalog bool
	// addedBytes counts the SQL that has been put in.
	addedBytes int
	err        error
}

func (t *translator) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// countAdded keeps a short query from becoming a long one.
func (t *translator) countAdded(bytes int) {
	const maxAddedBytes = 64 << 10
	t.addedBytes += bytes
	if t.addedBytes > maxAddedBytes {
		t.fail(sqlstate.OverLimit.Errorf(
			"the query uses its connection's settings too often; write tables as zone.table, and read a setting once"))
	}
}

func (t *translator) chooseEngine(tokens lex.Tokens) {
	readsLake := false
	replaceTables(tokens, func(table tableName) lex.Tokens {
		if systemSchema(table.path) != "" {
			t.readsCatalog = true
		} else {
			readsLake = true
		}
		return nil
	})
	if readsLake && t.readsCatalog {
		t.fail(sqlstate.NotSupported.Errorf("a query can read pg_catalog and information_schema, " +
			"or the lake's tables, but not both; write a query for each"))
	}
	if readsLake {
		return
	}
	tokens.Visit(func(list lex.Tokens, i int) {
		callsFunction := list.At(i+1).IsParentheses() && pgcatalog.HasFunction(list[i].Name())
		if callsFunction || list[i].Is(objectTypes...) {
			t.readsCatalog = true
		}
	})
}

// systemSchema returns pg_catalog or information_schema if the table is in one of them.
func systemSchema(path []string) string {
	switch {
	case len(path) == 2 && slices.Contains(pgcatalog.SystemSchemas, path[0]):
		return path[0]
	case len(path) > 1:
		return ""
	case pgcatalog.Relation("pg_catalog", path[0]) != "" || slices.Contains(connectionRelations, path[0]):
		return "pg_catalog"
	}
	return ""
}

// table returns a table's name as the engine must get it.
func (t *translator) table(table tableName) lex.Tokens {
	if t.err != nil {
		return nil
	}
	if schema := systemSchema(table.path); schema != "" {
		return t.systemTable(schema, table)
	}
	if len(table.path) > 1 {
		return table.tokens
	}
	zone := t.zoneOf(strings.ToLower(table.path[0]))
	if zone == "" {
		return table.tokens
	}
	t.countAdded(len(zone))
	name := table.tokens[0]
	name.Gap = 0
	return lex.Tokens{lex.NewName(zone), lex.NewSymbol("."), name}
}

func (t *translator) systemTable(schema string, table tableName) lex.Tokens {
	name := table.path[len(table.path)-1]
	if relation := pgcatalog.Relation(schema, name); relation != "" {
		return lex.Tokens{lex.NewWord(relation)}
	}
	subquery := t.connectionRelation(name)
	switch {
	case subquery == nil || schema != "pg_catalog":
		t.fail(sqlstate.UnknownTable.Errorf(
			"Sluice has no %s.%s; information_schema.tables and .columns describe what you may query", schema, name))
	case !table.hasAlias:
		subquery = append(subquery, lex.NewWord("AS"), lex.NewName(name))
	}
	return subquery
}

// zoneOf looks a table up in the search path. It returns "" if it is not there, and the backend then says so.
func (t *translator) zoneOf(table string) string {
	path := t.Settings.SearchPath()
	if len(path) == 1 && path[0] != pgcatalog.AnyZone {
		return path[0]
	}
	tables, err := t.Tables()
	if err != nil {
		t.fail(err)
	}
	zones := pgcatalog.Find(table, path, tables)
	if len(zones) > 1 {
		t.fail(sqlstate.AmbiguousTable.Errorf(
			"the zones %s each have a table %q; write it as %s.%[2]s, or SET search_path",
			strings.Join(zones, " and "), table, zones[0]))
	}
	if len(zones) == 0 {
		return ""
	}
	return zones[0]
}

// expressions translates a list of tokens, and then the lists within it.
func (t *translator) expressions(list lex.Tokens, depth int) lex.Tokens {
	if depth > lex.MaxDepth { // a chain of casts becomes calls within calls
		t.fail(lex.ErrTooDeep)
	}
	if t.err != nil {
		return nil
	}
	list = withoutQualifiers(list)
	list = convertHexBytes(list)
	list = t.nameColumns(list)
	list = t.answerFunctions(list)
	if t.readsCatalog {
		list = translateCatalogSyntax(list)
	}
	for i := range list {
		if list[i].Kind == lex.Group {
			list[i].Inner = t.expressions(list[i].Inner, depth+1)
		}
	}
	return list
}

// withoutQualifiers drops a system schema before a function, type or column, and the database before a column.
func withoutQualifiers(list lex.Tokens) lex.Tokens {
	var out lex.Tokens
	for i := 0; i < len(list); i++ {
		token := list[i]
		isQualifier := list.At(i+1).Is(".") && !list.At(i-1).Is(".") && i+2 < len(list)
		isDatabase := token.Name() == pgcatalog.Database && list.At(i+3).Is(".") && list.At(i+5).Is(".")
		if isQualifier && (isDatabase || slices.Contains(pgcatalog.SystemSchemas, token.Name())) {
			i += 2
			token = list[i]
			token.Gap = ' '
		}
		out = append(out, token)
	}
	return out
}

// convertHexBytes rewrites '\x00ff'::bytea, which drivers write for bytes. DuckDB would read it as three other bytes.
func convertHexBytes(list lex.Tokens) lex.Tokens {
	for i, token := range list {
		isCast := token.Kind == lex.String && list.At(i+1).Is("::", "as") && list.At(i+2).Is("bytea")
		if digits, isHex := strings.CutPrefix(token.Text, `\x`); isCast && isHex {
			if data, err := hex.DecodeString(digits); err == nil {
				list[i].Text = values.BlobText(data)
			}
		}
	}
	return list
}
