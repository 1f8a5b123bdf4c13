package dialect

import (
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/pgcatalog"
)

// tableName is a table where a query reads it, without the database's name.
type tableName struct {
	tokens   lex.Tokens
	path     []string
	hasAlias bool
}

var (
	// clauses are the keywords that end a list of columns or of tables.
	clauses = []string{
		"select", "where", "group", "having", "window", "qualify", "order", "limit", "offset", "fetch", "union",
		"except", "intersect",
	}
	joinWords   = []string{"join", "inner", "left", "right", "full", "cross", "natural", "on", "using"}
	queryStarts = []string{"select", "with", "values", "from", "table", "pivot", "unpivot"}
	// functionsWithFrom have FROM between their arguments.
	functionsWithFrom = []string{"extract", "substring", "trim", "overlay"}
)

// isKeyword reports whether a token is one of the keywords, and is neither a name nor a part of IS DISTINCT FROM.
func isKeyword(list lex.Tokens, i int, keywords ...string) bool {
	isComparison := list.At(i-1).Is("distinct") && list.At(i-2).Is("is", "not")
	return list.At(i).Is(keywords...) && !list.At(i-1).Is(".", "as") && !isComparison
}

// replaceTables returns the tokens with each table's name replaced. With isJoin, the list itself starts with a table,
// as in FROM (a JOIN b).
func replaceTables(list lex.Tokens, isJoin bool, replace func(tableName) lex.Tokens) lex.Tokens {
	out := make(lex.Tokens, 0, len(list))
	inFrom, atTable := isJoin, isJoin
	for i := 0; i < len(list); i++ {
		token := list[i]
		if atTable && !token.Is("lateral") {
			if table, end := tableAt(list, i); end > i {
				out = append(out, replace(table)...)
				i, atTable = end-1, false
				continue
			}
		}
		if token.Kind == lex.Group {
			if list.At(i - 1).Is(functionsWithFrom...) {
				token.Inner = replaceInSubqueries(token.Inner, replace)
			} else {
				token.Inner = replaceTables(token.Inner, atTable && !token.Inner.At(0).Is(queryStarts...), replace)
			}
		}
		startsTables := isKeyword(list, i, "from") || i == 0 && token.Is("table")
		inFrom = startsTables || inFrom && !isKeyword(list, i, clauses...)
		atTable = startsTables || inFrom && isKeyword(list, i, "join", ",", "lateral")
		out = append(out, token)
	}
	return out
}

func replaceInSubqueries(list lex.Tokens, replace func(tableName) lex.Tokens) (out lex.Tokens) {
	for i, token := range list {
		if list.At(i - 1).Is(functionsWithFrom...) {
			token.Inner = replaceInSubqueries(token.Inner, replace)
		} else {
			token.Inner = replaceTables(token.Inner, false, replace)
		}
		out = append(out, token)
	}
	return out
}

// tableAt returns the table whose name starts at an index, and the index after it. That is the same if there is none.
func tableAt(list lex.Tokens, start int) (table tableName, end int) {
	path, end := list.Path(start)
	next := list.At(end)
	if path == nil || next.IsParentheses() || next.Is(":") { // a function, or an alias that comes first
		return tableName{}, start
	}
	table = tableName{
		tokens:   list[start:end],
		path:     path,
		hasAlias: next.IsName() && !next.Is(clauses...) && !next.Is(joinWords...),
	}
	if len(path) == 3 && path[0] == pgcatalog.Database {
		table.tokens, table.path = append(lex.Tokens{}, table.tokens[2:]...), path[1:]
		table.tokens[0].Gap = ' '
	}
	return table, end
}

// cteNames returns the names that any WITH clause defines, in lower case. It ignores their scope, so a table of such a
// name needs its zone.
func cteNames(tokens lex.Tokens) map[string]bool {
	names := map[string]bool{}
	tokens.Visit(func(list lex.Tokens, i int) {
		if !list[i].IsName() || !list.At(i-1).Is("with", "recursive", ",") {
			return
		}
		as := i + 1
		if list.At(as).IsParentheses() {
			as++
		}
		body := list.At(as + 1)
		if list.At(as).Is("as") && (body.IsParentheses() || body.Is("not", "materialized")) {
			names[strings.ToLower(list[i].Text)] = true
		}
	})
	return names
}
