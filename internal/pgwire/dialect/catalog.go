package dialect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/pgcatalog"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// objectTypes are the types that stand for an object by its name or its OID. A macro does the work of a cast to each.
var objectTypes = []string{"regclass", "regtype", "regnamespace", "regproc", "regprocedure", "regrole"}

var (
	duckTypes = map[string]string{
		"name": "VARCHAR", "jsonb": "JSON", "xid": "BIGINT", "int2vector": "SMALLINT[]", "oidvector": "BIGINT[]",
		"sql_identifier": "VARCHAR", "character_data": "VARCHAR", "yes_or_no": "VARCHAR", "cardinal_number": "INTEGER",
	}
	duckFunctions = map[string]string{
		"json_build_object": "json_object", "jsonb_build_object": "json_object", "json_build_array": "json_array",
		"json_agg": "json_group_array", "btrim": "trim", "cardinality": "len",
		"format": pgcatalog.Function("pg_format"),
	}
	likeOperators = map[string]string{"~~": "LIKE", "!~~": "NOT LIKE", "~~*": "ILIKE", "!~~*": "NOT ILIKE"}
	// beforeOperand are the keywords that can come before parentheses without being a function's name.
	beforeOperand = []string{
		"select", "distinct", "where", "and", "or", "not", "on", "when", "then", "else", "case", "by", "having", "like",
	}
	integerPattern = regexp.MustCompile(`^-?\d+$`)
)

// translateCatalogSyntax rewrites what drivers write and DuckDB lacks. It leaves the lists within brackets to its
// caller, except where a bracket belongs to the construct.
func translateCatalogSyntax(list lex.Tokens) lex.Tokens {
	list = compareFunctionsByName(list)
	list = nameFunctionColumns(list)
	var out lex.Tokens
	for i := 0; i < len(list); i++ {
		token, next := list[i], list.At(i+1)
		if token.Kind == lex.Word {
			token.Text = token.Name() // a column is then named as PostgreSQL names it
		}
		switch {
		case token.Is("operator") && next.IsParentheses():
			out = append(out, plainOperator(next.Inner)...)
			i++
		case token.Is("collate") && next.IsName():
			i++
		case token.Is("::") && next.Is(objectTypes...):
			start := operandStart(out)
			out = append(out[:start], callMacro(next.Name(), slices.Clone(out[start:]))...)
			i++
		case token.Is("cast") && next.IsParentheses():
			out = append(out, translateCast(next.Inner)...)
			i++
		case token.IsName() && list.At(i-1).Is("::"):
			out = append(out, duckType(token))
		case token.IsName() && next.IsParentheses() && !list.At(i-1).Is(".", "as"):
			out = append(out, duckFunction(token))
		case isArrayLiteral(list, i):
			out = append(out, asList(token))
		case token.IsParentheses() && list.At(i-1).Is("any", "all", "some") && len(token.Inner) == 1:
			out = append(out, lex.Parenthesize(asList(token.Inner[0])))
		default:
			out = append(out, token)
		}
	}
	return escapeLikes(out)
}

// plainOperator translates what is within OPERATOR(pg_catalog.~).
func plainOperator(inner lex.Tokens) (operator lex.Tokens) {
	symbol := inner.At(len(inner) - 1)
	for word := range strings.FieldsSeq(likeOperators[symbol.Text]) {
		operator = append(operator, lex.NewWord(word))
	}
	if operator != nil {
		return operator
	}
	symbol.Gap = ' '
	return lex.Tokens{symbol}
}

func callMacro(name string, arguments lex.Tokens) lex.Tokens {
	return lex.Tokens{lex.NewWord(pgcatalog.Function(name)), lex.Parenthesize(arguments...)}
}

// translateCast translates what is within CAST(x AS type).
func translateCast(inner lex.Tokens) lex.Tokens {
	inner = withoutQualifiers(inner)
	last := len(inner) - 1
	if inner.At(last - 1).Is("as") {
		if inner[last].Is(objectTypes...) {
			return callMacro(inner[last].Name(), inner[:last-1])
		}
		inner[last] = duckType(inner[last])
	}
	return lex.Tokens{lex.NewWord("CAST"), lex.Parenthesize(inner...)}
}

func duckType(name lex.Token) lex.Token {
	if duckName, differs := duckTypes[name.Name()]; differs {
		return lex.NewWord(duckName)
	}
	return name
}

func duckFunction(name lex.Token) lex.Token {
	if pgcatalog.HasFunction(name.Name()) {
		return lex.NewWord(pgcatalog.Function(name.Name()))
	}
	if duckName, differs := duckFunctions[name.Name()]; differs {
		return lex.NewWord(duckName)
	}
	return name
}

// operandStart returns the index at which the operand starts that the list ends with, such as a.b, f(x)[1] or x::text.
func operandStart(list lex.Tokens) int {
	i := len(list) - 1
	for i > 0 {
		before := list[i-1]
		isCall := list[i].IsParentheses() && before.IsName() && !before.Is(beforeOperand...)
		switch {
		case isCall || isBrackets(list[i]):
			i--
		case before.Is(".", "::"):
			i -= 2
		default:
			return i
		}
	}
	return 0
}

// isArrayLiteral reports whether a string is cast to an array, or looks like one and is compared.
func isArrayLiteral(list lex.Tokens, i int) bool {
	isCast := list.At(i+1).Is("::") && isBrackets(list.At(i+3))
	return list[i].Kind == lex.String && (isCast || list.At(i-1).Is("=", "<>", "!="))
}

// asList turns a string such as '{a,b}' into a list. It returns any other token as it is.
func asList(token lex.Token) lex.Token {
	elements, isArray := values.SplitArray([]byte(token.Text))
	if token.Kind != lex.String || !isArray {
		return token
	}
	allIntegers := !slices.ContainsFunc(elements, func(e []byte) bool { return e != nil && !integerPattern.Match(e) })
	list := lex.Token{Kind: lex.Group, Gap: ' ', Text: "["}
	for _, element := range elements {
		item := lex.NewString(string(element))
		if element == nil {
			item = lex.NewWord("NULL")
		} else if allIntegers {
			item.Kind = lex.Number
		}
		list.Inner = append(list.Inner, item, lex.NewSymbol(","))
	}
	return list
}

// escapeLikes makes the backslash the escape of each LIKE with a constant pattern, as it is in PostgreSQL.
func escapeLikes(list lex.Tokens) lex.Tokens {
	var out lex.Tokens
	patternEnd := -1
	for i, token := range list {
		out = append(out, token)
		if token.Is("like", "ilike") {
			patternEnd = constantEnd(list, i+1)
		}
		if i+1 == patternEnd && !list.At(patternEnd).Is("escape", "||") {
			out = append(out, lex.NewWord("ESCAPE"), lex.NewString(`\`))
		}
	}
	return out
}

// constantEnd returns the index after the string that starts at an index, with any casts. It is -1 if none does.
func constantEnd(list lex.Tokens, start int) int {
	end := start + 1
	if list.At(start).Is("cast") {
		end++
	}
	for list.At(end).Is("::") {
		end += 2
	}
	if end > len(list) || constant(list[start:end]).Kind != lex.String {
		return -1
	}
	return end
}
