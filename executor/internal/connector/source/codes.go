package source

import (
	"database/sql"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
	"github.com/sluice-data/sluice/internal/fault"
)

// This file tells codes from numbers. The clauses 4.1 and 4.10 are different codes but the same number, whereas 4.10
// and 9.50 are prices. A program writes numbers either with a fixed number of decimals or without trailing zeros. A
// column that has both styles was typed by a person, and its zeros may matter.

// fractions is a set of the styles in which a column's decimals are written. Its values are stored in the catalog.
type fractions int

const (
	paddedFraction fractions = 1 // 4.10
	shortFraction  fractions = 2 // 4.1
	centsFraction  fractions = 4 // 4.05, which is not a clause number
	signedFraction fractions = 8 // -4.1 or 4.1e5, which is not a code
)

func (f fractions) mayBeCodes() bool {
	return f&(paddedFraction|shortFraction|signedFraction) == paddedFraction|shortFraction
}

func isPadded(text string) string {
	return fmt.Sprintf(`CASE WHEN suffix(%s, '0') THEN regexp_matches(%[1]s, '\.\d+0$') END`, text)
}

func isShort(text string) string { return text + " LIKE '%._'" }

// detectCodes checks the columns that were inferred as doubles, and keeps as text those in which different values would
// become the same number.
func (in *inspection) detectCodes(limit string) error {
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

// watchFractions makes the reading fail at a value whose style of decimals differs from the sample's, so that all rows
// are inspected.
func (c *column) watchFractions(seen fractions) {
	switch {
	case seen&signedFraction != 0:
	case seen&paddedFraction == 0:
		c.unexpected = paddedValue
	default:
		c.unexpected = shortValue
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
		c.remark = "is read as numbers, so that values like 1.1 and 1.10 are one; " +
			"if they are codes, " + declare + " as string"
	}
	return nil
}

func (c *column) keepAsText(remark string) {
	c.dataType = textType
	c.notation = notation{}
	c.guess = 0
	c.unexpected = noSurprise
	c.remark = remark
	c.trait.Fractions = 0
}

// findFractions returns the styles of decimals in each of the chosen columns.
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
			SELECT DISTINCT i, split_part(trim(x), '.', 1) AS whole, split_part(trim(x), '.', 2) AS part
			FROM (%s) WHERE %s
		) GROUP BY i, whole
		HAVING count(*) > count(DISTINCT rtrim(part, '0')) OR bool_or(part = '9') AND bool_or(part = '10')`,
		in.texts(chosen, ""), matches("x", ` *\d{1,4}\.\d{1,3} *`))
	err := in.each(query, func(rows *sql.Rows) error {
		var i int
		err := rows.Scan(&i)
		found[chosen[i]] = true
		return err
	})
	return found, err
}
