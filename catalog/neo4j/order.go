package neo4j

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Neo4j's indexes order strings by code point, but its comparisons go by UTF-16 unit. The two disagree
// only about U+E000 to U+FFFF, so keys avoid those: every rune from U+E000 on moves up past them.
const (
	firstMoved = 0xE000
	shift      = 0x10000 - firstMoved
	// A rune that would reach the escape is written as the escape and its distance from it.
	escape = unicode.MaxRune
)

// sortable encodes a string so that Neo4j's indexes and comparisons agree on its order. The encoding preserves both
// order and prefixes.
func sortable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r >= firstMoved {
			r += shift
		}
		if r >= escape {
			out.WriteRune(escape)
			r -= escape
		}
		out.WriteRune(r)
	}
	return out.String()
}

// fromSortable undoes sortable.
func fromSortable(text string) string {
	var carried rune
	return strings.Map(func(r rune) rune {
		if r == escape {
			carried = escape
			return -1
		}
		r += carried
		carried = 0
		if r >= firstMoved {
			r -= shift
		}
		return r
	}, text)
}

// successor returns the first sortable string after all that start with a sortable prefix.
func successor(prefix string) string {
	last, size := utf8.DecodeLastRuneInString(prefix)
	last++
	if utf16.IsSurrogate(last) {
		last = firstMoved + shift
	}
	// The last rune is never the escape, so last is valid.
	return prefix[:len(prefix)-size] + string(last)
}
