package dialect

import (
	"cmp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/sluice-data/sluice/internal/fault"
)

var encodingAliases = map[string]string{
	"utf-8-sig": "utf-8",
	"latin-1":   "latin1",
	"macroman":  "macintosh",
	"mac-roman": "macintosh",
	"cp932":     "shift_jis",
	"cp936":     "gbk",
	"cp949":     "euc-kr",
}

// Encoding looks a name up as browsers do, and then in IANA's list. It returns nil for UTF-8.
func Encoding(name string) (encoding.Encoding, error) {
	key := strings.ToLower(name)
	key = cmp.Or(encodingAliases[key], key)
	switch key {
	case "utf-32", "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	}
	found, err := htmlindex.Get(key)
	if err != nil {
		found, _ = ianaindex.IANA.Encoding(key) // nil if it is unknown
	}
	switch found {
	case nil, encoding.Replacement:
		return nil, fault.Invalidf(
			"the encoding %q is unknown; use a name such as utf-8, utf-16, windows-1252, iso-8859-2, "+
				"cp850 or shift_jis",
			name,
		)
	case unicode.UTF8:
		return nil, nil
	}
	return found, nil
}
