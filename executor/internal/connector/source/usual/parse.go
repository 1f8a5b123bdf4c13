package usual

import (
	"strconv"
	"strings"
	"time"
)

// maxIntegerDigits is how many digits always fit an int64.
const maxIntegerDigits = 18

// readDigits appends the digits at the start of a text to a number, and returns how many there were. The number
// overflows unless the caller limits them.
func readDigits(number int64, text string) (_ int64, count int) {
	for ; count < len(text) && text[count]-'0' <= 9; count++ {
		number = 10*number + int64(text[count]-'0')
	}
	return number, count
}

func parseInteger(text string) (int64, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	number, count := readDigits(0, digits)
	if count == 0 || count != len(digits) || count > maxIntegerDigits || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	if negative {
		return -number, true
	}
	return number, true
}

// exactDigits is how many decimal digits a double always keeps.
const exactDigits = 15

var powersOfTen = [exactDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// parseDecimal reads a number without an exponent, and also returns its digits after the point.
func parseDecimal(text string) (value float64, fraction string, ok bool) {
	unsigned, negative := strings.CutPrefix(text, "-")
	number, whole := readDigits(0, unsigned)
	if whole == 0 || whole > exactDigits || unsigned[0] == '0' && whole > 1 {
		return 0, "", false
	}
	if whole < len(unsigned) {
		fraction = unsigned[whole+1:]
		var count int
		number, count = readDigits(number, fraction)
		if unsigned[whole] != '.' || count == 0 || count != len(fraction) {
			return 0, "", false
		}
	}
	if whole+len(fraction) > exactDigits {
		value, ok = parseLongDecimal(text, len(fraction))
		return value, fraction, ok
	}
	// Both operands are exact, so the quotient is the double that is nearest to the text.
	value = float64(number) / powersOfTen[len(fraction)]
	if negative {
		value = -value
	}
	return value, fraction, true
}

// parseLongDecimal reads a number if its double gives the same text again, as one does that a program has printed.
func parseLongDecimal(text string, decimals int) (float64, bool) {
	var printed [24]byte
	if len(text) > len(printed) {
		return 0, false
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && string(strconv.AppendFloat(printed[:0], value, 'f', decimals, 64)) == text
}

func parseDouble(text string) (float64, bool) {
	value, _, ok := parseDecimal(text)
	return value, ok
}

func parseUnpaddedDouble(text string) (float64, bool) {
	value, fraction, ok := parseDecimal(text)
	isPadded := len(fraction) > 1 && fraction[len(fraction)-1] == '0'
	return value, ok && !isPadded
}

func parseUnshortenedDouble(text string) (float64, bool) {
	value, fraction, ok := parseDecimal(text)
	return value, ok && len(fraction) != 1
}

// twoDigits returns the number at the start of a text, or one above 99 if there is no pair of digits.
func twoDigits(text string) int {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int(10*tens + ones)
}

// daysBefore has, for each month and for the year's end, the days before it in a year that is no leap year.
var daysBefore = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func leapDaysBefore(year int) int { return (year-1)/4 - (year-1)/100 + (year-1)/400 }

// parseDate returns the days since 1970.
func parseDate(text string) (int32, bool) {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	century, inCentury, month, day := twoDigits(text), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	if century < 10 || century > 99 || inCentury > 99 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	year := 100*century + inCentury
	monthStart, monthEnd := daysBefore[month-1], daysBefore[month]
	if isLeapYear := year%4 == 0 && (inCentury != 0 || century%4 == 0); isLeapYear && month >= 2 {
		monthEnd++
		if month > 2 {
			monthStart++
		}
	}
	yearStart := 365*(year-1970) + leapDaysBefore(year) - leapDaysBefore(1970)
	return int32(yearStart + monthStart + day - 1), day <= monthEnd-monthStart
}

// parseTimestamp returns the microseconds since 1970.
func parseTimestamp(text string) (int64, bool) {
	if len(text) < len(time.DateTime) || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return 0, false
	}
	days, isDate := parseDate(text[:len(time.DateOnly)])
	hour, minute, second := twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:])
	micros, isFraction := parseMicroseconds(text[len(time.DateTime):])
	seconds := int64(days)*24*3600 + int64(3600*hour+60*minute+second)
	return seconds*1e6 + micros, isDate && isFraction && hour < 24 && minute < 60 && second < 60
}

// parseMicroseconds reads what follows the whole seconds: nothing, or a point and up to six digits.
func parseMicroseconds(text string) (int64, bool) {
	const places = 6
	if text == "" {
		return 0, true
	}
	number, count := readDigits(0, text[1:])
	if text[0] != '.' || count == 0 || count != len(text)-1 || count > places {
		return 0, false
	}
	return number * int64(powersOfTen[places-count]), true
}
