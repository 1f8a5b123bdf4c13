package binder

import (
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// recordFunctions take a list of their columns with types, as in jsonb_to_record(j) AS r(a int).
var recordFunctions = strings.Fields("json_to_record jsonb_to_record json_to_recordset jsonb_to_recordset")

// approximatePostgres puts another operator in the place of one that DuckDB's parser lacks.
func approximatePostgres(tokens lex.Tokens, i int) (lex.Tokens, int) {
	t, next := tokens[i], tokens.At(i+1)
	switch {
	case t.Is("?") && next.Is("|", "&"):
		return spaced("@>"), 2
	case t.Kind == lex.Symbol && strings.ContainsAny(t.Text, "#?"): // operators on JSON
		return spaced("@>"), 1
	case isPatternOperator(t) && next.Is("any", "all"), t.Is("overlaps") && next.IsParentheses():
		return spaced("="), 1
	}
	return nil, 0
}

// respellPostgres leaves out or rewrites what makes no difference to a column's expression.
func respellPostgres(tokens lex.Tokens, i int) (lex.Tokens, int) {
	t, next := tokens[i], tokens.At(i+1)
	switch {
	case t.Is("variadic"), t.Is("only") && tokens.At(i-1).Is("from", "join", ","):
		return nil, 1
	case t.Is("with") && next.Is("ties"):
		return spaced("only"), 2
	case t.IsParentheses() && followsRecordFunction(tokens, i):
		return lex.Tokens{namesOnly(t)}, 1
	case isReservedOnlyInDuckDB(tokens, i):
		return lex.Tokens{{Kind: lex.QuotedName, Gap: t.Gap, Text: t.Name()}}, 1
	case t.Kind == lex.Word: // PostgreSQL folds a name without quotes
		t.Text = strings.ToLower(t.Text)
		return lex.Tokens{t}, 1
	}
	return nil, 0
}

var reservedOnlyInDuckDB = strings.Fields("anti asof describe glob lambda pivot positional semi show summarize unpack")

// isReservedOnlyInDuckDB reports whether the token at an index is a name that needs quotes in DuckDB.
func isReservedOnlyInDuckDB(tokens lex.Tokens, i int) bool {
	switch t := tokens[i]; {
	case t.Is("at"):
		return !tokens.At(i+1).Is("time", "local")
	case t.Is("by"):
		return !tokens.At(i-1).Is("order", "group", "partition")
	default:
		return t.Is(reservedOnlyInDuckDB...) && !tokens.At(i+1).IsParentheses()
	}
}

func isPatternOperator(t lex.Token) bool {
	return t.Is("like", "ilike") || t.Kind == lex.Symbol && strings.Contains(t.Text, "~")
}

// followsRecordFunction reports whether the token at an index comes after a record function's call and its alias.
func followsRecordFunction(tokens lex.Tokens, i int) bool {
	call := i - 2
	if tokens.At(call).Is("as") {
		call--
	}
	return tokens.At(call).IsParentheses() && tokens.At(call-1).Is(recordFunctions...)
}

// namesOnly turns (a int, b text) into (a, b).
func namesOnly(definitions lex.Token) lex.Token {
	var names lex.Tokens
	for _, definition := range definitions.Inner.Split(",") {
		names = append(names, definition.At(0), lex.NewSymbol(","))
	}
	return lex.Parenthesize(names[:len(names)-1]...)
}
