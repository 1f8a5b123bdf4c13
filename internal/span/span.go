// Package span parses durations and points in time, in the forms that people write.
package span

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/fault"
)

const day = 24 * time.Hour

var (
	pattern = regexp.MustCompile(`^([1-9]\d{0,7}) ?(s|m|h|d|w|y|(?:second|minute|hour|day|week|year)s?)$`)
	units   = map[byte]time.Duration{
		's': time.Second,
		'm': time.Minute,
		'h': time.Hour,
		'd': day,
		'w': 7 * day,
		'y': 365 * day,
	}
)

// Parse reads a number and a unit, as in "90d" or "12 hours", of up to 200 years.
func Parse(text string) (time.Duration, error) {
	if parts := pattern.FindStringSubmatch(text); parts != nil {
		unit := units[parts[2][0]]
		if n, err := strconv.ParseInt(parts[1], 10, 64); err == nil && n <= int64(200*units['y']/unit) {
			return time.Duration(n) * unit, nil
		}
	}
	return 0, fault.Invalidf("%.40q is not a length of time; write a number and s, m, h, d, w or y, as in 90d", text)
}

var momentLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

// Moment parses a time, or a date as the start of that day. Without an offset, it is in UTC.
func Moment(text string) (time.Time, bool) {
	for _, layout := range momentLayouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// Format writes a duration as Parse reads it, in the largest unit up to days that it is a multiple of.
// A single day stays 24h, as people write it.
func Format(length time.Duration) string {
	for _, symbol := range []byte("dhm") {
		if unit := units[symbol]; length%unit == 0 && (symbol != 'd' || length > day) {
			return strconv.FormatInt(int64(length/unit), 10) + string(symbol)
		}
	}
	return strconv.FormatInt(int64(length/time.Second), 10) + "s"
}
