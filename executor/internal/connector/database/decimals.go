package database

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// A decimal without a precision, or with more digits than the lake's have, is loaded as text unless a type is declared.

const (
	maxDecimalDigits = 38
	// maxPaddedScale bounds the decimal places that are kept only because the server pads values with zeros.
	maxPaddedScale = 18
)

// noteWideDecimals names the decimals that are loaded as text for want of a declared type.
func (r *Reader) noteWideDecimals(names []string) {
	var undeclared []string
	for _, name := range names {
		if r.source.Types[strings.ToLower(name)] == "" {
			undeclared = append(undeclared, name)
		}
	}
	if len(undeclared) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("loaded as text, since the server allows more than %d digits there: %s; "+
			"to compute with such a column, declare it in the source with a type that fits, as in "+
			"`type: \"decimal(38,2)\"`, or keep the text with `type: string`",
			maxDecimalDigits, strings.Join(undeclared, ", ")))
	}
}

// FitDecimals has the server measure the decimals of a whole table that a load would take as text, within the limits
// of a sample. It returns a type for each column that has values, all of which fit. If time runs out, it returns none.
func (c *Conn) FitDecimals(ctx context.Context, r Relation) (types map[string]string, err error) {
	failure, err := c.readBriefly(ctx, "read "+r.FullName().String(), func(ctx context.Context) (err error) {
		types, err = c.measureDecimals(ctx, c.quoteRelation(r))
		return err
	})
	if failure != nil {
		return nil, err
	}
	return types, err
}

// digitCounts are formats of SQL for the fields of a digits, given a column. They read no value out of the server.
var digitCounts = []string{
	"max(CASE WHEN %[1]s IS NOT NULL THEN POSITION('.' IN CONCAT(abs(%[1]s), '.')) - 1 END)",
	"max(CHAR_LENGTH(CONCAT(%[1]s, '')) - POSITION('.' IN CONCAT(%[1]s, '.')))",
	"max(CHAR_LENGTH(TRIM(TRAILING '0' FROM CONCAT(%[1]s, ''))) - POSITION('.' IN CONCAT(%[1]s, '.')))",
	"max(CASE WHEN CONCAT(abs(%[1]s), '') IN ('NaN', 'Infinity') THEN 1 END)",
}

func (c *Conn) measureDecimals(ctx context.Context, table string) (map[string]string, error) {
	described, err := c.describe(ctx, "SELECT * FROM "+table, "")
	if err != nil || len(described.wideDecimals) == 0 {
		return nil, err
	}
	var selected []string
	for _, name := range described.wideDecimals {
		for _, count := range digitCounts {
			selected = append(selected, fmt.Sprintf(count, c.quote(name)))
		}
	}
	rows, err := collect(ctx, c, "SELECT "+strings.Join(selected, ", ")+" FROM "+table)
	if err != nil {
		return nil, err
	}
	types := map[string]string{}
	for i, name := range described.wideDecimals {
		if fitting := digitsIn(rows[0][i*len(digitCounts):]).fittingType(); fitting != "" {
			types[name] = fitting
		}
	}
	return types, nil
}

// digits has the most digits that a column's values have before the point, and after it with and without padding.
type digits struct {
	whole, paddedScale, scale int
	hasNonNumber              bool
}

func digitsIn(cells []string) digits {
	count := func(cell string) int {
		n, _ := strconv.Atoi(cell) // NULL counts as none
		return max(n, 0)
	}
	return digits{count(cells[0]), count(cells[1]), count(cells[2]), cells[3] != ""}
}

// fittingType returns the widest decimal with the column's places, or "" if it has no value or one that does not fit.
func (d digits) fittingType() string {
	scale := max(d.scale, min(d.paddedScale, maxPaddedScale))
	if d.whole == 0 || d.hasNonNumber || d.whole+scale > maxDecimalDigits {
		return ""
	}
	return fmt.Sprintf("decimal(%d,%d)", maxDecimalDigits, scale)
}
