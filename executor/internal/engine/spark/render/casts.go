package render

import (
	"fmt"
	"strings"
)

// The messages for casts that fail. Spark's own messages would put the value into its logs.
const (
	NotConverted = "a value could not be converted, or is too large for its type"
	Ambiguous    = "a text is spelled in a way that the engines may read differently"
)

// spelling holds two patterns: plain for the texts that both engines cast alike, and conceivable for all that DuckDB
// might accept.
type spelling struct{ plain, conceivable string }

const (
	anyNumber  = `(?i)^\s*[-+]?([\d_.]+(e[-+]?[\d_]*)?|0x[\da-f_]*|0b[01_]*|inf|infinity|nan.*)?\s*$`
	anyMoment  = `(?i)^\s*-?(\d+[-/\\ ]\d+[-/\\ ]\d|inf|epoch)`
	plainDate  = `^[1-9]\d{3}-\d\d?-\d\d?`
	plainTime  = `[ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?`
	plainLocal = plainDate + `(` + plainTime + `)?\z`
)

var spellings = map[kind]spelling{
	bigint:    {`^ *([-+]?\d+ *)?\z`, anyNumber},
	"DECIMAL": {`^ *([-+]?(\d{1,38}(\.\d{0,38})?|\.\d{1,38}) *)?\z`, anyNumber},
	double:    {`^ *([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)? *)?\z`, anyNumber},
	date:      {plainLocal, anyMoment},
	timestamp: {plainLocal, anyMoment},
	instant:   {plainDate + `(` + plainTime + `(Z|[-+](0\d|1[0-4])(:[0-5]\d)?)?)?\z`, anyMoment},
}

func cast(v value, to kind, lenient bool) string {
	from, x := v.kind, v.sql
	fromBefore, fromAfter := from.digits()
	toBefore, toAfter := to.digits()
	attempt := func(sql string) string { return "try_cast(" + sql + " AS " + to.spark() + ")" }
	var tried string
	switch exact := from.whole() || from.decimal(); {
	case to.spark() == "":
		panic(lacking(to))
	case from == untyped:
		return to.null()
	case to == text:
		return asText(v)
	case from.moment() && to.moment(),
		from == boolean && to.number(),
		from.number() && to == boolean,
		exact && to.floating(),
		from == float && to == double,
		from.whole() && to.whole() && toBefore > fromBefore,
		exact && to.decimal() && toBefore >= fromBefore && (toAfter >= fromAfter || toBefore > fromBefore):
		return to.withType(x)
	case from == text:
		tried = fromText(x, to)
	case exact && to.decimal(), from.whole() && to.whole():
		tried = attempt(x)
	case exact && to.whole():
		tried = attempt("round(" + x + ")")
	case from.floating() && to == hugeint:
		tried = allDigits("rint(" + x + ")")
	case from.floating() && to.whole():
		tried = attempt("rint(" + x + ")")
	case from == double && to == float:
		tried = fmt.Sprintf(
			"IF(abs(%[1]s) > 3.4028234663852886e38D AND abs(%[1]s) < double('inf'), NULL, float(%[1]s))",
			x,
		)
	case from.floating() && to.decimal():
		scaled := allDigits(fmt.Sprintf("round(double(%s) * 1e%dD)", x, toAfter))
		tried = attempt(fmt.Sprintf("try_multiply(%s, 1e-%dBD)", scaled, toAfter))
	default:
		refuse("a cast from %s to %s", from, to)
	}
	if lenient {
		return tried
	}
	return fmt.Sprintf("coalesce(%s, IF(%s IS NULL, NULL, %s))", tried, x, raise(NotConverted))
}

// allDigits returns SQL that converts a whole double to DECIMAL(38,0), or gives NULL. Spark's cast keeps only 17
// digits, so a large number is converted in three parts.
func allDigits(x string) string {
	const (
		high = "try_multiply(CAST(try_cast($1 / 18446744073709551616D AS BIGINT) AS DECIMAL(19,0)), " +
			"18446744073709551616BD)"
		middle = "try_cast($1 % 18446744073709551616D / 4294967296D AS BIGINT) * 4294967296BD"
		low    = "try_cast($1 % 4294967296D AS BIGINT)"
	)
	return strings.ReplaceAll(
		"IF(abs($1) < 1e18D, CAST(try_cast($1 AS BIGINT) AS DECIMAL(38,0)), try_add("+high+", "+middle+" + "+low+"))",
		"$1",
		x,
	)
}

// fromText returns SQL that casts a text. It gives NULL for a text that is not a value of the type, and fails for one
// on which the engines may disagree.
func fromText(x string, to kind) string {
	like := to
	switch {
	case to == boolean:
		return fmt.Sprintf(
			"CASE WHEN lower(%[1]s) IN ('true', 't', 'yes', 'y', '1') THEN true WHEN lower(%[1]s) IN ('false', 'f', "+
				"'no', 'n', '0') THEN false END",
			x,
		)
	case to.whole():
		like = bigint
	case to.decimal():
		like = "DECIMAL"
	}
	s, ok := spellings[like]
	if !ok {
		refuse("a cast from %s to %s", text, to)
	}
	return fmt.Sprintf(
		"CASE WHEN %[1]s RLIKE %[2]s THEN try_cast(%[1]s AS %[3]s) WHEN %[1]s RLIKE %[4]s THEN %[5]s END",
		x,
		String(s.plain),
		to.spark(),
		String(s.conceivable),
		raise(Ambiguous),
	)
}

func asText(v value) string {
	spelled := "CAST(" + v.sql + " AS STRING)"
	switch before, _ := v.kind.digits(); {
	case v.kind.decimal() && before == 0:
		return "replace(" + spelled + ", '0.', '.')"
	case v.kind == instant:
		return "concat(" + spelled + ", '+00')"
	case v.kind.floating() || v.kind == blob || v.kind.spark() == "":
		refuse("a cast from %s to text", strings.ToUpper(string(v.kind)))
	}
	return spelled
}
