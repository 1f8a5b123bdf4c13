package source

import (
	"database/sql"
	"fmt"
	"regexp"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// An amount with a currency sign stays text, since the sign is part of its value. A column that is declared
// a number is read without the sign, as long as that is the same in every row.

const (
	currencyPattern = `[A-Z]{0,3}\p{Sc}|EUR|USD|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|BRL|MXN|ZAR|` +
		`SEK|NOK|DKK|PLN|CZK|HUF|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?`
	gapPattern    = `[ ` + spaces + `]*`
	figurePattern = gapPattern + `[-+−(]?\d[\d.,'’ ` + spaces + `]*[-)]?` + gapPattern
	amountPattern = ` *(?:[-+−(]?(?:` + currencyPattern + `)` + figurePattern + `|` +
		figurePattern + `(?:` + currencyPattern + `)\)? *)`
	percentPattern = figurePattern + `% *`
)

// withoutCurrency is SQL for a text without the sign before or after its number.
func withoutCurrency(text, sign string) string {
	if sign == "" {
		return text
	}
	quoted := gapPattern + regexp.QuoteMeta(sign) + gapPattern
	return fmt.Sprintf(
		`regexp_replace(%s, %s, '\1\2')`,
		text,
		sqltext.String(`^ *([-+−(]?)`+quoted+`|`+quoted+`(\)?) *$`),
	)
}

// findCurrencies finds the most frequent currency sign of each column that is declared a number but holds amounts. A
// value with any other sign then fails the load.
func (in *inspection) findCurrencies(limit string) error {
	chosen := in.columnsWhere(func(c *column) bool {
		return c.lenient && c.takes(integerForm) && c.seen&amountForm != 0 && c.trait.Currency == ""
	})
	if len(chosen) == 0 {
		return nil
	}
	query := fmt.Sprintf("SELECT i, mode(regexp_extract(x, %s)) FROM (%s) WHERE %s GROUP BY i",
		sqltext.String(currencyPattern), in.texts(chosen, limit), matches("x", amountPattern))
	err := in.each(query, func(rows *sql.Rows) error {
		var i int
		var sign string
		err := rows.Scan(&i, &sign)
		in.columns[chosen[i]].trait.Currency = sign
		return err
	})
	if err != nil {
		return in.unreadable(err, limit)
	}
	return in.findForms(chosen, limit)
}
