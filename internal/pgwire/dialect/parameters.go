package dialect

import (
	"cmp"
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

// Parameter is what a query's text tells of one of its parameters. Any of the types may be unknown.
type Parameter struct {
	IsUsed bool
	// Stated is the type that the text leaves no doubt of, as in $1::date or LIMIT $1.
	Stated values.Type
	// Guessed is the type if the engine cannot tell, and GuessedInCatalog the one if the query reads the catalog.
	Guessed, GuessedInCatalog values.Type
}

// Parameters returns a query's parameters. The client has declared the first few, which need not be used.
func Parameters(sql string, declared int) ([]Parameter, error) {
	tokens, err := lex.Scan(sql)
	if err != nil {
		return nil, err
	}
	byNumber := map[int]Parameter{}
	tokens.Visit(func(list lex.Tokens, i int) {
		token, found := parameterAt(list, i)
		if token.Kind != lex.Parameter {
			return
		}
		n, _ := strconv.Atoi(token.Text)
		earlier := byNumber[n]
		byNumber[n] = Parameter{
			IsUsed:           true,
			Stated:           cmp.Or(earlier.Stated, found.Stated),
			Guessed:          cmp.Or(earlier.Guessed, found.Guessed),
			GuessedInCatalog: cmp.Or(earlier.GuessedInCatalog, found.GuessedInCatalog),
		}
	})
	var parameters []Parameter
	for n := 1; n <= declared || byNumber[n].IsUsed && n <= math.MaxUint16; n++ {
		parameters = append(parameters, byNumber[n])
		delete(byNumber, n)
	}
	if len(byNumber) > 0 {
		return nil, sqlstate.UnknownParameter.Errorf(
			"the parameters skip a number; number them from $1, up to at most $%d", math.MaxUint16)
	}
	return parameters, nil
}

// functionsOfUnit take a unit of time, such as 'month', as their first argument.
var functionsOfUnit = []string{"date_diff", "date_part", "date_sub", "date_trunc", "datediff", "datepart", "datetrunc"}

// numberColumn matches the columns of the catalog that clients compare with numbers.
var numberColumn = regexp.MustCompile(`(oid|relid|typid|namespace|attnum|objsubid|position)$`)

// parameterAt returns a token, or the first within its parentheses, with what its place says if it is a parameter.
func parameterAt(list lex.Tokens, i int) (lex.Token, Parameter) {
	followsNumberColumn := func(operator int) bool {
		return list.At(operator).Kind == lex.Symbol && numberColumn.MatchString(list.At(operator-1).Name())
	}
	if token, ok := quantifiedParameter(list, i); ok {
		p := Parameter{Guessed: values.Of("VARCHAR[]")}
		if followsNumberColumn(i - 2) {
			p.GuessedInCatalog = values.Of("BIGINT[]")
		}
		return token, p
	}
	var p Parameter
	switch {
	case list[i].IsParentheses() && list.At(i-1).Is(functionsOfUnit...):
		return list[i].Inner.At(0), Parameter{Stated: values.Of("VARCHAR")}
	case list[i].Kind != lex.Parameter:
	case list.At(i+1).Is("::") || i == 0 && list.At(1).Is("as"):
		if !list.At(i + 3).Is("with") { // with time zone
			p.Stated = values.ByName(list.At(i + 2).Name())
			p.Stated.IsArray = p.Stated.Known() && list.At(i+3).Text == "["
		}
	case list.At(i-1).Is("limit", "offset"):
		p.Stated = values.Of("BIGINT")
	case followsNumberColumn(i - 1):
		p.GuessedInCatalog = values.Of("BIGINT")
	}
	return list[i], p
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
