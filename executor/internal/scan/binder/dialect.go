package binder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// Dialect is a family of SQL.
type Dialect int

// The dialects. Standard is for any other system, and is parsed as it is.
const (
	Standard Dialect = iota
	Postgres
	MySQL
)

// translate returns SQL that DuckDB's parser takes, and that names the same columns in the same places. It need not
// compute the same, and is never run.
func (d Dialect) translate(sql string) (string, error) {
	rule := postgresRule
	switch d {
	case Standard:
		return sql, nil
	case MySQL:
		sql = mySQLLiteral.ReplaceAllStringFunc(sql, withoutLiteral)
		rule = mySQLRule
	case Postgres:
	}
	tokens, err := lex.Scan(sql)
	if err != nil {
		return "", err
	}
	return rewrite(tokens, rule).SQL(), nil
}

// rule returns what replaces the tokens at an index, and how many they are. That is 0 if it does not apply.
type rule func(tokens lex.Tokens, i int) (replacement lex.Tokens, length int)

// rewrite applies a rule throughout a list of tokens, within brackets first.
func rewrite(tokens lex.Tokens, apply rule) (result lex.Tokens) {
	for i := range tokens {
		tokens[i].Inner = rewrite(tokens[i].Inner, apply)
	}
	for i := 0; i < len(tokens); {
		replacement, length := apply(tokens, i)
		if length == 0 {
			replacement, length = tokens[i:i+1], 1
		}
		result = append(result, replacement...)
		i += length
	}
	return result
}

// spaced returns keywords and operators with a space before each.
func spaced(texts ...string) (tokens lex.Tokens) {
	for _, text := range texts {
		tokens = append(tokens, lex.NewWord(text))
	}
	return tokens
}

// recordFunctions take a list of their columns with types, as in jsonb_to_record(j) AS r(a int).
var recordFunctions = strings.Fields("json_to_record jsonb_to_record json_to_recordset jsonb_to_recordset")

func postgresRule(tokens lex.Tokens, i int) (lex.Tokens, int) {
	t, next := tokens[i], tokens.At(i+1)
	switch {
	case t.Is("?") && next.Is("|", "&"):
		return spaced("@>"), 2
	case t.Kind == lex.Symbol && strings.ContainsAny(t.Text, "#?"): // operators on JSON
		return spaced("@>"), 1
	case isPatternOperator(t) && next.Is("any", "all"), t.Is("overlaps") && next.IsParentheses():
		return spaced("="), 1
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

// mySQLLiteral matches what the lexer would read differently from MySQL: a string, a comment or a hexadecimal number.
// It also matches a quoted name, so that it does not look within one.
var mySQLLiteral = regexp.MustCompile("(?s)`[^`]*`" +
	`|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|/\*.*?\*/|(?:#|-- )[^\n]*|\b0x[[:xdigit:]]+`)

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

func mySQLRule(tokens lex.Tokens, i int) (lex.Tokens, int) {
	t, next := tokens[i], tokens.At(i+1)
	isInterval := func(t lex.Token) bool { return t.Is("interval") }
	switch {
	case t.Is("charset", "separator"), t.Is("with") && next.Is("rollup"), t.Is("using") && next.Kind == lex.Word:
		return nil, 2
	case t.Is("use", "force", "ignore") && next.Is("index"):
		return nil, 3
	case t.Is(",") && tokens.At(i-2).Is("limit"):
		return nil, 2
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
	case isInterval(t) && !next.IsParentheses(),
		t.Kind == lex.Word && intervalUnit.MatchString(t.Text) && slices.ContainsFunc(tokens[:i], isInterval):
		return nil, 1
	case t.Kind == lex.Word && t.Text[0] == '_' && next.Kind == lex.String: // a string's character set
		return nil, 1
	case t.Is("join", "straight_join") && !hasCondition(tokens[i+1:]) && !tokens.At(i-1).Is("cross", "natural"):
		return spaced("cross", "join"), 1
	case t.Is("straight_join"):
		return spaced("join"), 1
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
