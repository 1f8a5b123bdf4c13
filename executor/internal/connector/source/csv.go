package source

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
	"github.com/sluice-data/sluice/internal/sqltext"
)

func (in *inspection) gridOptions() grid.Options {
	return grid.Options{
		Dialect: in.Dialect, Earlier: in.Earlier, Types: in.Types, Declared: in.declaredNames, Seen: in.seenNames,
		Protected: in.Protected, NamesNeedProof: in.NamesNeedProof, Thorough: in.Thorough, Convert: in.convert,
	}
}

// gatherNames collects the texts that are already known to be column names, and so cannot be data.
func (in *inspection) gatherNames() {
	in.declaredNames, in.seenNames = map[string]bool{}, map[string]bool{}
	maps.Copy(in.declaredNames, in.Named)
	maps.Copy(in.declaredNames, in.Declared)
	for name := range in.DateFormats {
		in.declaredNames[name] = true
	}
	for name := range in.Types {
		in.seenNames[name] = true
	}
	for _, c := range in.Before {
		in.seenNames[strings.ToLower(c.Name)] = true
	}
}

// describeGrid adds a CSV or xlsx file to the parts. Package grid finds the table in it, since DuckDB's sniffer skips
// the rows that do not suit its guess.
func (in *inspection) describeGrid(f File) error {
	find := grid.CSV
	if in.format == xlsxFormat {
		find = grid.XLSX
	}
	t, err := find(in.ctx, f.grid(), in.gridOptions())
	if err != nil {
		return err
	}
	in.noteFile(f, t.Notes...)
	if t.Sheet != "" {
		in.learnt.Sheet = grid.SheetKey(t.Sheet)
	} else if len(t.Names) > 1 {
		in.learnt.Separator = t.Separator
		in.separators += t.Separator
	}
	in.learnEncoding(t.Encoding)
	var l layout
	for i, name := range t.Names {
		from := input{name: name, dataType: textType, ownType: textType, guess: allForms, emptyIsNull: true}
		if t.Cells != nil {
			from.cells = t.Cells[i]
		}
		l.inputs = append(l.inputs, from)
		in.seenNames[strings.ToLower(name)] = true
	}
	if t.Direct {
		l.function = "read_csv"
		l.options = csvOptions(t)
		l.filter = dataOnly(t.Header())
	} else {
		l.function = feedFunction
		f.feed = in.feeds.add(len(t.Names), func(ctx context.Context) (rows, error) { return t.Rows(ctx) })
	}
	in.addPart(f, l)
	return nil
}

// learnEncoding remembers an encoding for later loads, unless it is a UTF encoding, which any file shows by itself.
func (in *inspection) learnEncoding(name string) {
	if name != "" && !strings.HasPrefix(strings.ToLower(name), "utf") {
		in.learnt.Encoding = name
	}
}

func csvOptions(t *grid.Table) string {
	columns := make([]string, len(t.Names))
	for i := range columns {
		columns[i] = alias(i) + ": 'VARCHAR'"
	}
	// DuckDB overlooks surplus cells that spell NULL, so NULL gets a spelling that no cell can have.
	return fmt.Sprintf(
		`, auto_detect = false, header = true, delim = %s, quote = '"', escape = '"', strict_mode = true, `+
			`nullstr = chr(10), allow_quoted_nulls = false, max_line_size = %d, compression = '%s', columns = {%s}`,
		sqltext.String(t.Separator),
		grid.DirectRowBytes,
		t.Compression,
		strings.Join(columns, ", "),
	)
}

// dataOnly returns a WHERE clause that raises an error at an empty row or a repeated header, which a direct read would
// take for data.
func dataOnly(header []string) string {
	if len(header) == 1 {
		return ""
	}
	cells := make([]string, len(header))
	for i := range cells {
		cells[i] = alias(i)
	}
	return fmt.Sprintf(
		` WHERE CASE WHEN c0 >= '!' AND c1 <> %s THEN true WHEN c1 = %[1]s AND contains(c0, `+
			`%s) OR regexp_full_match(concat(%s), '[\s\pZ]*') `+
			`THEN error('a row is not data') ELSE true END`,
		sqltext.String(header[1]),
		sqltext.String(header[0]),
		strings.Join(cells, ", "),
	)
}
