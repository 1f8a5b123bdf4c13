package dialect

import "github.com/sluice-data/sluice/internal/pgwire/lex"

// functionColumns are the columns of pg_type that hold a function. In PostgreSQL, that is both a name and an OID. Here
// it is only a name.
var functionColumns = []string{"typinput", "typoutput", "typreceive", "typsend"}

// compareFunctionsByName rewrites the comparisons in which drivers use such a column as an OID.
//
//	p.oid = t.typreceive   becomes   p.proname = t.typreceive
//	typreceive != 0        becomes   typreceive != '-'
func compareFunctionsByName(list lex.Tokens) lex.Tokens {
	for i, token := range list {
		if !token.Is("=", "<>", "!=") {
			continue
		}
		_, end := list.Path(i + 1)
		left, right := i-1, max(end-1, i+1)
		switch {
		case list.At(left).Is(functionColumns...):
			asFunctionName(list, right)
		case list.At(right).Is(functionColumns...):
			asFunctionName(list, left)
		}
	}
	return list
}

func asFunctionName(list lex.Tokens, i int) {
	switch token := list.At(i); {
	case token.Is("oid"):
		list[i].Text = "proname"
	case token.Kind == lex.Number && token.Text == "0":
		list[i] = lex.NewString("-")
	}
}

// nameFunctionColumns gives the one column of a function in FROM the name of its alias, as PostgreSQL does.
//
//	generate_series(1, 3) AS i   becomes   (SELECT unnest(generate_series(1, 3)) AS i) AS i
//	string_to_array(a, b) AS s   becomes   (SELECT string_to_array(a, b) AS s) AS s
func nameFunctionColumns(list lex.Tokens) lex.Tokens {
	var out lex.Tokens
	inFrom := false
	for i := 0; i < len(list); i++ {
		inFrom = isKeyword(list, i, "from") || inFrom && !isKeyword(list, i, clauses...)
		isCall := list[i].Is("generate_series", "string_to_array") && list.At(i+1).IsParentheses()
		alias := bareAlias(list, i+2)
		if !inFrom || !isCall || !list.At(i-1).Is("from", "join", ",") || alias == "" {
			out = append(out, list[i])
			continue
		}
		value := list[i : i+2]
		if list[i].Is("generate_series") {
			value = lex.Tokens{lex.NewWord("unnest"), lex.Parenthesize(value...)}
		}
		query := append(lex.Tokens{lex.NewWord("SELECT")}, value...)
		query = append(query, lex.NewWord("AS"), lex.NewName(alias))
		out = append(out, lex.Parenthesize(query...))
		i++
	}
	return out
}

// bareAlias returns the alias that starts at an index, if there is one and it names no columns.
func bareAlias(list lex.Tokens, i int) string {
	if list.At(i).Is("as") {
		i++
	}
	alias := list.At(i)
	if alias.Is(clauses...) || alias.Is(joinWords...) || alias.Is("with") || list.At(i+1).IsParentheses() {
		return ""
	}
	return alias.Name()
}
