package search

import (
	"regexp"
	"slices"
	"strings"
)

// maxNestedFields bounds the fields of one column that can be found.
const maxNestedFields = 2000

// typeTokens matches the parts of a type: literals, quoted names, words, brackets and commas.
var typeTokens = regexp.MustCompile("'(?:[^']|'')*'|\"(?:[^\"]|\"\")*\"|`[^`]*`|[\\pL\\pM\\pN_$]+|[(<>),]")

// nestedFields returns the paths of the fields within a column, such as address.city. It reads DuckDB's
// STRUCT(city VARCHAR), and struct<city:string> or ROW(city varchar) as other systems report them.
func nestedFields(column, columnType string) (paths []string) {
	// level is an open bracket, with the path of what it belongs to.
	type level struct {
		path      string
		hasFields bool
	}
	var levels []level
	path, previous := column, ""
	for _, token := range typeTokens.FindAllString(columnType, -1) {
		startsMember := len(levels) > 0 && strings.Contains("(<,", previous)
		switch {
		case token == "(" || token == "<":
			hasFields := slices.Contains([]string{"struct", "row", "union"}, strings.ToLower(previous))
			levels = append(levels, level{path, hasFields})
		case token == ")" || token == ">":
			levels = levels[:max(len(levels)-1, 0)]
		case startsMember:
			inner := levels[len(levels)-1]
			path = inner.path
			if inner.hasFields {
				path += "." + unquote(token)
				paths = append(paths, path)
			}
		}
		if len(paths) == maxNestedFields {
			break
		}
		previous = token
	}
	return paths
}

func unquote(name string) string {
	quote := name[:1]
	if quote != `"` && quote != "`" {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
}
