package values

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

func integerCodec(size int) codec {
	return codec{
		text: appendNumber,
		binary: encoding(func(buffer []byte, n int64) ([]byte, error) {
			var whole [8]byte
			binary.BigEndian.PutUint64(whole[:], uint64(n))
			return append(buffer, whole[8-size:]...), nil
		}),
		fromBinary: func(data []byte) (string, error) {
			n := int64(int8(data[0]))
			for _, b := range data[1:] {
				n = n<<8 | int64(b)
			}
			return strconv.FormatInt(n, 10), nil
		},
		// DuckDB would round 1.5.
		fromText: func(text string) (string, error) {
			if _, err := strconv.ParseInt(strings.TrimSpace(text), 10, 8*size); err != nil {
				return "", errMalformed
			}
			return text, nil
		},
	}
}

var oidCodec = codec{
	fromBinary: func(data []byte) (string, error) {
		return strconv.FormatUint(uint64(binary.BigEndian.Uint32(data)), 10), nil
	},
	fromText: integerCodec(8).fromText,
}

// appendNumber appends any of the engine's numbers, without an exponent. One that is not finite is a string.
func appendNumber(buffer []byte, value any) ([]byte, error) {
	switch n := value.(type) {
	case int64:
		return strconv.AppendInt(buffer, n, 10), nil
	case float64:
		return strconv.AppendFloat(buffer, n, 'f', -1, 64), nil
	case json.Number:
		return append(buffer, n...), nil
	case string:
		return append(buffer, n...), nil
	}
	return nil, errUnexpected
}

func toFloat(value any) (float64, error) {
	if f, ok := value.(float64); ok {
		return f, nil
	}
	text, err := appendNumber(nil, value)
	if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return 0, errUnexpected
	}
	return f, nil
}

func floatCodec(bits int) codec {
	return codec{
		text: func(buffer []byte, value any) ([]byte, error) {
			f, err := toFloat(value)
			return appendFloat(buffer, f, bits), err
		},
		binary: func(buffer []byte, value any) ([]byte, error) {
			f, err := toFloat(value)
			if bits == 32 {
				return binary.BigEndian.AppendUint32(buffer, math.Float32bits(float32(f))), err
			}
			return binary.BigEndian.AppendUint64(buffer, math.Float64bits(f)), err
		},
		fromBinary: func(data []byte) (string, error) {
			if bits == 32 {
				return string(appendFloat(nil, float64(math.Float32frombits(binary.BigEndian.Uint32(data))), bits)), nil
			}
			return string(appendFloat(nil, math.Float64frombits(binary.BigEndian.Uint64(data)), bits)), nil
		},
	}
}

// appendFloat writes the shortest text that reads back exactly, with an exponent where PostgreSQL has one.
func appendFloat(buffer []byte, f float64, bits int) []byte {
	large := 1e15
	if bits == 32 {
		large = 1e6
	}
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(buffer, "Infinity"...)
	case math.IsInf(f, -1):
		return append(buffer, "-Infinity"...)
	case size >= large || size > 0 && size < 1e-4:
		return strconv.AppendFloat(buffer, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(buffer, f, 'f', -1, bits)
}

// A binary numeric has four 16-bit fields and then its digits, each of which is four decimal ones. The fields are the
// number of digits, the power of 10,000 of the first, the sign, and the number of decimal places.
const (
	numericHeader   = 8
	numericNegative = 0x4000
	// maxNumericDigits keeps a few bytes of a parameter from becoming a long text.
	maxNumericDigits = 400
)

var numericSpecials = map[string]uint16{"NaN": 0xC000, "Infinity": 0xD000, "-Infinity": 0xF000}

var numericCodec = codec{
	text:       appendNumber,
	binary:     appendNumeric,
	fromBinary: numericFromBinary,
	fromText:   numericFromText,
}

func appendNumeric(buffer []byte, value any) ([]byte, error) {
	text, err := appendNumber(nil, value)
	if err != nil {
		return nil, err
	}
	if sign, special := numericSpecials[string(text)]; special {
		return appendUint16s(buffer, 0, 0, sign, 0), nil
	}
	unsigned, negative := strings.CutPrefix(string(text), "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	padded := "000"[:-len(whole)&3] + whole + fraction + "000"[:-len(fraction)&3]
	weight := (len(whole)+3)/4 - 1
	var digits []uint16
	for ; padded != ""; padded = padded[4:] {
		digit, _ := strconv.Atoi(padded[:4])
		if digit == 0 && len(digits) == 0 {
			weight--
			continue
		}
		digits = append(digits, uint16(digit))
	}
	for len(digits) > 0 && digits[len(digits)-1] == 0 {
		digits = digits[:len(digits)-1]
	}
	var sign uint16
	if len(digits) == 0 {
		weight = 0
	} else if negative {
		sign = numericNegative
	}
	buffer = appendUint16s(buffer, uint16(len(digits)), uint16(weight), sign, uint16(len(fraction)))
	return appendUint16s(buffer, digits...), nil
}

func appendUint16s(buffer []byte, numbers ...uint16) []byte {
	for _, n := range numbers {
		buffer = binary.BigEndian.AppendUint16(buffer, n)
	}
	return buffer
}

func numericFromBinary(data []byte) (string, error) {
	field := func(i int) uint16 { return binary.BigEndian.Uint16(data[2*i:]) }
	if len(data) < numericHeader || len(data) != numericHeader+2*int(field(0)) {
		return "", errMalformed
	}
	count, weight, sign, scale := int(field(0)), int(int16(field(1))), field(2), int(field(3))
	for name, special := range numericSpecials {
		if sign == special {
			return name, nil
		}
	}
	var digits strings.Builder
	if sign == numericNegative {
		digits.WriteByte('-')
	}
	digits.WriteByte('0')
	for i := range count {
		digit := field(numericHeader/2 + i)
		if digit > 9999 {
			return "", errMalformed
		}
		fmt.Fprintf(&digits, "%04d", digit)
	}
	text, err := numericFromText(fmt.Sprintf("%se%d", &digits, 4*(weight+1-count)))
	if err != nil || scale > maxNumericDigits {
		return "", errMalformed
	}
	whole, fraction, _ := strings.Cut(text, ".")
	fraction = (fraction + strings.Repeat("0", scale))[:scale]
	return strings.TrimSuffix(whole+"."+fraction, "."), nil
}

var (
	numericPattern   = regexp.MustCompile(`^\s*(?:\+|(-))?(\d*)\.?(\d*)(?:[eE]([-+]?\d{1,6}))?\s*$`)
	notFinitePattern = regexp.MustCompile(`^(?i:nan|[-+]?inf(?:inity)?)$`)
)

// numericFromText writes a number out without an exponent, so that its precision and scale can be counted.
func numericFromText(text string) (string, error) {
	if notFinitePattern.MatchString(text) {
		return text, nil
	}
	match := numericPattern.FindStringSubmatch(text)
	if match == nil || match[2]+match[3] == "" {
		return "", errMalformed
	}
	sign, digits := match[1], match[2]+match[3]
	exponent, _ := strconv.Atoi(match[4])
	point := len(match[2]) + exponent
	if max(point, len(digits)-point) > maxNumericDigits {
		return "", errMalformed
	}
	digits = strings.Repeat("0", max(0, -point)) + digits + strings.Repeat("0", max(0, point-len(digits)))
	point = max(0, point)
	whole := cmp.Or(strings.TrimLeft(digits[:point], "0"), "0")
	return strings.TrimSuffix(sign+whole+"."+digits[point:], "."), nil
}

var errTooPrecise = sqlstate.BadData.Errorf(
	"a numeric parameter has a fraction and more than 38 digits; round it, or send it as double precision")

// exactNumber returns a type that holds a number without rounding, and the number as that type reads it.
func exactNumber(number string) (text, duckType string, err error) {
	const maxPrecision = 38
	if notFinitePattern.MatchString(number) {
		return number, "DOUBLE", nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(number, "-0"), ".")
	for len(whole)+len(fraction) > maxPrecision && strings.HasSuffix(fraction, "0") {
		fraction = strings.TrimSuffix(fraction, "0")
		number = strings.TrimSuffix(number, "0")
	}
	switch precision := max(1, len(whole)+len(fraction)); {
	case precision <= maxPrecision:
		duckType = fmt.Sprintf("DECIMAL(%d,%d)", precision, len(fraction))
	case fraction == "":
		duckType = "BIGNUM"
	default:
		return "", "", errTooPrecise
	}
	return strings.TrimSuffix(number, "."), duckType, nil
}
