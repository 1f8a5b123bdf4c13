package dialect

import (
	"strconv"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// Probe is a query from which DuckDB can tell the types of parameters that it leaves open in the original, and that
// PostgreSQL does not. It is never run.
//
//	id = ANY($1)   becomes   id = ($1)
//	price * $1     becomes   price * coalesce($1, price)
//	$1 IS NULL     becomes   NULL IS NULL, so that another use of $1 can give its type
type Probe struct {
	SQL string
	// IsArray holds, by a parameter's number, whether the probe gives the type of its elements.
	IsArray map[int]bool
	// hasOtherUse holds, by a parameter's digits, whether it is used other than before IS NULL.
	hasOtherUse map[string]bool
}

// NewProbe makes a query's probe, and reports whether that differs from the query.
func NewProbe(sql string) (Probe, bool) {
	tokens, err := lex.Scan(sql)
	p := Probe{IsArray: map[int]bool{}, hasOtherUse: map[string]bool{}}
	tokens.Visit(func(list lex.Tokens, i int) {
		if list[i].Kind == lex.Parameter && !isTestedForNull(list, i) {
			p.hasOtherUse[list[i].Text] = true
		}
	})
	p.SQL = p.rewrite(tokens).SQL()
	return p, err == nil && p.SQL != tokens.SQL()
}

func (p Probe) rewrite(list lex.Tokens) (out lex.Tokens) {
	for i, token := range list {
		if parameter, ok := quantifiedParameter(list, i+1); ok {
			n, _ := strconv.Atoi(parameter.Text)
			p.IsArray[n] = true
			continue
		}
		if isTestedForNull(list, i) && p.hasOtherUse[token.Text] {
			out = append(out, lex.NewWord("NULL"))
			continue
		}
		token.Inner = p.rewrite(token.Inner)
		if other := otherOperand(list, i); other != nil {
			arguments := append(lex.Tokens{token, lex.NewSymbol(",")}, other...)
			out = append(out, lex.NewWord("coalesce"))
			token = lex.Parenthesize(arguments...)
		}
		out = append(out, token)
	}
	return out
}

func isTestedForNull(list lex.Tokens, i int) bool {
	isNull := list.At(i+2).Is("null") || list.At(i+2).Is("not") && list.At(i+3).Is("null")
	return list[i].Kind == lex.Parameter && list.At(i+1).Is("is") && isNull
}

// quantifiedParameter returns the parameter if the token at an index is the parentheses of ANY($1) or ALL($1).
func quantifiedParameter(list lex.Tokens, i int) (lex.Token, bool) {
	inner := list.At(i).Inner
	return inner.At(0), list.At(i-1).Is("any", "all", "some") && len(inner) == 1 && inner[0].Kind == lex.Parameter
}

// otherOperand returns what a parameter is computed with, if that is a column, a number or a call without parameters.
func otherOperand(list lex.Tokens, i int) (operand lex.Tokens) {
	if list[i].Kind != lex.Parameter {
		return nil
	}
	before, after := list.At(i-1), list.At(i+1)
	switch {
	case i > 1 && (before.Is("*", "/", "%") || before.Is("+", "-") && !after.Is("*", "/", "%")):
		operand = list[operandStart(list[:i-1]) : i-1]
	case after.Is("*", "/", "%", "+", "-") && i+2 < len(list):
		_, end := list.Path(i + 2)
		if end == i+2 || list.At(end).IsParentheses() {
			end++
		}
		operand = list[i+2 : end]
	}
	hasParameter := false
	operand.Visit(func(list lex.Tokens, i int) { hasParameter = hasParameter || list[i].Kind == lex.Parameter })
	if hasParameter {
		return nil
	}
	return operand
}
