package lex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

var (
	escapedStringPattern = regexp.MustCompile(`(?s)^[eE]'((?:[^'\\]|''|\\.)*)'`)
	// A run of \u escapes is taken as a whole, since two of them may be one character.
	escapePattern = regexp.MustCompile(
		`(?s)''|(?:\\u[[:xdigit:]]{4})+|\\U[[:xdigit:]]{8}|\\x[[:xdigit:]]{1,2}|\\[0-7]{1,3}|\\.`)
	controlCharacters = map[string]string{"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
)

// escapedString reads a string such as E'a\n'.
func (s *scanner) escapedString() (string, error) {
	match := escapedStringPattern.FindStringSubmatch(s.rest)
	if match == nil {
		return "", unterminated("a string")
	}
	s.take(len(match[0]))
	var err error
	value := escapePattern.ReplaceAllStringFunc(match[1], func(escape string) string {
		if escape == `\u` || escape == `\U` {
			err = sqlstate.Syntax.Errorf(`a Unicode escape is too short; write it as \uXXXX or \UXXXXXXXX`)
		}
		return unescape(escape[1:])
	})
	if err != nil {
		return "", err
	}
	return value, CheckText(value)
}

// unescape decodes an escape, given without its first character.
func unescape(escape string) string {
	number := func(digits string, base int) uint64 {
		n, _ := strconv.ParseUint(digits, base, 32)
		return n
	}
	switch first := escape[0]; {
	case '0' <= first && first <= '7':
		return string([]byte{byte(number(escape, 8))})
	case controlCharacters[escape] != "":
		return controlCharacters[escape]
	case utf8.RuneCountInString(escape) == 1:
		return escape
	case first == 'x':
		return string([]byte{byte(number(escape[1:], 16))})
	case first == 'U':
		return string(rune(number(escape[1:], 16)))
	}
	var units []uint16
	for digits := range strings.SplitSeq(escape[1:], `\u`) {
		units = append(units, uint16(number(digits, 16)))
	}
	return string(utf16.Decode(units))
}
