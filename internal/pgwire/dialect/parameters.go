package dialect

import (
	"math"
	"regexp"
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

// Parameter is what a query's text tells of one of its parameters.
type Parameter struct {
	IsUsed bool
	// Type is a guess from what stands around the parameter, for when the engine cannot tell. It may be unknown.
	Type values.Type
	// CatalogType is a guess that holds only if the query reads the catalog.
	CatalogType values.Type
}

// Parameters returns a query's parameters, up to the one with the highest number.
func Parameters(sql string) (parameters []Parameter, err error) {
	tokens, err := lex.Scan(sql)
	tokens.Visit(func(list lex.Tokens, i int) {
		token, guess := list[i], guessType(list, i)
		if token.IsParentheses() && len(token.Inner) == 1 && list.At(i-1).Is("any", "all", "some") {
			token, guess = token.Inner[0], values.Of("VARCHAR[]")
		}
		if token.Kind != lex.Parameter {
			return
		}
		n, _ := strconv.Atoi(token.Text)
		if n < 1 || n > math.MaxUint16 {
			err = sqlstate.UnknownParameter.Errorf("parameters are numbered from $1 to $%d", math.MaxUint16)
			return
		}
		parameters = append(parameters, make([]Parameter, max(0, n-len(parameters)))...)
		p := &parameters[n-1]
		p.IsUsed = true
		if !p.Type.Known() {
			p.Type = guess
		}
		if !p.CatalogType.Known() && list.At(i-1).Kind == lex.Symbol && numberColumn.MatchString(list.At(i-2).Name()) {
			p.CatalogType = values.Of("BIGINT")
			p.CatalogType.IsArray = guess.IsArray
		}
	})
	return parameters, err
}

// numberColumn matches the columns of the catalog that clients compare with numbers.
var numberColumn = regexp.MustCompile(`(oid|relid|typid|namespace|attnum|objsubid|position)$`)

func guessType(list lex.Tokens, i int) values.Type {
	switch {
	case list[i].Kind != lex.Parameter:
		return values.Type{}
	case list.At(i+1).Is("::", "as"):
		guess := values.ByName(list.At(i + 2).Name())
		guess.IsArray = guess.Known() && list.At(i+3).Text == "["
		return guess
	case list.At(i-1).Is("limit", "offset"):
		return values.Of("BIGINT")
	}
	return values.Type{}
}

// Fill puts SQL in the place of each parameter: the first for $1, and so on.
func Fill(sql string, fillings []string) (string, error) {
	tokens, err := lex.Scan(sql)
	if err != nil {
		return "", err
	}
	length := len(sql)
	tokens.Visit(func(list lex.Tokens, i int) {
		if list[i].Kind != lex.Parameter {
			return
		}
		n, _ := strconv.Atoi(list[i].Text)
		if n < 1 || n > len(fillings) {
			err = sqlstate.UnknownParameter.Errorf("there is no parameter $%s; send a value for it", list[i].Text)
			return
		}
		list[i] = lex.NewWord(fillings[n-1])
		length += len(fillings[n-1])
	})
	if err != nil {
		return "", err
	}
	if length > MaxSQLBytes {
		return "", ErrTooLong
	}
	return tokens.SQL(), nil
}
