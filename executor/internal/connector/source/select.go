package source

import (
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// misfitPrefix starts the message that the reading's SQL raises for a value that does not fit its column.
const misfitPrefix = "the column "

func (in *inspection) selectColumns(p part) string { return in.selectWith(p, false) }

// selectWith returns the SELECT of the result's columns from a part. With numbered, its errors give the row's number,
// but the scan runs on one thread.
func (in *inspection) selectWith(p part, numbered bool) string {
	positions := p.positions()
	texts, inner, outer := []string{"*"}, []string{"*"}, []string{}
	var place string
	if p.function == feedFunction && p.unpack == "" {
		place = "' in line ', line"
	} else if numbered {
		texts = append(texts, "row_number() OVER () AS n")
		place = "' in row ', n"
	}
	for _, c := range in.columns {
		value := c.nullValue()
		if i, present := positions[c.key()]; present {
			from := p.inputs[i]
			v := conversion{from: from, to: c, raw: alias(i), cast: "v" + alias(i), fail: in.misfit(c, alias(i), place)}
			if text := in.text(c, from, v.raw); text != v.raw {
				v.raw = "t" + v.raw
				texts = append(texts, text+" AS "+v.raw)
			}
			if v.checked() {
				inner = append(inner, fmt.Sprintf("TRY_CAST(%s AS %s) AS %s", v.input(), c.dataType, v.cast))
			}
			value = v.sql()
			if c.contradicts != nil && from.dataType == textType {
				value = fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", c.contradicts(v.raw), v.fail, value)
			}
		}
		outer = append(outer, value+" AS "+sqltext.Name(c.name))
	}
	return fmt.Sprintf(
		"SELECT %s FROM (SELECT %s FROM (SELECT %s FROM %s))",
		strings.Join(outer, ", "),
		strings.Join(inner, ", "),
		strings.Join(texts, ", "),
		p.scan(),
	)
}

// text returns SQL for an input in DuckDB's notation, with NULL in place of the declared null markers.
func (in *inspection) text(c column, from input, raw string) string {
	if from.dataType != textType {
		return raw
	}
	text := c.notation.normalize(withoutCurrency(raw, c.trait.Currency))
	if len(in.Nulls) == 0 {
		return text
	}
	nulls := make([]string, len(in.Nulls))
	for i, null := range in.Nulls {
		nulls[i] = sqltext.String(strings.TrimSpace(null))
	}
	return fmt.Sprintf("CASE WHEN trim(%s) NOT IN (%s) THEN %s END", raw, strings.Join(nulls, ", "), text)
}

// misfit returns SQL that raises the error for a value that does not fit its column.
func (in *inspection) misfit(c column, raw, place string) string {
	message := []string{sqltext.String(fmt.Sprintf("%s%q has a value", misfitPrefix, c.name))}
	if !in.Protected {
		message = append(message, "' '", "to_json(left(CAST("+raw+" AS VARCHAR), 60))")
	}
	if place != "" {
		message = append(message, place)
	}
	example := spellings[c.dataType].example
	if c.notation.date != "" {
		example = " (in the format " + c.notation.date + ")"
	} else if c.notation.decimal == "," {
		example = " (with a decimal comma)"
	}
	if c.trait.Currency != "" {
		example += " (with the same currency sign as the others, or none)"
	}
	retype := "declare another type for the column, such as string"
	if c.fixed && !c.lenient {
		retype += ", and load all files again with `mode: overwrite`, since the table has this type from " +
			"its earlier rows"
	}
	message = append(message, sqltext.String(fmt.Sprintf(" that does not fit %s%s; correct it, list it in %s, or %s",
		c.dataType, example, dialect.Fix("nulls"), retype)))
	return "error(concat(" + strings.Join(message, ", ") + "))"
}

// conversion casts an input to its column's type, and fails where DuckDB's own cast would round or truncate.
type conversion struct {
	from input
	to   column
	// SQL for the input, for its TRY_CAST, and for raising the error.
	raw, cast, fail string
}

func (v conversion) checked() bool {
	return v.to.dataType != v.from.dataType && v.to.dataType != textType
}

func (v conversion) input() string {
	if v.from.emptyIsNull {
		return "nullif(" + v.raw + ", '')"
	}
	return v.raw
}

func (v conversion) sql() string {
	switch {
	case v.to.dataType == v.from.dataType:
		return v.input()
	case !v.checked():
		return "CAST(" + v.raw + " AS VARCHAR)"
	case v.from.dataType != textType:
		return fmt.Sprintf(
			"CASE WHEN TRY_CAST(%s AS %s) IS NOT DISTINCT FROM %s THEN %[1]s ELSE %[4]s END",
			v.cast,
			v.from.dataType,
			v.raw,
			v.fail,
		)
	}
	s := spellingOf(v.to.dataType)
	var shortcut string
	if s.usual != "" {
		shortcut = fmt.Sprintf("WHEN %s THEN %s ", bind(s.usual, v.raw, v.cast), v.cast)
	}
	return fmt.Sprintf("CASE %sWHEN %s THEN NULL WHEN %s THEN %s ELSE %s END",
		shortcut, blank(v.raw), s.fits(v.raw, v.cast, v.to.lenient), v.cast, v.fail)
}

func blank(text string) string {
	return fmt.Sprintf("(%s IS NULL OR %[1]s = '' OR regexp_full_match(%[1]s, ' +'))", text)
}
