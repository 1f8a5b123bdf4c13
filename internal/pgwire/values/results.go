package values

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
)

// nullLength is the length that stands for NULL: -1, as an int32.
const nullLength = math.MaxUint32

// errUnexpected quotes nothing, since it may be logged.
var errUnexpected = errors.New("a value does not have its column's type")

// AppendField appends a value with its length before it, as rows and binary arrays have it.
func (t Type) AppendField(buffer []byte, value any, inBinary bool) ([]byte, error) {
	start := len(buffer)
	buffer = binary.BigEndian.AppendUint32(buffer, nullLength)
	if value == nil {
		return buffer, nil
	}
	var err error
	if inBinary {
		buffer, err = t.appendBinary(buffer, value)
	} else {
		buffer, err = t.AppendText(buffer, value)
	}
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(buffer[start:], uint32(len(buffer)-start-4))
	return buffer, nil
}

// AppendText appends a value that is not NULL, in the text format.
func (t Type) AppendText(buffer []byte, value any) ([]byte, error) {
	if !t.IsArray {
		return t.codec.text(buffer, value)
	}
	elements, ok := value.([]any)
	if !ok {
		return nil, errUnexpected
	}
	buffer = append(buffer, '{')
	var text []byte
	for i, element := range elements {
		if i > 0 {
			buffer = append(buffer, ',')
		}
		if element == nil {
			buffer = append(buffer, "NULL"...)
			continue
		}
		var err error
		if text, err = t.codec.text(text[:0], element); err != nil {
			return nil, err
		}
		buffer = appendElement(buffer, text)
	}
	return append(buffer, '}'), nil
}

func appendElement(buffer, text []byte) []byte {
	if len(text) > 0 && !bytes.ContainsAny(text, "{},\"\\ \t\n\r\v\f") && !bytes.EqualFold(text, []byte("null")) {
		return append(buffer, text...)
	}
	buffer = append(buffer, '"')
	for _, b := range text {
		if b == '"' || b == '\\' {
			buffer = append(buffer, '\\')
		}
		buffer = append(buffer, b)
	}
	return append(buffer, '"')
}

func (t Type) appendBinary(buffer []byte, value any) ([]byte, error) {
	if !t.IsArray {
		return t.codec.binary(buffer, value)
	}
	elements, ok := value.([]any)
	if !ok {
		return nil, errUnexpected
	}
	var hasNull uint32
	for _, element := range elements {
		if element == nil {
			hasNull = 1
		}
	}
	// The header has the number of dimensions, and for each its length and its first index. An empty array has none.
	header := []uint32{1, hasNull, t.OID, uint32(len(elements)), 1}
	if len(elements) == 0 {
		header = []uint32{0, 0, t.OID}
	}
	for _, n := range header {
		buffer = binary.BigEndian.AppendUint32(buffer, n)
	}
	for _, element := range elements {
		var err error
		if buffer, err = (Type{Scalar: t.Scalar}).AppendField(buffer, element, true); err != nil {
			return nil, err
		}
	}
	return buffer, nil
}

// encoding adapts a function for one Go type to a codec.
func encoding[T any](encode func([]byte, T) ([]byte, error)) func([]byte, any) ([]byte, error) {
	return func(buffer []byte, value any) ([]byte, error) {
		typed, ok := value.(T)
		if !ok {
			return nil, errUnexpected
		}
		return encode(buffer, typed)
	}
}
