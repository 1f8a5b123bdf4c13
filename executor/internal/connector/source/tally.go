package source

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
)

// tally counts how many of a column's values each notation can read. Dates in ISO 8601 suit any notation, and are not
// counted.
type tally struct {
	values    int
	commas    int // values with a comma
	marked    int // values with any mark other than a plain space
	addresses int // values that look like an IP address
	read      map[notation]int
}

// candidates returns the notations that a column may be in, by the forms that were seen in it.
func (in *inspection) candidates(c column) (all []notation) {
	if !c.fixed && (c.seen&nullForm != 0 || c.seen&textForms != 0 && in.DateFormat == "") {
		return nil
	}
	if c.takes(dateForm) {
		if in.DateFormat != "" {
			all = append(all, notation{date: in.DateFormat})
		}
		formats := append(slices.Clip(dateFormats), in.Earlier.DateFormats[c.key()])
		if c.seen&localizedForm == 0 {
			formats = formats[len(dateFormats):]
		}
		for _, format := range formats {
			if format != "" && !slices.Contains(all, notation{date: format}) {
				all = append(all, notation{date: format})
			}
		}
	}
	plain := c.seen&localizedForm == 0 && (c.seen&dottedForm == 0 || c.seen&fractionForm != 0)
	if in.format == jsonFormat || !c.takes(integerForm) || plain && (in.Decimal != "," || c.seen&fractionForm == 0) {
		return all
	}
	for _, n := range numberNotations {
		switch {
		case in.Decimal != "" && n.decimal != in.Decimal:
		case in.Thousands != "" && cmp.Or(n.thousands, dialect.None) != in.Thousands:
		case in.Decimal == "" && n.thousands == "." && c.cells&grid.DottedNumber != 0:
		default:
			all = append(all, n)
		}
	}
	return all
}

// tallies tries the columns' candidates on their values.
func (in *inspection) tallies(chosen []int, limit string) (map[int]tally, error) {
	var notations []notation
	counts := []string{
		"count(*)", "count(*) FILTER (contains(x, ','))", `count(*) FILTER (regexp_matches(x, '[.,` + spaces + `]'))`,
		"count(*) FILTER (" + matches("x", `\d+(?:\.\d+){3}`) + ")",
	}
	for _, i := range chosen {
		for _, n := range in.columns[i].candidates {
			if !slices.Contains(notations, n) {
				notations, counts = append(notations, n), append(counts, "count(*) FILTER ("+n.reads("x")+")")
			}
		}
	}
	counted := "NOT " + blank("x")
	if !strings.HasPrefix(in.DateFormat, "%Y-%d") {
		counted += " AND NOT " + matches("x", datePattern+`(?:[T ]\d\d:.*)?`)
	}
	tallies := map[int]tally{}
	query := fmt.Sprintf(
		"SELECT i, %s FROM (%s) WHERE %s GROUP BY i",
		strings.Join(counts, ", "),
		in.texts(chosen, limit),
		counted,
	)
	err := in.each(query, func(rows *sql.Rows) error {
		var i int
		t := tally{read: map[notation]int{}}
		read := make([]int, len(notations))
		targets := []any{&i, &t.values, &t.commas, &t.marked, &t.addresses}
		for n := range read {
			targets = append(targets, &read[n])
		}
		err := rows.Scan(targets...)
		for n, count := range read {
			t.read[notations[n]] = count
		}
		tallies[chosen[i]] = t
		return err
	})
	return tallies, err
}

// fitting returns the candidates that read every value. For a column of fixed type, where other values are errors
// anyway, it returns those that read the most.
func (in *inspection) fitting(c column, t tally) []notation {
	notationDeclared := notation{date: in.DateFormat}
	if notationDeclared.date != "" && t.read[notationDeclared] > 0 && c.takes(dateForm) &&
		(t.read[notationDeclared] == t.values || c.fixed || c.seen&^temporalForms == localizedForm) {
		return []notation{notationDeclared}
	}
	needed := t.values
	if c.fixed {
		needed = 0
		for _, n := range c.candidates {
			needed = max(needed, t.read[n])
		}
	}
	return slices.DeleteFunc(slices.Clone(c.candidates), func(n notation) bool { return t.read[n] < max(needed, 1) })
}
