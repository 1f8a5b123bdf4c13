package binder

import (
	"errors"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// Dialect is a family of SQL.
type Dialect int

// The dialects. Other is for any system that has none of its own here, such as Snowflake.
const (
	Other Dialect = iota
	DuckDB
	Postgres
	MySQL
)

// loneStar matches a call such as to_json(*). The parser drops such a star, unless another argument follows it.
var loneStar = regexp.MustCompile(`(\w+)\s*\(\s*\*\s*\)`)

func keepLoneStar(call string) string {
	function := loneStar.FindStringSubmatch(call)[1]
	if strings.EqualFold(function, "count") {
		return call
	}
	return function + "(*, NULL)"
}

// translate returns SQL that DuckDB's parser takes, and that names the same columns in the same places. It is never
// run. isFaithful is false if one of its expressions no longer says what the original does.
func (d Dialect) translate(sql string) (translated string, isFaithful bool, err error) {
	original := sql
	sql = loneStar.ReplaceAllStringFunc(sql, keepLoneStar)
	isFaithful = sql == original
	var respell, approximate rule
	switch d {
	case DuckDB:
		return sql, isFaithful, nil
	case Postgres:
		respell, approximate = respellPostgres, approximatePostgres
	case MySQL:
		sql = mySQLLiteral.ReplaceAllStringFunc(sql, withoutLiteral)
		respell, approximate = respellMySQL, approximateMySQL
	case Other:
		if doubtfulQuote.MatchString(sql) {
			return "", false, errors.New("it is not known where its strings end")
		}
		approximate = approximateOther
	}
	tokens, err := lex.Scan(sql)
	if err != nil {
		return "", false, err
	}
	if respell != nil {
		tokens = rewrite(tokens, respell)
	}
	respelt := tokens.SQL()
	translated = rewrite(tokens, approximate).SQL()
	return translated, isFaithful && translated == respelt, nil
}

// doubtfulQuote matches a quote after a backslash, or in what may be a comment. Only some systems skip such a quote.
var doubtfulQuote = regexp.MustCompile(`\\'|(?m:^|\s)//[^\n]*'`)

// approximateOther takes `payload:id` for a field of a column. To DuckDB, it would give the column id an alias.
func approximateOther(tokens lex.Tokens, i int) (lex.Tokens, int) {
	if tokens[i].Is(":") && tokens.At(i+1).IsName() && tokens.At(i-1).Kind != lex.String {
		return lex.Tokens{lex.NewSymbol(".")}, 1
	}
	return nil, 0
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
