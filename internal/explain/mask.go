package explain

import (
	"regexp"
	"strings"
)

// foreignTokens matches what may be a literal in some dialect of SQL: a comment, an e-mail address, anything in quotes,
// or a number. Its only group matches a name, which is kept. A quote that is not closed runs to the end.
var foreignTokens = regexp.MustCompile(`(?s)--[^\n]*|/\*.*|\$\w*\$.*|[^\s(),'"]+@[^\s(),'"]+|` +
	`'(?:[^'\\]|'')*(?:'|\\.*|$)|"(?:[^"\\]|"")*(?:"|\\.*|$)|\d[\w.]*|([\pL_][\pL\w]*)`)

// Masked returns what an outside job says of a transformation, with a question mark for whatever may be a literal. The
// dialect is not known, so it also masks names in double quotes, and all that follows a backslash in a text.
func Masked(description string) string {
	masked := foreignTokens.ReplaceAllStringFunc(Shorten(description), func(token string) string {
		if foreignTokens.FindStringSubmatch(token)[1] == "" {
			return "?"
		}
		return token
	})
	return strings.TrimSpace(masked)
}
