// Package plaintext reads the small text files that people write by hand, or save from a spreadsheet.
package plaintext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLong means that a text has more bytes than its reader allows.
var ErrTooLong = errors.New("the text is too long")

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns a text of at most limit bytes, with a line feed at each line's end. It takes UTF-8, and UTF-16 with a
// byte order mark. Its errors quote nothing of the text.
func Read(r io.Reader, limit int) (string, error) {
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, decoder), int64(limit)+1))
	beforeNUL, _, hasNUL := bytes.Cut(content, []byte{0})
	text := lineEnds.Replace(string(beforeNUL))
	switch {
	case hasNUL || errors.Is(err, encoding.ErrInvalidUTF8):
		line := 1 + strings.Count(text, "\n")
		return "", fmt.Errorf("line %d is not text in UTF-8; save the file as UTF-8", line)
	case err != nil:
		return "", err
	case len(content) > limit:
		return "", ErrTooLong
	}
	return text, nil
}
