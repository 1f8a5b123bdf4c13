package values

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice-data/sluice/internal/rowjson"
)

var appendString = encoding(func(buffer []byte, text string) ([]byte, error) { return append(buffer, text...), nil })

func asString(data []byte) (string, error) { return string(data), nil }

var textCodec = codec{text: appendString, binary: appendString, fromBinary: asString}

var boolCodec = codec{
	text:       appendBool('f', 't'),
	binary:     appendBool(0, 1),
	fromBinary: func(data []byte) (string, error) { return strconv.FormatBool(data[0] != 0), nil },
	fromText: func(text string) (string, error) {
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "t", "true", "y", "yes", "on", "1":
			return "true", nil
		case "f", "false", "n", "no", "off", "0":
			return "false", nil
		}
		return "", errMalformed
	},
}

func appendBool(no, yes byte) func([]byte, any) ([]byte, error) {
	return encoding(func(buffer []byte, value bool) ([]byte, error) {
		if value {
			return append(buffer, yes), nil
		}
		return append(buffer, no), nil
	})
}

var jsonCodec = codec{text: appendJSON, binary: appendJSON, fromBinary: asString}

// jsonbCodec is only for parameters. In binary, a version comes before the text.
var jsonbCodec = codec{fromBinary: func(data []byte) (string, error) {
	text, ok := bytes.CutPrefix(data, []byte{1})
	if !ok {
		return "", errMalformed
	}
	return string(text), nil
}}

func appendJSON(buffer []byte, value any) ([]byte, error) {
	encoded, err := rowjson.Value(value)
	if err != nil {
		return nil, errUnexpected
	}
	return append(buffer, encoded...), nil
}

// The engine gives bytes in base64.
var bytesCodec = codec{
	text: encoding(func(buffer []byte, encoded string) ([]byte, error) {
		data, err := base64.StdEncoding.DecodeString(encoded)
		return hex.AppendEncode(append(buffer, `\x`...), data), err
	}),
	binary: encoding(func(buffer []byte, encoded string) ([]byte, error) {
		return base64.StdEncoding.AppendDecode(buffer, []byte(encoded))
	}),
	fromBinary: func(data []byte) (string, error) { return BlobText(data), nil },
	fromText: func(text string) (string, error) {
		data, err := decodeBytea(text)
		if err != nil {
			return "", errMalformed
		}
		return BlobText(data), nil
	},
}

// decodeBytea reads the hex format, or the older one with octal escapes.
func decodeBytea(text string) ([]byte, error) {
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		return hex.DecodeString(digits)
	}
	var data []byte
	for text != "" {
		b, length := text[0], 1
		if strings.HasPrefix(text, `\\`) {
			length = 2
		} else if b == '\\' {
			octal, err := strconv.ParseUint(text[1:min(4, len(text))], 8, 8)
			if err != nil || len(text) < 4 {
				return nil, errMalformed
			}
			b, length = byte(octal), 4
		}
		data, text = append(data, b), text[length:]
	}
	return data, nil
}

// BlobText writes bytes as the text that DuckDB casts to them.
func BlobText(data []byte) string {
	text := make([]byte, 0, 4*len(data))
	for i := range data {
		text = hex.AppendEncode(append(text, `\x`...), data[i:i+1])
	}
	return string(text)
}

var uuidCodec = codec{
	text: appendString,
	binary: encoding(func(buffer []byte, text string) ([]byte, error) {
		id, err := uuid.Parse(text)
		if err != nil {
			return nil, errUnexpected
		}
		return append(buffer, id[:]...), nil
	}),
	fromBinary: func(data []byte) (string, error) { return uuid.UUID(data).String(), nil },
}

// In binary, the number of bits comes before the bits.
var bitsCodec = codec{
	text: appendString,
	binary: encoding(func(buffer []byte, bits string) ([]byte, error) {
		packed := make([]byte, (len(bits)+7)/8)
		for i, bit := range []byte(bits) {
			packed[i/8] |= (bit - '0') << (7 - i%8)
		}
		return append(binary.BigEndian.AppendUint32(buffer, uint32(len(bits))), packed...), nil
	}),
	fromBinary: func(data []byte) (string, error) {
		if len(data) < 4 || len(data)-4 != (int(binary.BigEndian.Uint32(data))+7)/8 {
			return "", errMalformed
		}
		var bits strings.Builder
		for _, b := range data[4:] {
			fmt.Fprintf(&bits, "%08b", b)
		}
		return bits.String()[:binary.BigEndian.Uint32(data)], nil
	},
}
