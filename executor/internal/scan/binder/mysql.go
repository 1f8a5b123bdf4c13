package binder

import (
	"regexp"
	"slices"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// mySQLLiteral matches what the lexer would read differently from MySQL: a string, a comment or a hexadecimal number.
// It also matches a quoted name, so that it does not look within one.
var mySQLLiteral = regexp.MustCompile("(?s)`[^`]*`" +
	`|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|/\*.*?\*/|(?:#|--)[^\n]*|\b0x[[:xdigit:]]+`)

func withoutLiteral(match string) string {
	switch match[0] {
	case '`':
		return match
	case '\'', '"':
		return "''"
	case '0':
		return "0"
	default:
		return " "
	}
}

// intervalUnit matches the units of MySQL's intervals.
var intervalUnit = regexp.MustCompile(`(?i)^(?:(?:year|day|hour|minute|second)_)?` +
	`(?:year|quarter|month|week|day|hour|minute|second|microsecond)$`)

// respellMySQL leaves out or rewrites what makes no difference to a column's expression.
func respellMySQL(tokens lex.Tokens, i int) (lex.Tokens, int) {
	t, next := tokens[i], tokens.At(i+1)
	switch {
	case t.Is("charset", "separator"), t.Is("with") && next.Is("rollup"), t.Is("using") && next.Kind == lex.Word:
		return nil, 2
	case t.Is("use", "force", "ignore") && next.Is("index"):
		return nil, 3
	case t.Is(",") && tokens.At(i-2).Is("limit"):
		return nil, 2
	case t.Kind == lex.Word && t.Text[0] == '_' && next.Kind == lex.String: // a string's character set
		return nil, 1
	case t.Is("join", "straight_join") && !hasCondition(tokens[i+1:]) && !tokens.At(i-1).Is("cross", "natural"):
		return spaced("cross", "join"), 1
	case t.Is("straight_join"):
		return spaced("join"), 1
	}
	return nil, 0
}

// approximateMySQL replaces what DuckDB's parser lacks by something that reads the same columns.
func approximateMySQL(tokens lex.Tokens, i int) (lex.Tokens, int) {
	t, next := tokens[i], tokens.At(i+1)
	isInterval := func(t lex.Token) bool { return t.Is("interval") }
	switch {
	case t.Is("returning"): // the type and the defaults of json_value
		return nil, len(tokens) - i
	case t.Is("char") && next.IsParentheses() && !tokens.At(i-1).Is("as"):
		return spaced("chr"), 1
	case t.Is("div"):
		return spaced("/"), 1
	case t.Is("xor"):
		return spaced("or"), 1
	case t.Is("member") && next.Is("of"):
		return spaced("in"), 2
	case isInterval(t):
		return nil, 1
	case t.Kind == lex.Word && intervalUnit.MatchString(t.Text) && slices.ContainsFunc(tokens[:i], isInterval):
		return nil, 1
	case t.Is("json_table") && next.IsParentheses():
		return lex.Tokens{t, lex.Parenthesize(next.Inner.Split(",")[0]...)}, 2
	case t.Kind == lex.QuotedName && next.IsParentheses() && next.Gap == 0 && !tokens.At(i-1).Is("."):
		// The server quotes the name of a stored function. A schema marks it as one.
		t.Gap = 0
		return lex.Tokens{lex.NewName("stored"), lex.NewSymbol("."), t}, 1
	}
	return nil, 0
}

// hasCondition reports whether the tokens after a JOIN have its ON or USING.
func hasCondition(rest lex.Tokens) bool {
	i := slices.IndexFunc(
		rest,
		func(t lex.Token) bool { return t.Is("on", "using", "join", "straight_join", "select") },
	)
	return rest.At(i).Is("on", "using")
}
