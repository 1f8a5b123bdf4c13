package dialect

import (
	"slices"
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

// tableWalk replaces the names of tables, but not those that a WITH clause defines.
type tableWalk struct {
	replace func(tableName) lex.Tokens
	// ctes counts the definitions of each name that are in scope.
	ctes map[string]int
}

func replaceTables(tokens lex.Tokens, replace func(tableName) lex.Tokens) lex.Tokens {
	return tableWalk{replace, map[string]int{}}.query(tokens, false)
}

// query walks a list of tokens. With isJoin, it starts with a table, as in FROM (a JOIN b).
func (w tableWalk) query(list lex.Tokens, isJoin bool) lex.Tokens {
	out := make(lex.Tokens, 0, len(list))
	inFrom, atTable := isJoin, isJoin
	var defined []string
	for i := 0; i < len(list); i++ {
		if atTable {
			if table, end := w.tableAt(list, i); end > i {
				out = append(out, w.replace(table)...)
				i, atTable = end-1, false
				continue
			}
		}
		token := list[i]
		switch name := cteWithBody(list, i); {
		case name != "":
			defined = append(defined, name)
			token.Inner = w.define(name, token.Inner, list.At(1).Is("recursive"))
		case token.Kind == lex.Group:
			token.Inner = w.group(list, i, atTable)
		}
		out = append(out, token)

		startsTables := isKeyword(list, i, "from")
		inFrom = startsTables || inFrom && !isKeyword(list, i, clauses...)
		continuesTables := inFrom && isKeyword(list, i, "join", ",", "lateral", ":")
		startsQuery := isKeyword(list, i, "table") && !list.At(i+1).Is("from") || i == 0 && token.Is("pivot", "unpivot")
		atTable = startsTables || continuesTables || startsQuery
	}
	for _, name := range defined {
		w.ctes[name]--
	}
	return out
}

// define walks the body of a CTE, and leaves its name in scope.
func (w tableWalk) define(name string, body lex.Tokens, isRecursive bool) lex.Tokens {
	if isRecursive {
		w.ctes[name]++
		return w.query(body, false)
	}
	body = w.query(body, false)
	w.ctes[name]++
	return body
}

// group walks what is within the brackets at an index.
func (w tableWalk) group(list lex.Tokens, i int, atTable bool) lex.Tokens {
	inner := list[i].Inner
	if !list.At(i - 1).Is(functionsWithFrom...) {
		return w.query(inner, atTable && !inner.At(0).Is(queryStarts...))
	}
	arguments := slices.Clone(inner)
	for j := range arguments {
		arguments[j].Inner = w.group(inner, j, false)
	}
	return arguments
}

// tableAt returns the table whose name starts at an index, and the index after it. Without one, end is start.
func (w tableWalk) tableAt(list lex.Tokens, start int) (table tableName, end int) {
	path, end := list.Path(start)
	next := list.At(end)
	isCTE := len(path) == 1 && w.ctes[strings.ToLower(path[0])] > 0
	// What comes before parentheses is a function, and before a colon an alias.
	if path == nil || isCTE || list[start].Is("lateral") || next.IsParentheses() || next.Is(":") {
		return tableName{}, start
	}
	table = tableName{
		tokens:   list[start:end],
		path:     path,
		hasAlias: next.IsName() && !next.Is(clauses...) && !next.Is(joinWords...),
	}
	if len(path) == 3 && path[0] == pgcatalog.Database {
		table.tokens, table.path = slices.Clone(table.tokens[2:]), path[1:]
		table.tokens[0].Gap = ' '
	}
	return table, end
}

// cteWithBody returns the name of a CTE, in lower case, if the token at an index is its body.
func cteWithBody(list lex.Tokens, i int) string {
	if !list[i].IsParentheses() || !list[0].Is("with") {
		return ""
	}
	as := i - 1
	for list.At(as).Is("materialized", "not") {
		as--
	}
	name := as - 1
	if list.At(name).IsParentheses() { // the names of its columns
		name--
	}
	if !list.At(as).Is("as") || !list.At(name-1).Is("with", "recursive", ",") {
		return ""
	}
	return strings.ToLower(list[name].Text) // DuckDB also takes a string for the name
}
