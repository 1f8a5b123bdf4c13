// Package lex turns SQL into a tree of tokens, and back.
//
// What it writes has no comments, and only one way of quoting strings and one of quoting names. So the engine cannot
// disagree with this package about where a string ends, and a value that is put in a parameter's place stays a value.
package lex

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// Kind is the category of a token.
type Kind uint8

// The kinds of token.
const (
	None       Kind = iota // what lies beyond either end of a list
	Word                   // a keyword, or a name without quotes
	QuotedName             // Text is the name itself
	String                 // Text is the value itself
	Number
	Parameter // Text has the digits after the dollar sign
	Symbol    // an operator or punctuation
	Group     // Text is the opening bracket
)

// Token is a piece of SQL, or a pair of brackets with all that is between them.
type Token struct {
	Kind Kind
	// Gap is what separates the token from the one before: a space, a newline, or 0 for nothing.
	Gap   byte
	Text  string
	Inner Tokens
}

// NewWord makes a keyword, or a name that needs no quotes.
func NewWord(text string) Token { return Token{Kind: Word, Gap: ' ', Text: text} }

// NewName makes a quoted name.
func NewName(name string) Token { return Token{Kind: QuotedName, Gap: ' ', Text: name} }

// NewString makes a string literal.
func NewString(value string) Token { return Token{Kind: String, Gap: ' ', Text: value} }

// NewSymbol makes an operator or punctuation.
func NewSymbol(text string) Token { return Token{Kind: Symbol, Text: text} }

// Parenthesize makes a group.
func Parenthesize(inner ...Token) Token { return Token{Kind: Group, Text: "(", Inner: inner} }

// Is reports whether the token is one of these symbols or keywords, which are given in lower case.
func (t Token) Is(texts ...string) bool {
	if t.Kind != Word && t.Kind != Symbol {
		return false
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(t.Text, text) })
}

// IsName reports whether the token can be a name.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// IsParentheses reports whether the token is a group in round brackets.
func (t Token) IsParentheses() bool { return t.Kind == Group && t.Text == "(" }

// Name returns the name as PostgreSQL reads it: in lower case, unless it is quoted. It is "" for any other token.
func (t Token) Name() string {
	switch t.Kind {
	case Word:
		return strings.ToLower(t.Text)
	case QuotedName:
		return t.Text
	default:
		return ""
	}
}

// Tokens is a list of tokens.
type Tokens []Token

// At returns a token, or one of the kind None if there is none at that index.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// Split cuts the list at each separator that is not within brackets.
func (ts Tokens) Split(separator string) []Tokens {
	var parts []Tokens
	start := 0
	for i, t := range ts {
		if t.Is(separator) {
			parts = append(parts, ts[start:i:i])
			start = i + 1
		}
	}
	return append(parts, ts[start:])
}

// Path returns the parts of the dotted name that starts at an index, and the index after it.
func (ts Tokens) Path(start int) (parts []string, end int) {
	if !ts.At(start).IsName() {
		return nil, start
	}
	parts = []string{ts[start].Name()}
	for end = start + 1; ts.At(end).Is(".") && ts.At(end+1).IsName(); end += 2 {
		parts = append(parts, ts[end+1].Name())
	}
	return parts, end
}

// Visit calls a function for each token, at any depth, with the list that it is in.
func (ts Tokens) Visit(visit func(list Tokens, i int)) {
	for i, t := range ts {
		visit(ts, i)
		t.Inner.Visit(visit)
	}
}

// SQL writes the tokens out.
func (ts Tokens) SQL() string {
	var sql strings.Builder
	ts.write(&sql)
	return sql.String()
}

func (ts Tokens) write(sql *strings.Builder) {
	for i, t := range ts {
		if i > 0 && t.Gap != 0 {
			sql.WriteByte(t.Gap)
		} else if wouldJoin(ts.At(i-1), t) {
			sql.WriteByte(' ')
		}
		switch t.Kind {
		case QuotedName:
			sql.WriteString(sqltext.Name(t.Text))
		case String:
			sql.WriteString(sqltext.String(t.Text))
		case Parameter:
			sql.WriteString("$" + t.Text)
		case Group:
			sql.WriteString(t.Text)
			t.Inner.write(sql)
			sql.WriteByte(closing[t.Text[0]])
		default:
			sql.WriteString(t.Text)
		}
	}
}

// wouldJoin reports whether two tokens could be read as one without a space. X'1F', B'01' and N'a' are meant to be.
func wouldJoin(before, after Token) bool {
	switch after.Kind {
	case String:
		return before.Kind == String || before.Kind == Word && !before.Is("x", "b", "n")
	case QuotedName:
		return before.Kind == QuotedName
	case Word:
		return before.Kind == Word
	case Symbol:
		return before.Kind == Symbol && startsComment(before.Text[len(before.Text)-1:]+after.Text)
	default:
		return false
	}
}
