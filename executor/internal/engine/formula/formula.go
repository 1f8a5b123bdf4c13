// Package formula gives the expression that computes each column of a SELECT, in terms of the tables' columns and with
// its literals masked. It is for people to read: it works on the syntax tree, and no decision rests on it.
package formula

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// Schema returns the columns of a table, given the parts of its name as the SQL spells them, or nil if it has no such
// table.
type Schema func(path []string) []string

// Formula says how a column is computed. It is the zero value if that cannot be told.
type Formula struct {
	Text string
	// IsCopy is set if the column is only ever a copy of other columns.
	IsCopy bool
}

// Of returns a formula for each of the named columns of a query's result. It leaves the tree as it is, and needs no
// table to be declared in the planner. A column that several branches of a UNION fill is given as one_of(A, B).
func Of(
	ctx context.Context,
	planner *engine.Planner,
	query sqltree.Node,
	names []string,
	schema Schema,
) ([]Formula, error) {
	formulas := make([]Formula, len(names))
	query = query.Clone()
	if sqltree.InlineCTEs(query) != nil {
		return formulas, nil //nolint:nilerr // of a query that is too large, nothing can be told
	}
	result := resolver{schema: schema, qualifies: countTables(query) > 1}.query(query, nil)

	var positions []int
	var expressions []sqltree.Node
	for i := range names {
		if c, found := result.at(i, names); found {
			positions = append(positions, i)
			expressions = append(expressions, withoutNames(c.value))
		}
	}
	texts, err := planner.MaskedSQL(ctx, expressions)
	for i, text := range texts {
		formulas[positions[i]] = Formula{Text: tidy(text), IsCopy: isCopy(expressions[i])}
	}
	return formulas, err
}

func countTables(query sqltree.Node) (count int) {
	query.Walk(func(n sqltree.Node) bool {
		if n.Text("type") == "BASE_TABLE" {
			count++
		}
		return true
	})
	return count
}

// withoutNames returns a copy of an expression without aliases, and without the names in struct literals. The parser
// makes a name of the text in {'Ada': 1} and in AS 'Ada', and names are not masked.
func withoutNames(value sqltree.Node) sqltree.Node {
	value = value.Clone()
	value.Walk(func(n sqltree.Node) bool {
		if n["class"] != nil {
			n["alias"] = ""
		}
		if n.Function() == "struct_pack" {
			for _, argument := range n.Nodes("arguments") {
				argument["name"] = ""
			}
		}
		return true
	})
	return value
}

func isCopy(value sqltree.Node) bool {
	if value.Function() == oneOf {
		return !slices.ContainsFunc(value.Arguments(), func(branch sqltree.Node) bool { return !isCopy(branch) })
	}
	return value.Is("COLUMN_REF")
}

var (
	quotedFunction = regexp.MustCompile(`"([a-z_]+)"\(`)
	usualSpellings = strings.NewReplacer(
		"count_star()",
		"count(*)",
		" !~~* ",
		" NOT ILIKE ",
		" !~~ ",
		" NOT LIKE ",
		" ~~* ",
		" ILIKE ",
		" ~~ ",
		" LIKE ",
	)
)

// tidy undoes some of the habits of DuckDB's printer.
func tidy(text string) string {
	text = usualSpellings.Replace(quotedFunction.ReplaceAllString(text, "$1("))
	for isParenthesized(text) {
		text = text[1 : len(text)-1]
	}
	return text
}

func isParenthesized(text string) bool {
	depth, inName := 0, false
	for i, r := range text {
		switch {
		case r == '"':
			inName = !inName
		case inName:
		case r == '(':
			depth++
		case r == ')':
			depth--
		}
		if depth == 0 {
			return i > 0 && i == len(text)-1
		}
	}
	return false
}
