package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/sluice-data/sluice/catalog"
)

// printer writes to one stream, and remembers its first failure.
type printer struct {
	w        io.Writer
	terminal bool
	failure  error
}

func newPrinter(w io.Writer) *printer {
	file, ok := w.(*os.File)
	return &printer{w: w, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (p *printer) Write(b []byte) (n int, err error) {
	if p.failure == nil {
		n, p.failure = p.w.Write(b)
	}
	return n, p.failure
}

func (p *printer) raw(text string) { _, _ = io.WriteString(p, text) }

// line prints formatted text and a newline. Control characters are escaped, so that names and values cannot control the
// terminal.
func (p *printer) line(format string, args ...any) {
	lines := strings.Split(fmt.Sprintf(format, args...), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	p.raw(strings.Join(lines, "\n") + "\n")
}

func (p *printer) json(value any) {
	encoder := json.NewEncoder(p)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	if p.failure == nil {
		p.failure = err
	}
}

func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// table prints rows in aligned columns. The columns whose index is in right are aligned to the right.
func (p *printer) table(rows [][]string, right map[int]bool) {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			pad := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if right[i] {
				row[i] = pad + cell
			} else {
				row[i] = cell + pad
			}
		}
		p.raw(strings.TrimRight(strings.Join(row, "  "), " ") + "\n")
	}
}

// violations prints a denial. If consecutive violations have the same fix, it is printed once, after the last of them.
func (p *printer) violations(all []catalog.Violation) {
	p.objections("", all)
}

func (p *printer) warnings(all []catalog.Violation) {
	p.objections("warning: ", all)
}

// objections prints violations or warnings, each after a prefix. Neighbours with the same fix share it.
func (p *printer) objections(prefix string, all []catalog.Violation) {
	for i, v := range all {
		if v.Reason == "" {
			p.line("    %s%s: %s", prefix, v.Rule, v.Message)
			continue
		}
		p.line("    %s%s: %s", prefix, v.Rule, v.Reason)
		if len(v.Path) > 0 {
			p.line("      path: %s", strings.Join(v.Path, " -> "))
		}
		if i+1 == len(all) || all[i+1].Fix != v.Fix {
			p.line("      fix:  %s", v.Fix)
		}
	}
}

// count formats a number with its noun, as in "1 row" or "1,200 rows".
func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func classList(classes []catalog.Class) string {
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = string(class)
	}
	return strings.Join(names, ", ")
}
