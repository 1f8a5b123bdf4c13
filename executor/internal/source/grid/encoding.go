package grid

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/sluice-data/sluice/executor/internal/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

// UTF8 is the encoding that needs no conversion.
const UTF8 = "utf-8"

const western = "windows-1252"

var byteOrderMarks = [][2]string{
	{"\xff\xfe\x00\x00", "utf-32le"}, {"\x00\x00\xfe\xff", "utf-32be"}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"}, {byteOrderMark, UTF8},
}

// Encoding finds the encoding of a text file, and a note if that was a guess. Unless it is thorough,
// it trusts a start that is UTF-8.
func (f File) Encoding(ctx context.Context, o Options) (name, note string, err error) {
	t, err := f.openBytes(ctx)
	if err != nil {
		return "", "", err
	}
	defer t.Close()
	switch {
	case t.startsWith("PK\x03\x04"), t.startsWith("\xd0\xcf\x11\xe0"):
		return "", "", fault.Invalidf("%s is a spreadsheet or an archive, not text; save it as .xlsx or as CSV, or set %s to xlsx", f.Name, dialect.Fix("format"))
	case t.startsWith("PAR1\x15"):
		return "", "", fault.Invalidf("%s is a Parquet file; give it the extension .parquet, or set %s to parquet", f.Name, dialect.Fix("format"))
	}
	for _, mark := range byteOrderMarks {
		if t.startsWith(mark[0]) {
			return mark[1], "", nil
		}
	}
	if o.Encoding != "" {
		if from, err := dialect.Encoding(o.Encoding); from == nil {
			return UTF8, "", err
		}
		return o.Encoding, "", nil
	}
	start, _ := t.Peek(512) // a failure recurs below
	switch zeros := zerosByParity(start); {
	case zeros[1] > len(start)/8 && zeros[0] <= zeros[1]/4:
		name = "utf-16le"
	case zeros[0] > len(start)/8 && zeros[1] <= zeros[0]/4:
		name = "utf-16be"
	case zeros[0]+zeros[1] > max(len(start)/8, 2):
		return "", "", fault.Invalidf("%s is not text; check the file, or set %s", f.Name, dialect.Fix("encoding"))
	default:
		return f.byteEncoding(t, o)
	}
	return name, "is read as " + name, nil
}

func zerosByParity(content []byte) (zeros [2]int) {
	for i, b := range content {
		if b == 0 {
			zeros[i%2]++
		}
	}
	return zeros
}

func (f File) byteEncoding(t *Text, o Options) (name, note string, err error) {
	e, err := weigh(t.Reader, o.Thorough || o.Convert)
	switch {
	case err != nil:
		return "", "", f.Unreadable(err)
	case e.invalid == 0:
		return UTF8, "", nil
	case o.Earlier.Encoding != "" && !e.mixed():
		return o.Earlier.Encoding, "is read as " + o.Earlier.Encoding + ", like earlier files", nil
	case e.mixed():
		return "", "", f.wrong(e.line, "the text is not UTF-8, though other lines are; correct the line, or set %s", dialect.Fix("encoding"))
	case 10*e.odd > e.invalid:
		return "", "", f.wrong(e.line, "the text is not UTF-8, and does not look like Windows-1252; set %s, as in windows-1250, windows-1251, cp850, macintosh or shift_jis",
			dialect.Fix("encoding"))
	}
	return western, "is not UTF-8, and is read as " + western + "; if letters come out wrong, set " + dialect.Fix("encoding"), nil
}

// evidence counts what lies beyond ASCII in a file.
type evidence struct {
	valid   int // lines that are UTF-8
	broken  int // lines that are not
	invalid int // bytes in those
	odd     int // of those, the ones that western text would not have there
	line    int // the first broken one
}

func (e evidence) mixed() bool { return e.valid > 0 && 20*e.valid >= e.broken }

func weigh(content io.Reader, whole bool) (e evidence, err error) {
	lines := bufio.NewScanner(content)
	lines.Buffer(make([]byte, 64<<10), 2*maxRowBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\r'); end >= 0 && len(data) > 32<<10 && bytes.IndexByte(data, '\n') < 0 {
			return end + 1, data[:end], nil
		}
		if len(data) > maxRowBytes {
			return len(data), bytes.ToValidUTF8(data, nil), nil // the reader will judge so long a line
		}
		return bufio.ScanLines(data, atEOF)
	})
	for number, read := 1, 0; (whole || e.broken > 0 || read < sampleBytes) && lines.Scan(); number++ {
		line := lines.Bytes()
		read += len(line) + 1
		switch {
		case !utf8.Valid(line):
			e.line = cmp.Or(e.line, number)
			e.addBroken(line)
		case utf8.RuneCount(line) < len(line):
			e.valid++
		}
	}
	return e, lines.Err()
}

func (e *evidence) addBroken(line []byte) {
	e.broken++
	at := func(i int) rune {
		if i < 0 || i >= len(line) {
			return ' '
		}
		return charmap.Windows1252.DecodeByte(line[i])
	}
	for i, b := range line {
		if b < utf8.RuneSelf {
			continue
		}
		e.invalid++
		before, r, after := at(i-1), at(i), at(i+1)
		switch {
		case r == utf8.RuneError || unicode.IsControl(r) || r == 'ƒ',
			before >= utf8.RuneSelf && after >= utf8.RuneSelf && unicode.IsLetter(r) && unicode.IsLetter(before) && unicode.IsLetter(after),
			unicode.IsUpper(r) && unicode.IsLower(before),
			!unicode.IsLetter(r) && unicode.IsLetter(before) && unicode.IsLetter(after) && !strings.ContainsRune("’‘´–—·…°\u00a0\u00ad", r),
			strings.ContainsRune("¤¦¨¬¯¶¸†‡ˆ˜", r):
			e.odd++
		}
	}
}
