package dialect

import "github.com/sluice-data/sluice/internal/pgwire/lex"

// nameColumns gives the columns of a SELECT the names that PostgreSQL gives them, where translating would change them.
func (t *translator) nameColumns(list lex.Tokens) lex.Tokens {
	var out lex.Tokens
	start := -1
	for i := 0; i <= len(list); i++ {
		endsList := i == len(list) || isKeyword(list, i, "from") || isKeyword(list, i, clauses...)
		if start >= 0 && (endsList || list[i].Is(",")) {
			if name := t.columnName(list[start:i]); name != "" {
				out = append(out, lex.NewWord("AS"), lex.NewName(name))
			}
			start = i + 1
		}
		if endsList {
			start = -1
		}
		if isKeyword(list, i, "select") || start == i && list.At(i).Is("distinct", "all") {
			start = i + 1
		}
		if i < len(list) {
			out = append(out, list[i])
		}
	}
	return out
}

// columnName returns the name of a function or a column that stands alone, but for any casts. Otherwise it returns "".
func (t *translator) columnName(item lex.Tokens) string {
	path, end := item.Path(0)
	isCall := item.At(end).IsParentheses()
	if isCall {
		end++
	}
	for item.At(end).Is("::") && item.At(end+1).IsName() {
		end += 2
	}
	if path == nil || end < len(item) || item[0].Is("cast", "not") {
		return ""
	}
	name := path[len(path)-1]
	if t.readsCatalog && (isCall || item.At(end-2).Is("::")) || isConnectionFunction(item, 0) {
		return name
	}
	return ""
}
