package grid

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

// separators are in the order of preference for a tie. A comma is more likely than the first two to be part of a value.
var separators = []byte{'\t', ';', ',', '|'}

var separatorLine = regexp.MustCompile(`^"?sep=([\t -~])"?[;,\t]*[\r\n]`)

// delimited is a text file, and how it splits into rows.
type delimited struct {
	File
	encoding  string
	separator byte
	padded    bool
	skip      int
}

// CSV finds the table in a text file.
func CSV(ctx context.Context, f File, o Options) (*Table, error) {
	encoding, note, err := f.Encoding(ctx, o)
	if err != nil {
		return nil, err
	}
	d := &delimited{File: f, encoding: encoding}
	t := &Table{File: f, Encoding: encoding, open: d.open}
	if note != "" {
		t.note("%s", note)
	}
	if err := d.sniff(ctx, t, o); err != nil {
		return nil, err
	}
	t.Separator = string(d.separator)
	sample, err := t.locateTable(ctx, o)
	if err != nil {
		return nil, err
	}
	t.Direct = encoding == UTF8 && !d.padded && d.skip == 0 && !o.Convert && t.hasPlainHeader()
	if t.Direct && !o.Thorough && o.Footer == nil && len(sample) == sampleRows && t.width > 1 &&
		!slices.ContainsFunc(sample, t.isSuspect) {
		if clean, err := d.endsInData(ctx, t); clean || err != nil {
			t.nameColumns(slices.Repeat([]bool{true}, t.width))
			return t, err
		}
	}
	return t, t.survey(ctx, o)
}

// sniff finds the separator from the start of the file.
func (d *delimited) sniff(ctx context.Context, t *Table, o Options) error {
	text, err := d.Open(ctx, d.encoding)
	if err != nil {
		return err
	}
	defer text.Close()
	t.Compression = text.Compression
	declared := o.Separator
	first, _ := text.Peek(4096) // a failure recurs below
	if match := separatorLine.FindSubmatch(first); match != nil {
		declared = cmp.Or(declared, string(match[1]))
		d.skip = 1
	}
	if o.Skip != nil {
		d.skip = max(d.skip, *o.Skip)
	}
	skipLines(text.Reader, d.skip)
	content, err := io.ReadAll(io.LimitReader(text, sampleBytes))
	if err != nil {
		return d.Unreadable(err)
	}
	start := string(content)
	if declared != "" {
		d.separator = declared[0]
	} else {
		d.separator = guessSeparator(start, o.Earlier.Separator)
		if d.separator != ',' {
			t.note("is split at %q", d.separator)
		}
	}
	d.padded = isPadded(start, d.separator)
	return nil
}

// guessSeparator returns the separator that splits the most rows into the same number of cells.
func guessSeparator(start, earlier string) byte {
	best, most := byte(','), 0
	for _, separator := range append([]byte(earlier), separators...) {
		p := parser{text: start, separator: separator}
		widths, agreeing := map[int]int{}, 0
		for range 200 {
			r, err := p.next()
			if err != nil {
				break
			}
			if width := len(r.cells); width > 1 {
				widths[width]++
				agreeing = max(agreeing, widths[width])
			}
		}
		if agreeing > most {
			best, most = separator, agreeing
		}
	}
	return best
}

// isPadded reports whether a space follows every separator that a cell follows.
func isPadded(start string, separator byte) bool {
	p := parser{text: start, separator: separator}
	spaces := 0
	for range 50 {
		r, err := p.next()
		if err != nil {
			break
		}
		hasQuoted := strings.Contains(r.text, string(separator)+` "`) || strings.Contains(r.text, string(separator)+`"`)
		for _, cell := range r.cells[1:] {
			if strings.HasPrefix(cell, " ") {
				spaces++
			} else if cell != "" && !hasQuoted {
				return false
			}
		}
	}
	return spaces > 0
}

// endsInData reports whether the file's last line looks like data. If that line is only a part of a row, the answer is
// false, which only costs a survey.
func (d *delimited) endsInData(ctx context.Context, t *Table) (bool, error) {
	end, err := d.end(ctx, 64<<10)
	if err != nil {
		return false, err
	}
	text := strings.TrimRight(string(end), "\r\n")
	p := parser{text: text[strings.LastIndexAny(text, "\r\n")+1:], separator: d.separator}
	last, failure := p.next()
	return failure == nil && !t.isSuspect(last), nil
}

func (d *delimited) open(ctx context.Context) (cursor, error) {
	text, err := d.Open(ctx, d.encoding)
	if err != nil {
		return nil, err
	}
	skipLines(text.Reader, d.skip)
	p := parser{source: text, separator: d.separator, padded: d.padded, line: d.skip}
	return &textCursor{file: d, text: text, parser: p}, nil
}

type textCursor struct {
	file   *delimited
	text   *Text
	parser parser
}

func (c *textCursor) next() (row, error) {
	r, err := c.parser.next()
	if syntax, ok := errors.AsType[syntaxError](err); ok {
		return r, c.file.errorAt(syntax.line, "%s", syntax.cause)
	}
	switch {
	case errors.Is(err, io.EOF):
	case err != nil:
		err = c.file.Unreadable(err)
	case c.file.encoding == UTF8 && !utf8.ValidString(r.text):
		err = c.file.errorAt(r.line, "the text is not UTF-8; correct the line, or set %s", dialect.Fix("encoding"))
	case c.file.encoding != UTF8 && strings.Contains(r.text, "\ufffd"): // a decoder's mark for bad bytes
		err = c.file.errorAt(
			r.line,
			"the text is not %s; correct the line, or set %s",
			c.file.encoding,
			dialect.Fix("encoding"),
		)
	}
	return r, err
}

func (c *textCursor) irregular() bool { return c.parser.irregular }

func (c *textCursor) close() { c.text.Close() }
