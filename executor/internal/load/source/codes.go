package source

import (
	"database/sql"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/load/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/load/source/grid"
	"github.com/sluice-data/sluice/internal/fault"
)

// This file tells codes such as the clauses 4.1 and 4.10, which are one number, from prices such as 4.10 and 9.50.
// A program writes numbers either with a fixed number of decimals or with no zeros at the end. A column that has both
// kinds was typed by someone, and the zeros may count.

// fractions is a set of the ways in which a column's decimals are written. It is stored.
type fractions int

const (
	paddedFraction fractions = 1 // 4.10
	shortFraction  fractions = 2 // 4.1
	centsFraction  fractions = 4 // 4.05, which no numbering has
	signedFraction fractions = 8 // -4.1 or 4.1e5, which no code has
)

func (f fractions) mayBeCodes() bool {
	return f&(paddedFraction|shortFraction|signedFraction) == paddedFraction|shortFraction
}

func isPadded(text string) string {
	return fmt.Sprintf(`CASE WHEN suffix(%s, '0') THEN regexp_matches(%[1]s, '\.\d+0$') END`, text)
}

func isShort(text string) string { return text + " LIKE '%._'" }

// tellCodes looks at the columns that were taken for doubles. It keeps as text those whose values would lose a difference.
func (in *inspection) tellCodes(limit string) error {
	doubles := in.columnsWhere(func(c *column) bool {
		return c.dataType == "DOUBLE" && c.blankIsNull && !c.lenient && c.notation.thousands == "" &&
			c.notation.decimal != "," &&
			c.trait.Currency == ""
	})
	seen, err := in.findFractions(doubles, limit)
	if err != nil {
		return in.unreadable(err, limit)
	}
	mixed := slices.DeleteFunc(slices.Clone(doubles), func(i int) bool { return !seen[i].mayBeCodes() })
	if len(mixed) > 0 && limit != "" {
		return errUnsettled
	}
	clashing, err := in.findClashes(mixed)
	if err != nil {
		return in.unreadable(err, limit)
	}
	for _, i := range doubles {
		c := &in.columns[i]
		if limit != "" {
			c.watchFractions(seen[i])
		}
		if err := in.settleCodes(c, seen[i], clashing[i]); err != nil {
			return err
		}
	}
	return nil
}

// watchFractions has the reading fail at a value that would make a mixture of what the sample has shown.
func (c *column) watchFractions(seen fractions) {
	switch {
	case seen&signedFraction != 0:
	case seen&paddedFraction == 0:
		c.surprise = isPadded
	default:
		c.surprise = isShort
	}
}

func (in *inspection) settleCodes(c *column, seen fractions, clashes bool) error {
	earlier := in.Traits[c.key()].Fractions
	all := earlier | seen
	c.trait.Fractions = all
	asText := c.cells&grid.PaddedText != 0 && in.Decimal == ""
	doubtful := asText || clashes ||
		all.mayBeCodes() && all&centsFraction == 0 && seen&(paddedFraction|shortFraction) != 0
	declare := "declare its " + dialect.Fix("type")
	switch {
	case !doubtful:
	case !c.fixed && asText:
		c.keepAsText("stays text, since the sheet has cells like 1.10 as text; if they are numbers, " + declare)
	case !c.fixed && clashes && all&centsFraction == 0:
		c.keepAsText(
			"stays text, since it has values like 1.10 beside 1.1 or 1.9, as codes do; if they are numbers, " + declare,
		)
	case c.fixed && slices.Contains(in.MergeKey, c.key()):
		return fault.Invalidf(
			"the key %q is a double in its table, where values like 1.1 and 1.10 are one; %s as double if that is "+
				"right, or as string and load the table anew",
			c.name,
			declare,
		)
	default:
		c.remark = "is read as numbers, so that values like 1.1 and 1.10 are one; if they are codes, " + declare + " as string"
	}
	return nil
}

func (c *column) keepAsText(remark string) {
	c.dataType, c.notation, c.guess, c.surprise = textType, notation{}, 0, nil
	c.remark, c.trait.Fractions = remark, 0
}

func (in *inspection) findFractions(chosen []int, limit string) (map[int]fractions, error) {
	found := map[int]fractions{}
	if len(chosen) == 0 {
		return found, nil
	}
	kinds := fmt.Sprintf("if(%s, %d, 0) | if(%s, %d, 0) | if(%s, %d, 0) | if(%s, %d, 0)",
		isPadded("x"), paddedFraction, isShort("x"), shortFraction,
		`regexp_matches(x, '\.0[1-9]')`, centsFraction, `regexp_matches(x, '[^\d.]')`, signedFraction)
	query := fmt.Sprintf(
		"SELECT i, bit_or(%s) FROM (SELECT i, trim(x) AS x FROM (%s)) GROUP BY i",
		kinds,
		in.texts(chosen, limit),
	)
	err := in.each(query, func(rows *sql.Rows) error {
		var i int
		var seen fractions
		err := rows.Scan(&i, &seen)
		found[chosen[i]] = seen
		return err
	})
	return found, err
}

// findClashes finds the columns that have two spellings of one number, or a numbering that goes from .9 to .10.
// It looks only at values as short as codes are, which also bounds its memory.
func (in *inspection) findClashes(chosen []int) (map[int]bool, error) {
	found := map[int]bool{}
	if len(chosen) == 0 {
		return found, nil
	}
	query := fmt.Sprintf(`SELECT DISTINCT i FROM (
			SELECT DISTINCT i, split_part(trim(x), '.', 1) AS whole, split_part(trim(x), '.', 2) AS part FROM (%s) WHERE %s
		) GROUP BY i, whole HAVING count(*) > count(DISTINCT rtrim(part, '0')) OR bool_or(part = '9') AND bool_or(part = '10')`,
		in.texts(chosen, ""), matches("x", ` *\d{1,4}\.\d{1,3} *`))
	err := in.each(query, func(rows *sql.Rows) error {
		var i int
		err := rows.Scan(&i)
		found[chosen[i]] = true
		return err
	})
	return found, err
}
