package engine

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

type token struct {
	offset     int // in bytes
	kind, text string
}

func (p *Planner) tokenize(ctx context.Context, sql string) ([]token, error) {
	var tokens []token
	var next token
	query := "FROM sql_tokenize(" + sqltext.String(sql) + ")"
	if err := p.duck.eachRow(ctx, query, []any{&next.offset, &next.kind, &next.text}, func() { tokens = append(tokens, next) }); err != nil {
		return nil, planningError(ctx, err)
	}
	return tokens, nil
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

// keptToken is what is surely no literal: a word, a quoted name or an operator.
var keptToken = regexp.MustCompile(`^(?:[\pL_][\pL\pM\pN_]*|"(?:[^"]|"")*"|[-+*/%<>=!~^&|@#:.,()\[\]{}]+)$`)

// mask puts a question mark for each literal, and leaves out comments.
func mask(tokens []token) string {
	var masked strings.Builder
	end := 0
	for _, t := range tokens {
		if t.kind == "COMMENT" || t.text == ";" {
			continue
		}
		if t.offset != end && masked.Len() > 0 {
			masked.WriteByte(' ')
		}
		end = t.offset + len(t.text)
		if strings.HasSuffix(t.kind, "LITERAL") || !keptToken.MatchString(t.text) || strings.EqualFold(t.text, "true") || strings.EqualFold(t.text, "false") {
			masked.WriteByte('?')
		} else {
			masked.WriteString(t.text)
		}
	}
	return masked.String()
}
