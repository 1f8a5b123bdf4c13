package source

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const (
	maxRowBytes = 2 << 20
	dialectRows = 50
)

// delimiters are in the order that settles a tie: a comma is the likeliest to be part of a value.
var delimiters = []rune{'\t', ';', ',', '|'}

// dialect is how the start of a file looks when it is split at one delimiter.
type dialect struct {
	delimiter rune
	header    []string
	// rows were sampled; of those, agreeing have the header's width, and split have several cells.
	rows, agreeing, split int
}

// describeCSV reads the header itself, since DuckDB's sniffer skips the rows that do not suit its guess.
func (in *inspection) describeCSV(f File) (l layout, err error) {
	err = withText(in.ctx, f, func(t text) error {
		start, err := io.ReadAll(io.LimitReader(t, maxRowBytes))
		if err != nil {
			return unreadable(f, err)
		}
		start, blankLines := fromHeader(start)
		d, err := chooseDialect(f, start)
		if err != nil {
			return err
		}
		if t.marked && strings.Contains(d.header[0], "\n") {
			return fault.Invalidf("%s: the first column's name contains a line break; remove it", f.Name)
		}
		names, err := in.columnNames(f, d.header)
		l = csvLayout(names, d.delimiter, blankLines, t.compression)
		return err
	})
	return l, err
}

// fromHeader drops the blank lines before the header and counts them.
func fromHeader(start []byte) ([]byte, int) {
	if !bytes.ContainsRune(start, '\n') {
		start = bytes.ReplaceAll(start, []byte("\r"), []byte("\n"))
	}
	rest := bytes.TrimLeft(start, "\r\n")
	return rest, bytes.Count(start[:len(start)-len(rest)], []byte("\n"))
}

func chooseDialect(f File, start []byte) (dialect, error) {
	if len(bytes.TrimSpace(start)) == 0 {
		return dialect{}, fault.Invalidf("%s is empty; a CSV file needs at least a header row", f.Name)
	}
	var candidates []dialect
	for _, delimiter := range delimiters {
		if d, ok := tryDialect(start, delimiter); ok {
			candidates = append(candidates, d)
		}
	}
	if len(candidates) == 0 {
		return dialect{}, fault.Invalidf(`%s: the header has a misplaced quote; put a whole name in quotes, and write a quote inside it as ""`, f.Name)
	}
	best := slices.MaxFunc(candidates, func(a, b dialect) int { return slices.Compare(a.merit(), b.merit()) })
	for _, d := range candidates {
		if len(d.header) == 1 && d.delimiter != '|' && d.split > d.rows/2 && (len(best.header) == 1 || best.agreeing <= best.rows/2) {
			return dialect{}, fault.Invalidf("%s: the first row has no %q but the rows below do; remove any title above the header, "+
				"or put the cells in quotes if they are one column", f.Name, d.delimiter)
		}
	}
	if len(best.header) == 1 {
		best.delimiter = ','
	}
	return best, nil
}

func (d dialect) merit() []int { return []int{min(len(d.header), 2), d.agreeing, len(d.header)} }

func tryDialect(start []byte, delimiter rune) (dialect, bool) {
	reader := csv.NewReader(bytes.NewReader(start))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	header, err := reader.Read()
	if err != nil {
		return dialect{}, false
	}
	d := dialect{delimiter: delimiter, header: header}
	reader.LazyQuotes = true
	for ; d.rows < dialectRows; d.rows++ {
		row, err := reader.Read()
		if err != nil {
			break
		}
		if len(row) == len(header) {
			d.agreeing++
		}
		if len(row) > 1 {
			d.split++
		}
	}
	return d, true
}

func csvLayout(names []string, delimiter rune, blankLines int, compression string) layout {
	guess := allForms
	if delimiter == ';' {
		// Semicolons come from countries where 1.234 is a thousand.
		guess &^= dottedForm
	}
	l := layout{function: "read_csv"}
	columns := make([]string, len(names))
	for i, name := range names {
		l.inputs = append(l.inputs, input{name: name, dataType: textType, guess: guess, emptyIsNull: true})
		columns[i] = alias(i) + ": 'VARCHAR'"
	}
	// DuckDB overlooks surplus cells that spell NULL, so NULL gets a spelling that no cell can have.
	// With one column, though, a blank line is a row.
	null := "chr(10)"
	if len(names) == 1 {
		null = "''"
	}
	l.options = fmt.Sprintf(`, auto_detect = false, header = true, skip = %d, delim = %s, quote = '"', escape = '"', strict_mode = true, `+
		`nullstr = %s, allow_quoted_nulls = false, max_line_size = %d, compression = '%s', columns = {%s}`,
		blankLines, sqltext.String(string(delimiter)), null, maxRowBytes, compression, strings.Join(columns, ", "))
	return l
}
