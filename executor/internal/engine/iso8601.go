package engine

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	datePattern       = regexp.MustCompile(`^(\d+)(-\d\d-\d\d)( \(BC\))?(?: (.*))?$`)
	hourOffsetPattern = regexp.MustCompile(`:[\d.]+[-+]\d\d$`)
)

// isoTime converts DuckDB's text for a date, time or timestamp to ISO 8601. "infinity" and "-infinity" stay as they
// are.
func isoTime(text string) string {
	if clock, utc := strings.CutSuffix(text, "+00"); utc {
		text = clock + "Z"
	}
	// Nearly all values have a year of four digits in this era, and need no pattern.
	if len(text) >= len(time.DateOnly) && text[4] == '-' && !strings.HasPrefix(text[len(time.DateOnly):], " (BC)") {
		return strings.Replace(text, " ", "T", 1)
	}
	if hourOffsetPattern.MatchString(text) {
		text += ":00"
	}
	match := datePattern.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	year, _ := strconv.Atoi(match[1])
	if match[3] != "" {
		year = 1 - year // ISO 8601 calls 1 BC the year 0
	}
	layout := "%04d%s"
	if year < 0 || year > 9999 {
		layout = "%+05d%s"
	}
	text = fmt.Sprintf(layout, year, match[2])
	if match[4] != "" {
		text += "T" + match[4]
	}
	return text
}

// isoDuration formats an ISO 8601 duration from years, months, days, hours, minutes and microseconds, each with its own
// sign.
func isoDuration(parts []any) string {
	var date, clock string
	for i, unit := range "YMDHMS" {
		text, _ := parts[i].(string)
		switch {
		case text == "0":
		case unit == 'S':
			micros, _ := strconv.ParseFloat(text, 64)
			clock += strconv.FormatFloat(micros/1e6, 'f', -1, 64) + "S"
		case i < 3:
			date += text + string(unit)
		default:
			clock += text + string(unit)
		}
	}
	switch {
	case clock != "":
		return "P" + date + "T" + clock
	case date != "":
		return "P" + date
	}
	return "PT0S"
}
