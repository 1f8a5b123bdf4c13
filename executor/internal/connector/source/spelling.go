package source

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/usual"
)

// spelling says which texts stand for a value of one type with nothing lost. In its SQL, $text is the text
// and $value its TRY_CAST.
type spelling struct {
	// strict is the pattern for a type that was guessed, and lenient for one that the user declared.
	strict, lenient string
	// exact is a further condition for a strict match.
	exact string
	// shortcut is the function of package usual for the type.
	shortcut string
	// common is a cheap condition that accepts most of the other values that fit, and none that do not. It must
	// not begin with $value, which DuckDB would then compute for every row, even after the shortcut.
	common  string
	example string
}

const (
	datePattern  = `\d{4}-\d\d-\d\d`
	clockPattern = `(?:[01]\d|2[0-3]):\d\d`
	// Microseconds are the finest that DuckDB keeps.
	secondsPattern = `:\d\d(?:\.\d{1,6}0*)?`
	momentPattern  = datePattern + `[T ]` + clockPattern + `(?:` + secondsPattern + `)?`
)

var spellings = map[string]spelling{
	"BIGINT": {
		strict:   `0|-?[1-9]\d*`,
		lenient:  `[-+]?\d+(?:\.0*)?`,
		shortcut: usual.Integer,
		example:  " (as in 420)",
	},
	"DOUBLE": {
		// An exponent needs a point or a sign, or it could be a code such as 12E3.
		strict:  `-?(?:0|[1-9]\d{0,14})(?:[eE][-+]\d+)?|-?(?:0|[1-9]\d{0,14})?\.\d+(?:[eE][-+]?\d+)?`,
		lenient: `[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?0*[12]?\d?\d)?|(?i:nan|inf|infinity))`,
		exact: `CASE WHEN strlen($text) <= 15 AND abs($value) BETWEEN 1e-300 AND 1e300 THEN true ` +
			`WHEN CAST($value AS VARCHAR) = $text THEN true ELSE isfinite($value) AND ` + digits("$text") + ` = ` +
			digits(`printf('%.*e', least(greatest(strlen(`+digits("$text")+`) - 1, 0), 30), $value)`) + ` END`,
		shortcut: usual.Double,
		common: `CASE WHEN strlen($text) > 15 THEN false ` +
			`WHEN $text >= '1' AND $value BETWEEN 1 AND 1e300 AND contains($text, '.') ` +
			`AND NOT contains($text, '_') AND NOT suffix($text, '.') THEN true ` +
			`ELSE regexp_full_match($text, '-?(?:0|[1-9]\d*)(?:\.\d+)?') END`,
		example: " (as in 1234.5, with at most 15 digits)",
	},
	"BOOLEAN": {strict: `(?i:true|false)`, lenient: `(?i:true|false|t|f|yes|no|y|n|1|0)`, example: " (true or false)"},
	"DATE": {
		strict:   datePattern,
		lenient:  `\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]00:00(?::00(?:\.0+)?)?)?`,
		shortcut: usual.Date,
		common:   `CASE WHEN $text LIKE '____-__-__' THEN $value IS NOT NULL AND $text >= '1' END`,
		example:  " (as in 2024-01-31)",
	},
	"TIME": {
		strict:  clockPattern + secondsPattern,
		lenient: `(?:[01]?\d|2[0-3]):\d\d(?:` + secondsPattern + `)?`,
		example: " (as in 13:45:00)",
	},
	"TIMESTAMP": {
		strict:   datePattern + `|` + momentPattern,
		shortcut: usual.Timestamp,
		common:   `CASE WHEN $text LIKE '____-__-_____:__:__' THEN $value IS NOT NULL AND $text >= '1' END`,
		example:  " (as in 2024-01-31 13:45:00, with no offset)",
	},
	"TIMESTAMP WITH TIME ZONE": {
		strict:  momentPattern + `(?:Z|[-+]\d\d(?::?\d\d)?)`,
		example: " (as in 2024-01-31 13:45:00+01:00)",
	},
	"UUID": {strict: `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`},
}

var decimalType = regexp.MustCompile(`^DECIMAL\(\d+, ?(\d+)\)$`)

func spellingOf(dataType string) spelling {
	if s, known := spellings[dataType]; known {
		return s
	}
	if parts := decimalType.FindStringSubmatch(dataType); parts != nil {
		fraction := `(?:\.\d{0,` + parts[1] + `}0*)?`
		return spelling{strict: `-?(?:0|[1-9]\d*)` + fraction, lenient: `[-+]?\d*` + fraction}
	}
	return spelling{strict: `(?s:.*)`, exact: `CAST($value AS VARCHAR) = $text`}
}

// fits returns the SQL condition that value represents text with nothing lost.
func (s spelling) fits(text, value string, lenient bool) string {
	pattern, exact := s.strict, cmp.Or(s.exact, "true")
	if lenient && s.lenient != "" {
		pattern, exact = s.lenient, "true"
	}
	const condition = "CASE WHEN regexp_full_match($text, ' *(?:%s) *') THEN $value IS NOT NULL AND %s END"
	return bind(fmt.Sprintf(condition, pattern, exact), text, value)
}

func bind(condition, text, value string) string {
	return strings.NewReplacer("$text", text, "$value", value).Replace(condition)
}

// digits is the SQL for a number's significant digits.
func digits(number string) string {
	return `regexp_replace(regexp_replace(` + number + `, '[eE].*|\D', '', 'g'), '^0+|0+$', '', 'g')`
}

// Fits returns the SQL condition that a text is a value of a type with nothing lost, by the strict rules for inferred
// types.
func Fits(text, dataType string) string {
	return spellingOf(dataType).fits(text, "TRY_CAST("+text+" AS "+dataType+")", false)
}
