package values

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

type interval struct{ months, days, micros int64 }

// durationPattern matches an ISO 8601 duration in which each part has its own sign.
var durationPattern = regexp.MustCompile(
	`^P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+)(?:\.(\d+))?S)?)?$`)

func parseDuration(iso string) (interval, bool) {
	match := durationPattern.FindStringSubmatch(iso)
	if match == nil {
		return interval{}, false
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // a part that is left out is 0
		return n
	}
	minutes := 60*number(match[4]) + number(match[5])
	return interval{
		months: 12*number(match[1]) + number(match[2]),
		days:   number(match[3]),
		micros: minutes*60*microsPerSecond + number(microsOf(match[6], match[7])),
	}, true
}

func (v interval) duckText() string {
	return fmt.Sprintf("%d months %d days %d microseconds", v.months, v.days, v.micros)
}

// appendText writes PostgreSQL's own style, in which a positive part has a sign if it follows a negative one.
func (v interval) appendText(buffer []byte) []byte {
	var parts []string
	plus := ""
	for i, n := range []int64{v.months / 12, v.months % 12, v.days} {
		unit := []string{"year", "mon", "day"}[i]
		if n != 1 {
			unit += "s"
		}
		switch {
		case n < 0:
			parts = append(parts, fmt.Sprintf("%d %s", n, unit))
			plus = "+"
		case n > 0:
			parts = append(parts, fmt.Sprintf("%s%d %s", plus, n, unit))
			plus = ""
		}
	}
	if v.micros < 0 {
		parts = append(parts, string(appendClock([]byte("-"), uint64(-v.micros))))
	} else if v.micros > 0 || len(parts) == 0 {
		parts = append(parts, string(appendClock([]byte(plus), uint64(v.micros))))
	}
	return append(buffer, strings.Join(parts, " ")...)
}

func (v interval) appendBinary(buffer []byte) []byte {
	buffer = binary.BigEndian.AppendUint64(buffer, uint64(v.micros))
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(v.days))
	return binary.BigEndian.AppendUint32(buffer, uint32(v.months))
}

func intervalEncoding(encode func(interval, []byte) []byte) func([]byte, any) ([]byte, error) {
	return encoding(func(buffer []byte, iso string) ([]byte, error) {
		v, ok := parseDuration(iso)
		if !ok {
			return nil, errUnexpected
		}
		return encode(v, buffer), nil
	})
}

var intervalCodec = codec{
	text:   intervalEncoding(interval.appendText),
	binary: intervalEncoding(interval.appendBinary),
	fromBinary: func(data []byte) (string, error) {
		return interval{
			micros: int64(binary.BigEndian.Uint64(data)),
			days:   int64(int32(binary.BigEndian.Uint32(data[8:]))),
			months: int64(int32(binary.BigEndian.Uint32(data[12:]))),
		}.duckText(), nil
	},
	fromText: intervalFromText,
}

// intervalFromText rewrites ISO 8601 and plus signs, which DuckDB does not read. It leaves the sums to DuckDB, which
// checks them for overflow.
func intervalFromText(text string) (string, error) {
	match := durationPattern.FindStringSubmatch(text)
	if match == nil {
		return strings.ReplaceAll(text, "+", ""), nil
	}
	var parts []string
	for i, unit := range []string{"years", "months", "days", "hours", "minutes"} {
		parts = append(parts, cmp.Or(match[i+1], "0"), unit)
	}
	parts = append(parts, microsOf(match[6], match[7]), "microseconds")
	return strings.Join(parts, " "), nil
}

// microsOf writes whole seconds and their fraction, either of which may be empty, as microseconds.
func microsOf(seconds, fraction string) string { return seconds + (fraction + "000000")[:6] }
