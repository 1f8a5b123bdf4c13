// Package jsonnumber keeps the numbers of a JSON document as they are written.
//
// DuckDB reads a number with a fraction or an exponent as a double, even where it is asked for text. So 1.10 becomes
// 1.1, and a long fraction loses digits. A number in quotes reaches its column unchanged.
package jsonnumber

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// DoubleDigits is how many digits a double always keeps.
const DoubleDigits = 15

// MayChange reports whether DuckDB may give a number back in another spelling.
func MayChange(number []byte) bool {
	point := -1
	for i, c := range number {
		switch c {
		case 'e', 'E':
			return true
		case '.':
			point = i
		}
	}
	if point < 0 {
		return string(number) == "-0"
	}
	fraction := number[point+1:]
	padded := len(fraction) > 1 && fraction[len(fraction)-1] == '0'
	tiny := bytes.HasPrefix(fraction, []byte("0000")) // which gets an exponent
	return padded || tiny || len(number) > DoubleDigits
}

// LosesDigits reports whether a number with a fraction or an exponent has more digits than a double keeps.
func LosesDigits(number []byte) bool {
	hasExponent := bytes.ContainsAny(number, "eE")
	isLongFraction := len(number) > DoubleDigits && bytes.ContainsRune(number, '.')
	if !hasExponent && !isLongFraction {
		return false
	}
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return true
	}
	// A program prints a double with the fewest digits that tell it from others, or with as many as it is asked for.
	var writtenDigits, printed, printedDigits [32]byte
	written := appendSignificant(writtenDigits[:0], number)
	for _, decimals := range []int{-1, len(written) - 1} {
		asDouble := strconv.AppendFloat(printed[:0], value, 'e', decimals, 64)
		if bytes.Equal(written, appendSignificant(printedDigits[:0], asDouble)) {
			return false
		}
	}
	return true
}

// appendSignificant appends a number's digits before its exponent, without the zeros around them.
func appendSignificant(digits, number []byte) []byte {
	for _, c := range number {
		if c == 'e' || c == 'E' {
			break
		}
		if c >= '0' && c <= '9' {
			digits = append(digits, c)
		}
	}
	return bytes.Trim(digits, "0")
}

// Quoter puts numbers in quotes. It is not safe for concurrent use.
type Quoter struct {
	// Wanted says whether to quote a number. It is asked only about those that MayChange.
	Wanted func(at jsontext.Pointer, number []byte) bool
	// MayBeWanted is an optional shortcut: a document is parsed only if it is true for one of the numbers. It gets the
	// key before the number, or nil if there is none or the key has escapes.
	MayBeWanted func(key, number []byte) bool

	decoder jsontext.Decoder
}

// Quote returns a copy of a document with the wanted numbers in quotes. It returns nil if there are none, or it is no
// JSON.
func (q *Quoter) Quote(document []byte) []byte {
	if !q.mayHaveWanted(document) {
		return nil
	}
	q.decoder.Reset(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	var quoted []byte
	copied := 0
	for {
		number, err := q.nextNumber()
		if errors.Is(err, io.EOF) && quoted != nil {
			return append(quoted, document[copied:]...)
		}
		if err != nil {
			return nil
		}
		if !MayChange(number) || !q.Wanted(q.decoder.StackPointer(), number) {
			continue
		}
		end := int(q.decoder.InputOffset())
		quoted = append(quoted, document[copied:end-len(number)]...)
		quoted = strconv.AppendQuote(quoted, string(number))
		copied = end
	}
}

func (q *Quoter) nextNumber() ([]byte, error) {
	for q.decoder.PeekKind() != '0' {
		if _, err := q.decoder.ReadToken(); err != nil {
			return nil, err
		}
	}
	return q.decoder.ReadValue()
}

// mayHaveWanted is a quick scan that saves parsing most documents. It looks for numbers after each colon, comma and
// opening bracket. It does not skip strings, so it has false positives, but no false negatives.
func (q *Quoter) mayHaveWanted(document []byte) bool {
	for at := 0; at < len(document); at++ {
		if c := document[at]; c != ':' && c != ',' && c != '[' {
			continue
		}
		start := at + 1
		for start < len(document) && document[start] <= ' ' {
			start++
		}
		end := start
		for end < len(document) && isOfNumber(document[end], end == start) {
			end++
		}
		number := document[start:end]
		if MayChange(number) && (q.MayBeWanted == nil || q.MayBeWanted(keyBefore(document[:at+1]), number)) {
			return true
		}
		at = end - 1
	}
	return false
}

// keyBefore returns the key that a text ends in, if it is written plainly, as in "key":.
func keyBefore(text []byte) []byte {
	text, isKey := bytes.CutSuffix(text, []byte(`":`))
	if !isKey {
		return nil
	}
	quote := bytes.LastIndexByte(text, '"')
	if quote < 1 || bytes.IndexByte(text[quote-1:], '\\') >= 0 {
		return nil
	}
	return text[quote+1:]
}

func isOfNumber(c byte, first bool) bool {
	return c >= '0' && c <= '9' || c == '-' || !first && (c == '.' || c == 'e' || c == 'E' || c == '+')
}
