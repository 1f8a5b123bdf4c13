package grid

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

// UTF8 is the encoding that needs no conversion.
const UTF8 = "utf-8"

// Encoding finds the encoding of a text file, and a note if that was a guess. Unless it is thorough,
// it takes a file that starts with plain ASCII for UTF-8.
func (f File) Encoding(ctx context.Context, o Options) (name, note string, err error) {
	t, err := f.openBytes(ctx)
	if err != nil {
		return "", "", err
	}
	defer t.Close()
	switch {
	case t.startsWith("PK\x03\x04"), t.startsWith("\xd0\xcf\x11\xe0"):
		return "", "", fault.Invalidf(
			"%s is a spreadsheet or an archive, not text; save it as .xlsx or as CSV, or set %s to xlsx",
			f.Name,
			dialect.Fix("format"),
		)
	case t.startsWith("PAR1\x15"):
		return "", "", fault.Invalidf("%s is a Parquet file; give it the extension .parquet, or set %s to parquet",
			f.Name, dialect.Fix("format"))
	}
	start, _ := t.Peek(512) // a failure recurs below
	_, name, hasMark := charset.DetermineEncoding(start, "")
	switch {
	// The mark of UTF-32 starts like that of UTF-16, and the library knows only the latter.
	case hasMark && !strings.HasPrefix(strings.ToLower(o.Encoding), "utf-32"):
		return name, "", nil
	case o.Encoding != "":
		if from, err := dialect.Encoding(o.Encoding); from == nil {
			return UTF8, "", err
		}
		return o.Encoding, "", nil
	case bytes.Count(start, []byte{0}) > max(len(start)/8, 2):
		return "", "", fault.Invalidf("%s is not text, or is UTF-16 without a byte-order mark, or UTF-32; "+
			"check the file, or set %s, as in utf-16le", f.Name, dialect.Fix("encoding"))
	}
	return f.guessEncoding(t.Reader, o)
}

// guessEncoding guesses from the first non-ASCII bytes. It has to find them itself, since the library looks at only
// 1,024 bytes.
func (f File) guessEncoding(content *bufio.Reader, o Options) (name, note string, err error) {
	limit := sampleBytes
	if o.Thorough || o.Convert {
		limit = math.MaxInt
	}
	letters, err := firstBeyondASCII(content, limit)
	if err != nil {
		return "", "", f.Unreadable(err)
	}
	if len(letters) == 0 {
		return UTF8, "", nil
	}
	// Without the space, the library would take the last letter for one that is cut off.
	_, name, _ = charset.DetermineEncoding(append(letters, ' '), "")
	switch {
	case name == UTF8:
		return UTF8, "", nil
	case o.Earlier.Encoding != "":
		return o.Earlier.Encoding, "is read as " + o.Earlier.Encoding + ", like earlier files", nil
	}
	note = "is not UTF-8, and is read as " + name + "; if letters come out wrong, set " + dialect.Fix("encoding")
	return name, note, nil
}

// firstBeyondASCII returns the first run of bytes that are not ASCII, if one starts within about limit bytes.
func firstBeyondASCII(content *bufio.Reader, limit int) ([]byte, error) {
	for passed := 0; passed < limit; {
		block, err := content.Peek(content.Size())
		if at := slices.IndexFunc(block, func(b byte) bool { return b >= utf8.RuneSelf }); at >= 0 {
			_, _ = content.Discard(at) // these bytes are in the buffer
			run, _ := content.Peek(content.Size())
			if end := slices.IndexFunc(run, func(b byte) bool { return b < utf8.RuneSelf }); end >= 0 {
				run = run[:end]
			}
			return slices.Clone(run), nil
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		_, _ = content.Discard(len(block))
		passed += len(block)
	}
	return nil, nil
}
