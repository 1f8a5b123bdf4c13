package dialect

import (
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/pgcatalog"
	"github.com/sluice-data/sluice/internal/pgwire/settings"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const version = "PostgreSQL " + settings.Version + " (Sluice, with DuckDB's SQL)"

// connectionRelations are those of pg_catalog that differ between connections.
var connectionRelations = []string{"pg_settings", "pg_cursors"}

// isConnectionFunction reports whether the token at an index is a function whose value only the connection knows.
func isConnectionFunction(list lex.Tokens, i int) bool {
	if list.At(i-1).Is(".", "as") {
		return false
	}
	if list.At(i).Is("current_catalog", "current_schema") {
		return true
	}
	return list.At(i+1).IsParentheses() &&
		list[i].Is("version", "current_database", "current_schemas", "current_setting", "pg_backend_pid")
}

// answerFunctions replaces each function that only the connection can answer, such as version(), by its value.
func (t *translator) answerFunctions(list lex.Tokens) lex.Tokens {
	var out lex.Tokens
	for i := 0; i < len(list) && t.err == nil; i++ {
		if !isConnectionFunction(list, i) {
			out = append(out, list[i])
			continue
		}
		name := list[i].Name()
		var arguments lex.Tokens
		if list.At(i + 1).IsParentheses() {
			i++
			arguments = list[i].Inner
		}
		out = append(out, t.scan(t.answer(name, arguments.Split(",")))...)
	}
	return out
}

func (t *translator) scan(sql string) lex.Tokens {
	t.countAdded(len(sql))
	tokens, err := lex.Scan(" " + sql)
	if err != nil {
		t.fail(err)
	}
	return tokens
}

func asText(sql string) string { return "CAST(" + sql + " AS VARCHAR)" }

func (t *translator) answer(function string, arguments []lex.Tokens) string {
	var schemas []string
	for _, schema := range t.Settings.SearchPath() {
		schemas = append(schemas, sqltext.String(schema))
	}
	switch function {
	case "version":
		return asText(sqltext.String(version))
	case "pg_backend_pid":
		return fmt.Sprintf("CAST(%d AS INTEGER)", t.ProcessID)
	case "current_schema":
		return asText(append(schemas, "NULL")[0])
	case "current_schemas":
		if arguments[0].At(0).Is("true") {
			schemas = append([]string{"'pg_catalog'"}, schemas...)
		}
		return "CAST([" + strings.Join(schemas, ", ") + "] AS VARCHAR[])"
	case "current_setting":
		return asText(t.currentSetting(arguments))
	default:
		return asText(sqltext.String(pgcatalog.Database))
	}
}

func (t *translator) currentSetting(arguments []lex.Tokens) string {
	name := constant(arguments[0])
	switch {
	case name.Kind == lex.Parameter || name.Is("null"): // the statement is only being described
		return lex.Tokens{name}.SQL()
	case name.Kind != lex.String:
		t.fail(sqlstate.NotSupported.Errorf("current_setting needs its name as a string; or read pg_settings"))
		return "NULL"
	}
	setting, err := t.Settings.Get(name.Text)
	if err == nil {
		return sqltext.String(setting.Value)
	}
	if mayBeMissing := len(arguments) > 1 && !arguments[1].At(0).Is("false"); !mayBeMissing {
		t.fail(err)
	}
	return "NULL"
}

// constant returns the one token that an expression has within any casts and parentheses, or none.
func constant(expression lex.Tokens) lex.Token {
	for len(expression) > 2 && expression[len(expression)-2].Is("::") {
		expression = expression[:len(expression)-2]
	}
	first := expression.At(0)
	switch {
	case len(expression) == 2 && first.Is("cast"):
		return constant(expression[1].Inner.Split("as")[0])
	case len(expression) != 1:
		return lex.Token{}
	case first.IsParentheses():
		return constant(first.Inner)
	}
	return first
}

// connectionRelation returns a subquery for one of connectionRelations, or nil.
func (t *translator) connectionRelation(name string) lex.Tokens {
	var rows []string
	switch name {
	case "pg_settings":
		for _, setting := range t.Settings.All() {
			rows = append(rows, "("+sqltext.String(setting.Name)+", "+sqltext.String(setting.Value)+")")
		}
		return t.scan("(FROM (VALUES " + strings.Join(rows, ", ") + ") AS settings(name, setting))")
	case "pg_cursors":
		for _, cursor := range t.Cursors {
			rows = append(rows, sqltext.String(cursor))
		}
		return t.scan("(SELECT unnest(CAST([" + strings.Join(rows, ", ") + "] AS VARCHAR[])) AS name)")
	}
	return nil
}
