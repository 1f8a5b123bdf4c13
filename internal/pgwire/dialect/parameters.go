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

// parameterAt returns the token at an index or, for the parentheses of ANY($1) or date_trunc($1, t), the first within
// them. If that token is a parameter, the second result has the types that its place suggests.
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
		p.Stated = typeAt(list, i+2)
	case list.At(i-1).Is("limit", "offset"):
		p.Stated = values.Of("BIGINT")
	case followsNumberColumn(i - 1):
		p.GuessedInCatalog = values.Of("BIGINT")
	}
	return list[i], p
}

// typeAt returns the type whose name starts at an index, or the zero Type.
func typeAt(list lex.Tokens, start int) values.Type {
	name := list.At(start).Name()
	end := start + 1
	switch next := list.At(end); {
	case next.Is("varying", "precision"):
		name += " " + next.Name()
		end++
	case next.Is("with", "without"):
		name += " " + next.Name() + " time zone"
		end += 3
	}
	if list.At(end).IsParentheses() {
		end++
	}
	t := values.ByName(name)
	t.IsArray = t.Known() && (isBrackets(list.At(end)) || list.At(end).Is("array"))
	return t
}

func isBrackets(t lex.Token) bool { return t.Kind == lex.Group && t.Text == "[" }
