package binder

import (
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

// translate returns SQL that DuckDB's parser takes, and that names the same columns in the same places. It is never
// run. isFaithful is false if one of its expressions no longer says what the original does.
func (d Dialect) translate(sql string) (translated string, isFaithful bool, err error) {
	respell, approximate := respellPostgres, approximatePostgres
	switch d {
	case Standard:
		return sql, true, nil
	case MySQL:
		sql = mySQLLiteral.ReplaceAllStringFunc(sql, withoutLiteral)
		respell, approximate = respellMySQL, approximateMySQL
	case Postgres:
	}
	tokens, err := lex.Scan(sql)
	if err != nil {
		return "", false, err
	}
	tokens = rewrite(tokens, respell)
	respelt := tokens.SQL()
	translated = rewrite(tokens, approximate).SQL()
	return translated, translated == respelt, nil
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
