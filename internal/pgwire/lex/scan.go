package lex

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

// MaxDepth bounds the recursion of everything that walks the tree.
const MaxDepth = 500

// ErrTooDeep is the error for SQL that is nested beyond MaxDepth.
var ErrTooDeep = sqlstate.OverLimit.Errorf("the SQL is nested more than %d deep; simplify it", MaxDepth)

const operatorCharacters = "+-*/<>=~!@#%^&|"

var closing = map[byte]byte{'(': ')', '[': ']', '{': '}'}

var (
	numberPattern    = regexp.MustCompile(`^(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?`)
	parameterPattern = regexp.MustCompile(`^\$\d+`)
	dollarTagPattern = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
)

// Scan reads SQL, which may have several statements.
func Scan(sql string) (Tokens, error) {
	if err := CheckText(sql); err != nil {
		return nil, err
	}
	s := scanner{rest: sql}
	return s.list(0, 0)
}

// CheckText refuses what PostgreSQL does not take as text.
func CheckText(text string) error {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return sqlstate.BadEncoding.Errorf("a text is not UTF-8, or has a zero byte; send such a value as bytea")
	}
	return nil
}

type scanner struct{ rest string }

func (s *scanner) take(n int) string {
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

func unterminated(what string) error {
	return sqlstate.Syntax.Errorf("%s is opened and never closed; close it", what)
}

// list reads tokens up to a closing bracket or, if that is 0, to the end.
func (s *scanner) list(closer byte, depth int) (Tokens, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	var tokens Tokens
	for {
		gap, err := s.skipGap()
		switch {
		case err != nil:
			return nil, err
		case s.rest == "" && closer == 0:
			return tokens, nil
		case s.rest == "":
			return nil, unterminated("a bracket")
		case s.rest[0] == closer:
			s.take(1)
			return tokens, nil
		}
		token, err := s.token(depth)
		if err != nil {
			return nil, err
		}
		token.Gap = gap
		tokens = append(tokens, token)
	}
}

// skipGap skips spaces and comments. A newline is remembered, since it joins two strings into one.
func (s *scanner) skipGap() (gap byte, err error) {
	for {
		r, size := utf8.DecodeRuneInString(s.rest)
		switch {
		case isSpace(r):
			s.take(size)
		case strings.HasPrefix(s.rest, "--"):
			s.takeWhile(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(s.rest, "/*"):
			if err := s.skipBlockComment(); err != nil {
				return 0, err
			}
		default:
			return gap, nil
		}
		if r == '\n' {
			gap = '\n'
		} else if gap == 0 {
			gap = ' '
		}
	}
}

func (s *scanner) skipBlockComment() error {
	for depth := 0; s.rest != ""; {
		switch {
		case strings.HasPrefix(s.rest, "/*"):
			s.take(2)
			depth++
		case strings.HasPrefix(s.rest, "*/"):
			s.take(2)
			depth--
		default:
			s.take(1)
		}
		if depth == 0 {
			return nil
		}
	}
	return unterminated("a comment")
}

func (s *scanner) takeWhile(holds func(rune) bool) string {
	for i, r := range s.rest {
		if !holds(r) {
			return s.take(i)
		}
	}
	return s.take(len(s.rest))
}

func (s *scanner) token(depth int) (t Token, err error) {
	switch first := s.rest[0]; {
	case strings.IndexByte("([{", first) >= 0:
		t = Token{Kind: Group, Text: s.take(1)}
		t.Inner, err = s.list(closing[first], depth+1)
	case strings.IndexByte(")]}", first) >= 0:
		err = sqlstate.Syntax.Errorf("the bracket %c closes nothing; remove it, or open it", first)
	case first == '\'':
		t.Kind = String
		t.Text, err = s.quoted("a string")
	case first == '"' || first == '`':
		t.Kind = QuotedName
		t.Text, err = s.quoted("a quoted name")
	case strings.HasPrefix(s.rest, "e'") || strings.HasPrefix(s.rest, "E'"):
		t.Kind = String
		t.Text, err = s.escapedString()
	case first == '$':
		return s.dollar()
	case isDigit(s.rest) || first == '.' && isDigit(s.rest[1:]):
		t = Token{Kind: Number, Text: s.take(len(numberPattern.FindString(s.rest)))}
	case first >= utf8.RuneSelf || isWordCharacter(rune(first)):
		t = s.word()
	default:
		t = Token{Kind: Symbol, Text: s.symbol()}
	}
	return t, err
}

// word quotes a name with a dollar sign. DuckDB's search for Unicode spaces would take a$b$ for the start of a string,
// and then replace the spaces within the real ones.
func (s *scanner) word() Token {
	text := s.takeWhile(isWordCharacter)
	if strings.Contains(text, "$") {
		return Token{Kind: QuotedName, Text: strings.ToLower(text)}
	}
	return Token{Kind: Word, Text: text}
}

// quoted reads up to the quote that it starts with. Within, that quote is doubled.
func (s *scanner) quoted(what string) (string, error) {
	quote := s.take(1)
	for end := 0; ; end++ {
		length := strings.Index(s.rest[end:], quote)
		if length < 0 {
			return "", unterminated(what)
		}
		end += length + 1
		if !strings.HasPrefix(s.rest[end:], quote) {
			return strings.ReplaceAll(s.take(end)[:end-1], quote+quote, quote), nil
		}
	}
}

// dollar reads a parameter, or a string between dollar signs.
func (s *scanner) dollar() (Token, error) {
	if parameter := parameterPattern.FindString(s.rest); parameter != "" {
		return Token{Kind: Parameter, Text: s.take(len(parameter))[1:]}, nil
	}
	tag := dollarTagPattern.FindString(s.rest)
	if tag == "" {
		return Token{}, sqlstate.Syntax.Errorf("a dollar sign stands alone; write parameters as $1, $2 and so on")
	}
	value, rest, closed := strings.Cut(s.rest[len(tag):], tag)
	if !closed {
		return Token{}, unterminated("a string between dollar signs")
	}
	s.rest = rest
	return Token{Kind: String, Text: value}, nil
}

func (s *scanner) symbol() string {
	if strings.HasPrefix(s.rest, "::") {
		return s.take(2)
	}
	n := 0
	for n < len(s.rest) && strings.IndexByte(operatorCharacters, s.rest[n]) >= 0 && !startsComment(s.rest[n:]) {
		n++
	}
	return s.take(max(n, 1))
}

func startsComment(text string) bool {
	return strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*")
}

func isDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

// isSpace includes the invisible characters that DuckDB takes for spaces.
func isSpace(r rune) bool {
	return unicode.IsSpace(r) || '\u200b' <= r && r <= '\u200f' || r == '\u2060' || r == '\ufeff'
}

func isWordCharacter(r rune) bool {
	if r >= utf8.RuneSelf {
		return !isSpace(r)
	}
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
}
