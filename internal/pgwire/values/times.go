package values

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

// The engine gives dates and times in ISO 8601, in which the year 0 is 1 BC. The binary formats count days or
// microseconds from the start of 2000, and have their extreme values for infinity.
const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 24 * 60 * 60
	unixOf2000      = 946_684_800
)

// splitDate cuts an ISO date or timestamp into its year, its "-MM-DD", and its time of day with any zone.
func splitDate(iso string) (year int, monthAndDay, clock string, err error) {
	date, clock, _ := strings.Cut(iso, "T")
	end := max(0, len(date)-len("-MM-DD"))
	if year, err = strconv.Atoi(date[:end]); err != nil {
		return 0, "", "", errUnexpected
	}
	return year, date[end:], clock, nil
}

// splitClock cuts a time of day from its zone, and drops what is finer than a microsecond.
func splitClock(iso string) (clock, zone string) {
	clock = iso
	if i := strings.IndexAny(iso, "Z+-"); i >= 0 {
		clock, zone = iso[:i], iso[i:]
	}
	if longest := len("00:00:00.000000"); len(clock) > longest {
		clock = strings.TrimSuffix(strings.TrimRight(clock[:longest], "0"), ".")
	}
	return clock, zone
}

// clockMicros reads HH[:MM[:SS[.FFFFFF]]].
func clockMicros(clock string) int64 {
	whole, fraction, _ := strings.Cut(clock, ".")
	micros, _ := strconv.ParseInt((fraction + "000000")[:6], 10, 64)
	unit := int64(60 * 60 * microsPerSecond)
	for part := range strings.SplitSeq(whole, ":") {
		n, _ := strconv.ParseInt(part, 10, 64)
		micros += n * unit
		unit /= 60
	}
	return micros
}

func appendClock(buffer []byte, micros uint64) []byte {
	seconds := micros / microsPerSecond
	buffer = fmt.Appendf(buffer, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if fraction := micros % microsPerSecond; fraction != 0 {
		buffer = append(buffer, strings.TrimRight(fmt.Sprintf(".%06d", fraction), "0")...)
	}
	return buffer
}

// momentText returns the encoder of a date or timestamp, which is followed by a zone.
func momentText(zone string) func([]byte, any) ([]byte, error) {
	return encoding(func(buffer []byte, iso string) ([]byte, error) {
		if strings.HasSuffix(iso, "infinity") {
			return append(buffer, iso...), nil
		}
		year, monthAndDay, clock, err := splitDate(iso)
		era := ""
		if year < 1 {
			year, era = 1-year, " BC"
		}
		buffer = fmt.Appendf(buffer, "%04d%s", year, monthAndDay)
		if clock != "" {
			clock, _ = splitClock(clock)
			buffer = append(append(append(buffer, ' '), clock...), zone...)
		}
		return append(buffer, era...), err
	})
}

// sinceEpoch returns the days from the start of 2000 to a date or timestamp, and the microseconds of its day.
func sinceEpoch(iso string) (days, micros int64, err error) {
	year, monthAndDay, clock, err := splitDate(iso)
	if err != nil {
		return 0, 0, err
	}
	month, _ := strconv.Atoi(monthAndDay[1:3])
	day, _ := strconv.Atoi(monthAndDay[4:])
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	clock, _ = splitClock(clock)
	return (midnight.Unix() - unixOf2000) / secondsPerDay, clockMicros(clock), nil
}

// duckDate writes a date as DuckDB reads it.
func duckDate(t time.Time) string {
	if t.Year() < 1 {
		return fmt.Sprintf("%04d-%02d-%02d (BC)", 1-t.Year(), t.Month(), t.Day())
	}
	return fmt.Sprintf("%04d-%02d-%02d", t.Year(), t.Month(), t.Day())
}

var (
	momentPattern = regexp.MustCompile(`^\s*(\d{4,}-\d\d?-\d\d?)(.*)$`)
	// offsetPattern matches a zone that follows a space, with the time of day before it if there is one.
	offsetPattern = regexp.MustCompile(`^([ T][\d:.]+)? ([-+][\d:]+)$`)
)

// duckMoment puts the era and the zone where DuckDB expects them. JDBC sends a date with a zone and no time of day.
func duckMoment(text string) (string, error) {
	match := momentPattern.FindStringSubmatch(text)
	if match == nil {
		return text, nil
	}
	date, rest := match[1], strings.Replace(match[2], " BC", "", 1)
	if rest != match[2] {
		date += " (BC)"
	}
	if offset := offsetPattern.FindStringSubmatch(rest); offset != nil {
		rest = cmp.Or(offset[1], " 00:00:00") + offset[2]
	}
	return date + rest, nil
}

var dateCodec = codec{
	text: momentText(""),
	binary: encoding(func(buffer []byte, iso string) (_ []byte, err error) {
		var days int64
		switch iso {
		case "infinity":
			days = math.MaxInt32
		case "-infinity":
			days = math.MinInt32
		default:
			days, _, err = sinceEpoch(iso)
		}
		if days < math.MinInt32 {
			return nil, errTooEarly
		}
		return binary.BigEndian.AppendUint32(buffer, uint32(days)), err
	}),
	fromBinary: func(data []byte) (string, error) {
		switch days := int32(binary.BigEndian.Uint32(data)); days {
		case math.MaxInt32:
			return "infinity", nil
		case math.MinInt32:
			return "-infinity", nil
		default:
			return duckDate(time.Unix(unixOf2000+int64(days)*secondsPerDay, 0).UTC()), nil
		}
	},
	fromText: duckMoment,
}

var errTooEarly = sqlstate.BadData.Errorf("a date is too early for the binary format; cast it to VARCHAR")

func timestampCodec(zone string) codec {
	const microsPerDay = secondsPerDay * microsPerSecond
	return codec{
		text: momentText(zone),
		binary: encoding(func(buffer []byte, iso string) ([]byte, error) {
			switch iso {
			case "infinity":
				return binary.BigEndian.AppendUint64(buffer, math.MaxInt64), nil
			case "-infinity":
				return binary.BigEndian.AppendUint64(buffer, math.MaxInt64+1), nil
			}
			days, micros, err := sinceEpoch(iso)
			if days < math.MinInt64/microsPerDay {
				return nil, errTooEarly
			}
			return binary.BigEndian.AppendUint64(buffer, uint64(days*microsPerDay+micros)), err
		}),
		fromBinary: func(data []byte) (string, error) {
			switch micros := int64(binary.BigEndian.Uint64(data)); micros {
			case math.MaxInt64:
				return "infinity", nil
			case math.MinInt64:
				return "-infinity", nil
			default:
				t := time.Unix(unixOf2000+micros/microsPerSecond, micros%microsPerSecond*1000).UTC()
				return duckDate(t) + t.Format(" 15:04:05.999999") + zone, nil
			}
		},
		fromText: duckMoment,
	}
}

var timeCodec = codec{
	text: encoding(func(buffer []byte, iso string) ([]byte, error) {
		clock, _ := splitClock(iso)
		return append(buffer, clock...), nil
	}),
	binary: encoding(func(buffer []byte, iso string) ([]byte, error) {
		return binary.BigEndian.AppendUint64(buffer, uint64(clockMicros(iso))), nil
	}),
	fromBinary: func(data []byte) (string, error) {
		return string(appendClock(nil, binary.BigEndian.Uint64(data))), nil
	},
}

// In binary, a time is followed by its zone, in seconds west of Greenwich.
var zonedTimeCodec = codec{
	text: encoding(func(buffer []byte, iso string) ([]byte, error) {
		clock, zone := splitClock(iso)
		if zone == "Z" {
			zone = "+00"
		}
		return append(append(buffer, clock...), strings.TrimSuffix(zone, ":00")...), nil
	}),
	binary: encoding(func(buffer []byte, iso string) ([]byte, error) {
		clock, zone := splitClock(iso)
		west := clockMicros(strings.TrimLeft(zone, "Z+-")) / microsPerSecond
		if strings.HasPrefix(zone, "+") {
			west = -west
		}
		buffer = binary.BigEndian.AppendUint64(buffer, uint64(clockMicros(clock)))
		return binary.BigEndian.AppendUint32(buffer, uint32(west)), nil
	}),
	fromBinary: func(data []byte) (string, error) {
		text := appendClock(nil, binary.BigEndian.Uint64(data))
		sign, offset := byte('-'), int64(int32(binary.BigEndian.Uint32(data[8:])))
		if offset <= 0 {
			sign, offset = '+', -offset
		}
		return string(appendClock(append(text, sign), uint64(offset*microsPerSecond))), nil
	},
}
