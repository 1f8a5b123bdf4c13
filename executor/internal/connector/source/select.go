package source

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/connector/source/usual"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// misfitPrefix starts the message that the reading's SQL raises for a value that does not fit its column.
const misfitPrefix = "the column "

func (in *inspection) selectColumns(p part) string { return in.selectWith(p, false) }

// selectWith returns the SELECT of the result's columns from a part. With numbered, its errors give the row's number,
// but the scan runs on one thread.
func (in *inspection) selectWith(p part, numbered bool) string {
	if len(p.inputs) > wideInputs {
		return in.selectWide(p, numbered)
	}
	positions := p.positions()
	rowNumber, place := p.place(numbered)
	texts, inner, outer := []string{"*" + rowNumber}, []string{"*"}, []string{}
	for _, c := range in.columns {
		value := c.nullValue()
		if i, present := positions[c.key()]; present {
			v := conversion{from: p.inputs[i], to: c, raw: alias(i)}
			v.fail = in.misfit(c, sqltext.String(misfitSubject(c)), v.raw, place)
			if text := in.text(c, v.from, v.raw); text != v.raw {
				v.raw = "t" + v.raw
				texts = append(texts, text+" AS "+v.raw)
			}
			// Where every value needs the cast, it is made once for all checks.
			if v.checked() && v.shortcut() == "" {
				inner = append(inner, v.cast()+" AS v"+alias(i))
				v.castAlias = "v" + alias(i)
			}
			value = v.sql()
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

// place returns the arguments of concat that say where a row is, and what a SELECT of the scan must add for them.
func (p part) place(numbered bool) (selected, arguments string) {
	switch {
	case p.function == feedFunction && p.unpack == "":
		return "", "' in line ', line"
	case numbered:
		return ", row_number() OVER () AS n", "' in row ', n"
	}
	return "", ""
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

// misfitSubject is the start of the error for a value that does not fit a column.
func misfitSubject(c column) string { return fmt.Sprintf("%s%q has a value", misfitPrefix, c.name) }

// misfit returns SQL that raises the error for a value that does not fit its column. The other arguments are SQL too.
func (in *inspection) misfit(c column, subject, raw, place string) string {
	message := []string{subject}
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
	// SQL for the input, and for raising the error.
	raw, fail string
	// castAlias, if set, is a column that has the result of cast.
	castAlias string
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

// isWatched reports whether the conversion fails at a text that contradicts the sample.
func (v conversion) isWatched() bool {
	return v.to.unexpected != noSurprise && v.from.dataType == textType
}

// isCopy reports whether the conversion gives a column of the scan as it is.
func (v conversion) isCopy(scanned string) bool {
	return v.to.dataType == v.from.dataType && v.input() == scanned && !v.isWatched()
}

// cast returns SQL for DuckDB's own cast, which is yet to be checked.
func (v conversion) cast() string {
	return cmp.Or(v.castAlias, "TRY_CAST("+v.input()+" AS "+v.to.dataType+")")
}

// shortcut returns the function of package usual that converts most inputs, or "".
func (v conversion) shortcut() string {
	switch {
	case v.from.dataType != textType || v.to.unexpected == anyValue:
		return ""
	case v.to.dataType == "DOUBLE" && v.to.unexpected == paddedValue:
		return usual.UnpaddedDouble
	case v.to.dataType == "DOUBLE" && v.to.unexpected == shortValue:
		return usual.UnshortenedDouble
	}
	return spellings[v.to.dataType].shortcut
}

func (v conversion) sql() string {
	value := v.value()
	if v.isWatched() {
		value = fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", v.to.unexpected.condition(v.raw), v.fail, value)
	}
	if shortcut := v.shortcut(); shortcut != "" {
		value = fmt.Sprintf("coalesce(%s(%s), %s)", shortcut, v.raw, value)
	}
	return value
}

// value returns SQL that converts any input.
func (v conversion) value() string {
	switch {
	case v.to.dataType == v.from.dataType:
		return v.input()
	case !v.checked():
		return "CAST(" + v.raw + " AS VARCHAR)"
	case v.from.dataType != textType:
		return fmt.Sprintf(
			"CASE WHEN TRY_CAST(%s AS %s) IS NOT DISTINCT FROM %s THEN %[1]s ELSE %[4]s END",
			v.cast(),
			v.from.dataType,
			v.raw,
			v.fail,
		)
	}
	s, cast := spellingOf(v.to.dataType), v.cast()
	var common string
	if s.common != "" {
		common = fmt.Sprintf("WHEN %s THEN %s ", bind(s.common, v.raw, cast), cast)
	}
	return fmt.Sprintf("CASE %sWHEN %s THEN NULL WHEN %s THEN %s ELSE %s END",
		common, blank(v.raw), s.fits(v.raw, cast, v.to.lenient), cast, v.fail)
}

func blank(text string) string {
	return fmt.Sprintf("(%s IS NULL OR %[1]s = '' OR regexp_full_match(%[1]s, ' +'))", text)
}
