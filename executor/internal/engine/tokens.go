package engine

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// bytesPerToken is about what a token takes in memory.
const bytesPerToken = 64

type token struct {
	offset     int // in bytes
	kind, text string
}

func (p *Planner) tokenize(ctx context.Context, sql string) ([]token, error) {
	return p.tokens.get(sql, func() (tokens []token, bytes int, err error) {
		var next token
		query := "FROM sql_tokenize(" + sqltext.String(sql) + ")"
		collect := func() { tokens = append(tokens, next) }
		err = p.duck.eachRow(ctx, query, []any{&next.offset, &next.kind, &next.text}, collect)
		return tokens, len(tokens) * bytesPerToken, planningError(ctx, err)
	})
}

// withoutTerminators removes the semicolons around a single statement.
func withoutTerminators(sql string, tokens []token) string {
	for _, t := range slices.Backward(tokens) {
		if t.text == ";" && strings.HasPrefix(sql[min(t.offset, len(sql)):], ";") {
			sql = sql[:t.offset] + sql[t.offset+1:]
		}
	}
	return strings.TrimSpace(sql)
}

// keptToken matches tokens that are certainly not literals: a word, a quoted name or an operator.
var keptToken = regexp.MustCompile(`^(?:[\pL_][\pL\pM\pN_]*|"(?:[^"]|"")*"|[-+*/%<>=!~^&|@#:.,()\[\]{}]+)$`)

// mask puts a question mark for each literal, and leaves out comments.
func mask(tokens []token) string {
	var masked strings.Builder
	end, afterLiteral := 0, false
	for _, t := range tokens {
		if t.kind == "COMMENT" || t.text == ";" {
			continue
		}
		adjacent := t.offset == end
		if !adjacent && masked.Len() > 0 {
			masked.WriteByte(' ')
		}
		end = t.offset + len(t.text)
		switch {
		case adjacent && afterLiteral && t.kind != "OPERATOR": // the rest of 0xCAFE, which DuckDB takes for an alias
		case t.mayBeLiteral():
			masked.WriteByte('?')
			afterLiteral = true
		default:
			masked.WriteString(t.text)
			afterLiteral = false
		}
	}
	return masked.String()
}

func (t token) mayBeLiteral() bool {
	if t.text == "." { // the tokenizer calls it a number
		return false
	}
	return strings.HasSuffix(t.kind, "LITERAL") || !keptToken.MatchString(t.text) ||
		strings.EqualFold(t.text, "true") ||
		strings.EqualFold(t.text, "false")
}
