package dialect

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

var clockFormats = []string{
	" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p",
	", %H:%M:%S", ", %H:%M", ", %I:%M:%S %p", ", %I:%M %p", "T%H:%M:%S",
}

// shapes turns a date format into a regular expression that is tried first. strptime alone would take 24 for the year
// 24, and is slow to fail.
var shapes = strings.NewReplacer(
	"%Y", `\d{4}`, "%y", `\d\d`, "%m", `(?:0?[1-9]|1[0-2])`, "%d", `\d\d?`,
	"%H", `\d\d?`, "%I", `\d\d?`, "%M", `\d\d?`, "%S", `\d\d?`, "%f", `\d+`,
	"%b", `[A-Za-z]{3}`, "%a", `[A-Za-z]{3}`, "%B", `[A-Za-z]+`, "%A", `[A-Za-z]+`,
	"%p", `[AaPp][Mm]`, "%z", `(?:Z|[-+][\d:]+)`, " ", " +",
)

// Numbers with nothing between them can be told apart only if each has all its digits.
var (
	runTogether = regexp.MustCompile(`(?:%[YymdHIMS]){2,}`)
	fullWidths  = strings.NewReplacer(
		"%m", `\d\d`, "%d", `\d\d`, "%H", `\d\d`, "%I", `\d\d`, "%M", `\d\d`, "%S", `\d\d`)
)

// IsAllDigits reports whether a date of a format looks like a number.
func IsAllDigits(format string) bool { return format != "" && runTogether.FindString(format) == format }

// hasClock reports whether a date format has a time of day.
func hasClock(format string) bool {
	return strings.Contains(format, "%H") || strings.Contains(format, "%I")
}

// ContradictsISO reports whether a date format reads a date in ISO 8601 as another day.
func ContradictsISO(format string) bool { return strings.HasPrefix(format, "%Y-%d") }

// ParsedDate returns SQL that converts a text from a date format to ISO 8601, or gives NULL. If the format has no time
// of day, the text may still have one.
func ParsedDate(text, format string) string {
	parse := func(formats string) string { return "try_strptime(trim(" + text + "), " + formats + ")" }
	matches := func(pattern string) string { return "regexp_full_match(" + text + ", " + sqltext.String(pattern) + ")" }
	shape := shapes.Replace(runTogether.ReplaceAllStringFunc(regexp.QuoteMeta(format), fullWidths.Replace))
	if format == "%d.%m.%y" {
		shape = `\d\d\.\d\d\.\d\d` // 1.2.24 is a version
	}
	exact := "CASE WHEN " + matches(" *"+shape+" *") + " THEN " + parse(sqltext.String(format))
	if hasClock(format) {
		return exact + "::VARCHAR END"
	}
	formats := make([]string, len(clockFormats))
	for i, clock := range clockFormats {
		formats[i] = sqltext.String(format + clock)
	}
	return fmt.Sprintf("%s::DATE::VARCHAR WHEN %s THEN %s::VARCHAR END",
		exact, matches(" *"+shape+"[ ,T].*"), parse("["+strings.Join(formats, ", ")+"]"))
}
