package values

import (
	"encoding/binary"
	"errors"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/sqltext"
)

var errMalformed = errors.New("malformed")

// Placeholder returns a NULL of the type, for describing a statement before its parameters have values.
func (t Type) Placeholder() string {
	if !t.Known() {
		return "(NULL)"
	}
	return "CAST(NULL AS " + t.duckTypeName() + ")"
}

func (t Type) duckTypeName() string {
	if t.IsArray {
		return t.duckType + "[]"
	}
	return t.duckType
}

// Literal returns a parameter as SQL. Nil is NULL. If the type is not known, it is a string that takes the type which
// its place calls for.
func (t Type) Literal(data []byte, inBinary bool) (string, error) {
	switch {
	case data == nil:
		return t.Placeholder(), nil
	case !t.Known():
		return "(" + sqltext.String(string(data)) + ")", lex.CheckText(string(data))
	}
	convert := t.scalarLiteral
	if t.IsArray {
		convert = t.arrayLiteral
	}
	literal, err := convert(data, inBinary)
	if !errors.Is(err, errMalformed) {
		return literal, err
	}
	code, name := sqlstate.BadText, t.SQLName
	if inBinary {
		code = sqlstate.BadBinary
	}
	if t.IsArray {
		name = "one-dimensional array of " + name
	}
	return "", code.Errorf("a parameter is not a valid %s; correct it, or send it as another type", name)
}

func (t Type) scalarLiteral(data []byte, inBinary bool) (_ string, err error) {
	text := string(data)
	switch {
	case inBinary && t.Size > 0 && t.duckType != "VARCHAR" && len(data) != int(t.Size):
		err = errMalformed
	case inBinary:
		text, err = t.codec.fromBinary(data)
	case t.codec.fromText != nil:
		text, err = t.codec.fromText(text)
	}
	if err != nil {
		return "", err
	}
	duckType := t.duckType
	if t.IsNumeric() {
		if text, duckType, err = exactNumber(text); err != nil {
			return "", err
		}
	}
	return "CAST(" + sqltext.String(text) + " AS " + duckType + ")", lex.CheckText(text)
}

func (t Type) arrayLiteral(data []byte, inBinary bool) (string, error) {
	split := SplitArray
	if inBinary {
		split = splitBinaryArray
	}
	elements, ok := split(data)
	if !ok {
		return "", errMalformed
	}
	if len(elements) == 0 {
		return "CAST([] AS " + t.duckTypeName() + ")", nil
	}
	literals := make([]string, len(elements))
	for i, element := range elements {
		var err error
		if literals[i], err = (Type{Scalar: t.Scalar}).Literal(element, inBinary); err != nil {
			return "", err
		}
	}
	return "([" + strings.Join(literals, ", ") + "])", nil
}

// SplitArray returns the elements of a one-dimensional array in the text format, such as {a,"b c",NULL}. Nil is NULL.
func SplitArray(text []byte) (elements [][]byte, ok bool) {
	rest, opened := strings.CutPrefix(strings.TrimSpace(string(text)), "{")
	rest, closed := strings.CutSuffix(rest, "}")
	if !opened || !closed {
		return nil, false
	}
	for more := strings.Trim(rest, " ") != ""; more; {
		match := elementPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, false
		}
		quoted, bare := match[1], match[2]
		rest, more = rest[len(match[0]):], match[3] == ","
		if strings.EqualFold(bare, "null") {
			elements = append(elements, nil)
			continue
		}
		elements = append(elements, append([]byte{}, backslashPattern.ReplaceAllString(quoted+bare, "$1")...))
	}
	return elements, true
}

var (
	elementPattern   = regexp.MustCompile(`(?s)^\s*(?:"((?:[^"\\]|\\.)*)"|((?:[^"\\{},]|\\.)+?))\s*(,|$)`)
	backslashPattern = regexp.MustCompile(`(?s)\\(.)`)
)

func splitBinaryArray(data []byte) (elements [][]byte, ok bool) {
	const emptyHeader, header = 12, 20
	if len(data) == emptyHeader {
		return nil, binary.BigEndian.Uint32(data) == 0
	}
	if len(data) < header || binary.BigEndian.Uint32(data) != 1 {
		return nil, false
	}
	count := binary.BigEndian.Uint32(data[emptyHeader:])
	for data = data[header:]; len(data) >= 4; {
		length := binary.BigEndian.Uint32(data)
		data = data[4:]
		switch {
		case length == nullLength:
			elements = append(elements, nil)
		case int(length) > len(data):
			return nil, false
		default:
			elements = append(elements, data[:length])
			data = data[length:]
		}
	}
	return elements, len(data) == 0 && len(elements) == int(count)
}
