package dialect

import (
	"strconv"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// MaxSQLBytes bounds a statement, with its parameters filled in.
const MaxSQLBytes = 1 << 20

// ErrTooLong is the error for a statement over MaxSQLBytes.
var ErrTooLong = sqlstate.OverLimit.Errorf(
	"the SQL, with its parameters, is longer than %d MiB; split it, or load its values as a table", MaxSQLBytes>>20)

// Filling is what takes the place of a parameter.
type Filling struct {
	SQL    string
	Type   values.Type
	IsNull bool
}

// Fill puts SQL in the place of each parameter: the first for $1, and so on.
func Fill(sql string, fillings []Filling) (string, error) {
	tokens, err := lex.Scan(sql)
	if err != nil {
		return "", err
	}
	f := filler{fillings: fillings, length: len(sql)}
	tokens = f.fill(tokens)
	if f.err != nil {
		return "", f.err
	}
	if f.length > MaxSQLBytes {
		return "", ErrTooLong
	}
	return tokens.SQL(), nil
}

type filler struct {
	fillings []Filling
	length   int
	err      error
}

func (f *filler) fill(list lex.Tokens) lex.Tokens {
	out := make(lex.Tokens, 0, len(list))
	for i := 0; i < len(list); i++ {
		token := list[i]
		if parameter, length := castToNumeric(list, i); length > 0 && f.fillingOf(parameter).Type.IsNumeric() {
			// The value has its exact type already, and DuckDB's numeric would round it to three places.
			token = parameter
			i += length - 1
		}
		if parameter, ok := quantifiedParameter(list, i); ok && f.fillingOf(parameter).IsNull {
			// DuckDB takes a NULL for an empty list. A comparison with it is unknown, as with a list of one NULL.
			token.Inner = lex.Tokens{lex.NewWord("[NULL]")}
		}
		token.Inner = f.fill(token.Inner)
		if token.Kind == lex.Parameter {
			token = lex.NewWord(f.fillingOf(token).SQL)
			f.length += len(token.Text)
		}
		out = append(out, token)
	}
	return out
}

func (f *filler) fillingOf(parameter lex.Token) Filling {
	n, _ := strconv.Atoi(parameter.Text)
	if n < 1 || n > len(f.fillings) {
		f.err = sqlstate.UnknownParameter.Errorf("there is no parameter $%s; send a value for it", parameter.Text)
		return Filling{}
	}
	return f.fillings[n-1]
}

// castToNumeric returns the parameter and the number of tokens, if $1::numeric or CAST($1 AS numeric) starts at an
// index. The type may be an array, and has no precision.
func castToNumeric(list lex.Tokens, i int) (parameter lex.Token, length int) {
	if list[i].Is("cast") {
		inner := list.At(i + 1).Inner
		isNumeric := len(inner) > 2 && numericLength(inner, 2) == len(inner)-2
		if inner.At(0).Kind == lex.Parameter && inner.At(1).Is("as") && isNumeric {
			return inner[0], 2
		}
	}
	typeLength := numericLength(list, i+2)
	if list[i].Kind == lex.Parameter && list.At(i+1).Is("::") && typeLength > 0 {
		return list[i], 2 + typeLength
	}
	return lex.Token{}, 0
}

// numericLength returns the number of tokens of the numeric or numeric[] that starts at an index, or 0.
func numericLength(list lex.Tokens, start int) int {
	switch next := list.At(start + 1); {
	case !list.At(start).Is("numeric", "decimal") || next.IsParentheses():
		return 0
	case isBrackets(next):
		return 2
	}
	return 1
}
