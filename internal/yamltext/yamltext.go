// Package yamltext puts any text into YAML that is written for people to read, so that it stays text.
package yamltext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// longestKey is the longest key that YAML allows without a question mark before it.
const longestKey = 1000

var (
	plain    = regexp.MustCompile(`^[A-Za-z_]\w*(\.\w+)*$`)
	reserved = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

// String returns text as a scalar, in quotes if it needs them.
func String(text string) string {
	if plain.MatchString(text) && !reserved.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // YAML knows all of Go's escapes
}

// List returns texts as a list on one line.
func List(texts []string) string {
	scalars := make([]string, len(texts))
	for i, text := range texts {
		scalars[i] = String(text)
	}
	return "[" + strings.Join(scalars, ", ") + "]"
}

// Comment returns text as a comment of one line. It replaces line breaks and what else cannot be seen.
func Comment(text string) string {
	return "# " + strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// Entry returns a line of a mapping, with a comment unless that is "". The value is YAML already.
func Entry(indent, key, value, comment string) string {
	key = String(key)
	if len(key) > longestKey {
		key = "? " + key + "\n" + indent
	}
	entry := strings.TrimSuffix(key+": "+value, " ")
	if comment == "" {
		return indent + entry + "\n"
	}
	return fmt.Sprintf("%s%-40s %s\n", indent, entry, Comment(comment))
}
