package stream

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const (
	// fullYearPattern matches dates that the engine reads correctly. It would take 21-10-15 for a day in the year 21.
	fullYearPattern = `\s*(?:[-+]?\d{4,6}[-/ \\]\d.*|-?[Ii]nfinity\s*)`
	// compactDatePattern matches 20211015, perhaps with a time of day. Read as an epoch, that would be in 1970 or far
	// in the future.
	compactDatePattern = `(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d{4}|\d{6}|\d{9})?`
	// timeOfDayPattern finds a time of day other than midnight.
	timeOfDayPattern = `\d[ T]+(?:0?[1-9]\d?:|\d+:[\d:.]*[1-9])`
	utcPattern       = `\d{4}-\d\d-\d\d[ T][\d:.]+Z?`
)

func fullMatch(text, pattern string) string {
	return "regexp_full_match(" + text + ", " + sqltext.String(pattern) + ")"
}

func hasDate(duckType string) bool {
	return duckType == "DATE" || strings.HasPrefix(duckType, "TIMESTAMP")
}

// converted is SQL for a field's value. It is NULL for a text that the type would change.
func (r Reading) converted(text string, c catalog.Column) string {
	cast := fmt.Sprintf("TRY_CAST(%s AS %s)", text, c.Type)
	switch {
	case c.Type == "VARCHAR":
		return text
	case c.Type == "BIGINT" || strings.HasPrefix(c.Type, "DECIMAL"):
		return fmt.Sprintf("CASE WHEN CAST(%s AS DOUBLE) = TRY_CAST(%s AS DOUBLE) THEN %[1]s END", cast, text)
	case c.Type == "DOUBLE" && !r.Typed[strings.ToLower(c.Name)]:
		// The type was only inferred from an earlier value, so it must not round a long whole number.
		return fmt.Sprintf(
			"CASE WHEN strlen(%[1]s) <= 15 OR NOT %[2]s OR TRY_CAST(%[3]s AS HUGEINT) = TRY_CAST(%[1]s AS HUGEINT) "+
				"THEN %[3]s END",
			text,
			fullMatch(text, `-?\d+`),
			cast,
		)
	case c.Type == "BLOB":
		return fmt.Sprintf(`try(from_base64(regexp_replace(%s, '^data:[^,]*,|\s', '', 'g')))`, text)
	case hasDate(c.Type):
		return r.dateSQL(text, c)
	}
	return cast
}

func (r Reading) dateFormat(c catalog.Column) string {
	return cmp.Or(r.Dialect.DateFormats[strings.ToLower(c.Name)], r.Dialect.DateFormat)
}

// mismatch says why a field could not be converted.
func (r Reading) mismatch(c catalog.Column) string {
	reason := c.Name + " is not of the type " + c.Type
	switch format := r.dateFormat(c); {
	case !hasDate(c.Type):
		return reason
	case format != "":
		return reason + " in its date_format " + format
	}
	return reason + " in ISO 8601, with a year of four digits; if it is written otherwise, give it a date_format"
}

// dateSQL returns SQL that reads a date or a timestamp, in the column's format if it has one. ISO 8601 is accepted as
// well, since lagoons send that.
func (r Reading) dateSQL(text string, c catalog.Column) string {
	format := r.dateFormat(c)
	// A number that does not fit the column's own format is a mistake, and no epoch.
	takesEpochs := r.Dialect.DateFormats[strings.ToLower(c.Name)] == "" && !dialect.IsAllDigits(format)
	read := func(text string) string {
		if c.Type == "DATE" {
			return dateOf(text)
		}
		return timestampOf(text, c.Type, takesEpochs)
	}
	if format == "" {
		return read(text)
	}
	parsed := dialect.ParsedDate(text, format)
	if !dialect.ContradictsISO(format) {
		parsed = "coalesce(" + parsed + ", " + text + ")"
	}
	// The lambda gives the parsed text a name, so that it is computed once.
	return fmt.Sprintf("list_transform([%s], lambda iso: %s)[1]", parsed, read("iso"))
}

func dateOf(text string) string {
	return fmt.Sprintf("CASE WHEN %s AND NOT regexp_matches(%s, %s) THEN TRY_CAST(%[2]s AS DATE) END",
		fullMatch(text, fullYearPattern), text, sqltext.String(timeOfDayPattern))
}

func timestampOf(text, duckType string, takesEpochs bool) string {
	inUTC := "TRY_CAST(" + text + " AS TIMESTAMP)" // faster than a cast that knows time zones
	if duckType != "TIMESTAMP" {
		inUTC = "make_timestamptz(epoch_us(" + inUTC + "))"
	}
	// An epoch's size tells its unit: seconds, or milli-, micro- or nanoseconds.
	micros := fmt.Sprintf(
		"%[1]s * CASE WHEN abs(%[1]s) < 1e11 THEN 1e6 WHEN abs(%[1]s) < 1e14 THEN 1e3 WHEN abs(%[1]s) < 1e17 THEN 1 "+
			"ELSE 1e-3 END",
		"TRY_CAST("+text+" AS DOUBLE)",
	)
	return fmt.Sprintf(
		`CASE WHEN %[2]s THEN CAST(%[3]s AS %[1]s)
		WHEN %[4]s THEN CAST(TRY_CAST(%[5]s AS TIMESTAMPTZ) AS %[1]s)
		WHEN %[8]t AND NOT %[6]s THEN CAST(try(make_timestamptz(CAST(%[7]s AS BIGINT))) AS %[1]s) END`,
		duckType,
		fullMatch(text, utcPattern),
		inUTC,
		fullMatch(text, fullYearPattern),
		text,
		fullMatch(text, compactDatePattern),
		micros,
		takesEpochs,
	)
}
