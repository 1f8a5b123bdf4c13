package grid

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strings"
)

const maxRowBytes = 32 << 20

// syntaxError is text that is not CSV. It never quotes the file.
type syntaxError struct {
	line  int
	cause string
}

func (e syntaxError) Error() string { return e.cause }

var errIncomplete = errors.New("the row goes on beyond the text at hand")

// parser splits text into rows, as RFC 4180 does, but at any separator and line end. Unlike encoding/csv,
// it keeps blank lines and what is inside quotes as they are.
type parser struct {
	source    io.Reader // nil once text is all that is left
	text      string
	separator byte
	padded    bool // a space follows each separator
	line      int  // how many have been read
	cells     []string

	lineEnd string
	// irregular is set once the text has something that DuckDB would read differently, or not at all.
	irregular bool
}

// next returns a row that is valid until the next call, or io.EOF.
func (p *parser) next() (row, error) {
	for {
		if p.text == "" && p.source == nil {
			return row{}, io.EOF
		}
		r, err := p.parse()
		if !errors.Is(err, errIncomplete) {
			return r, err
		}
		if len(p.text) > maxRowBytes {
			return row{}, syntaxError{
				p.line + 1,
				"the row is longer than 32 MiB; look for a quote that is not closed, or use JSON Lines or Parquet",
			}
		}
		var more strings.Builder
		size := min(max(64<<10, len(p.text)), maxRowBytes+1-len(p.text))
		more.Grow(len(p.text) + size)
		more.WriteString(p.text)
		if _, err := io.CopyN(&more, p.source, int64(size)); errors.Is(err, io.EOF) {
			p.source = nil
		} else if err != nil {
			return row{}, err
		}
		p.text = more.String()
	}
}

func (p *parser) parse() (row, error) {
	text := p.text
	at, breaks := 0, 0
	for p.cells = p.cells[:0]; ; at++ {
		start := p.skipSpaces(at)
		var cell string
		if start < len(text) && text[start] == '"' {
			end := closingQuote(text, start+1)
			if end < 0 && p.source != nil {
				return row{}, errIncomplete
			}
			if end < 0 {
				return row{}, syntaxError{
					p.line + breaks + 1,
					`a quoted cell is not closed; close it, and write a quote inside a cell as ""`,
				}
			}
			cell = strings.ReplaceAll(text[start+1:end], `""`, `"`)
			breaks += lineBreaks(cell)
			after := p.skipSpaces(end + 1)
			p.irregular = p.irregular || start > at || after > end+1
			at = after
			if at < len(text) && !p.endsCell(text[at]) {
				return row{}, syntaxError{
					p.line + breaks + 1,
					`text follows a closing quote, or an earlier quote is not closed; ` +
						`write a quote inside a quoted cell as ""`,
				}
			}
		} else {
			if p.padded && start > at && len(p.cells) > 0 {
				at++
			}
			for start = at; at < len(text) && !p.endsCell(text[at]); {
				at++
			}
			cell = text[start:at]
		}
		p.cells = append(p.cells, cell)
		if at == len(text) || text[at] != p.separator {
			return p.finish(at, breaks)
		}
	}
}

func (p *parser) finish(end, breaks int) (row, error) {
	rest := p.text[end:]
	if len(rest) < 3 && p.source != nil {
		return row{}, errIncomplete
	}
	lineEnd := rest[:min(1, len(rest))]
	if strings.HasPrefix(rest, "\r\n") {
		lineEnd = "\r\n"
	}
	p.lineEnd = cmp.Or(p.lineEnd, lineEnd)
	p.irregular = p.irregular || lineEnd != "" && lineEnd != p.lineEnd || end >= DirectRowBytes/2
	r := row{cells: p.cells, line: p.line + 1, text: p.text[:end]}
	p.text = rest[len(lineEnd):]
	p.line += 1 + breaks
	return r, nil
}

func (p *parser) endsCell(b byte) bool { return b == p.separator || b == '\n' || b == '\r' }

func (p *parser) skipSpaces(at int) int {
	for at < len(p.text) && p.text[at] == ' ' && p.separator != ' ' {
		at++
	}
	return at
}

func closingQuote(text string, at int) int {
	for {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		if at+1 == len(text) || text[at+1] != '"' {
			return at
		}
		at += 2
	}
}

func lineBreaks(text string) int {
	count := strings.Count(text, "\n")
	if returns := strings.Count(text, "\r"); returns > 0 {
		count += returns - strings.Count(text, "\r\n")
	}
	return count
}

// skipLines skips physical lines, without regard to quotes.
func skipLines(text *bufio.Reader, count int) {
	for count > 0 {
		b, err := text.ReadByte()
		if err != nil {
			return // the next read fails too
		}
		if next, _ := text.Peek(1); b == '\n' || b == '\r' && string(next) != "\n" {
			count--
		}
	}
}
