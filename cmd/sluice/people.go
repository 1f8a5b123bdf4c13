package main

import (
	"encoding/csv"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/plaintext"
)

// maxPeopleBytes is far more than the longest list of people takes, with other columns beside it.
const maxPeopleBytes = 16 << 20

// separators are the characters that spreadsheets put between cells.
const separators = ",;\t|"

// peopleList is the values of people to erase, as read from a file. Errors about it name lines, and quote no value.
type peopleList struct {
	values []string
	// lines has the line that each value stands on.
	lines []int
}

// peopleRow is a line of such a file that is not blank.
type peopleRow struct {
	line  int
	cells []string
}

// readPeople reads a file with a value on each line or, if a column is named, a CSV file with a header.
// The name "-" stands for standard input.
func (a *app) readPeople(name, column string, s contract.Subject) (peopleList, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(a.path(name)); err != nil {
			return peopleList{}, fault.Invalidf("%w; name a text file with one person on each line", err)
		}
		defer file.Close() //nolint:errcheck // it is only read
	}
	text, err := plaintext.Read(file, maxPeopleBytes)
	if errors.Is(err, plaintext.ErrTooLong) {
		return peopleList{}, fault.Invalidf("the list is too long: one erasure takes %d people; split it",
			contract.MaxErasedPeople)
	}
	if err != nil {
		return peopleList{}, fault.Invalidf("the list cannot be read: %w", err)
	}
	rows, err := splitRows(text)
	if err != nil {
		return peopleList{}, err
	}
	var list peopleList
	if column == "" {
		list, err = onlyColumn(rows, s)
	} else {
		list, err = namedColumn(rows, column)
	}
	if err == nil && len(list.values) == 0 {
		err = fault.Invalidf("the list names nobody; put one person on each line")
	}
	return list, err
}

// splitRows reads text as CSV, whose separator is the first one in it. It leaves out blank lines.
func splitRows(text string) (rows []peopleRow, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	unquoted := strings.Split(text, `"`)
	for i := 0; i < len(unquoted); i += 2 {
		if at := strings.IndexAny(unquoted[i], separators); at >= 0 {
			reader.Comma = rune(unquoted[i][at])
			break
		}
	}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, fault.Invalidf("the list has a %w; put a value with a quote in quotes, "+
				"and double that one", err)
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 {
			line, _ := reader.FieldPos(0)
			rows = append(rows, peopleRow{line: line, cells: cells})
		}
	}
}

// onlyColumn takes the one value of each row. A first row that has the name of the identifier or the subject is a
// header.
func onlyColumn(rows []peopleRow, s contract.Subject) (list peopleList, err error) {
	for i, row := range rows {
		if len(row.cells) > 1 {
			return list, fault.Invalidf("line %d of the list has several cells; name the one to take with --column, "+
				"or put a value that has a comma, a semicolon, a bar or a tab in double quotes", row.line)
		}
		value := row.cells[0]
		isHeader := i == 0 && (strings.EqualFold(value, s.By) || strings.EqualFold(value, s.Kind))
		if !isHeader {
			list.add(value, row.line)
		}
	}
	return list, nil
}

// namedColumn takes a column's values from the rows below the header.
func namedColumn(rows []peopleRow, column string) (list peopleList, err error) {
	if len(rows) == 0 {
		return list, nil
	}
	header := rows[0]
	isWanted := func(name string) bool { return strings.EqualFold(name, column) }
	at := slices.IndexFunc(header.cells, isWanted)
	if at < 0 || slices.ContainsFunc(header.cells[at+1:], isWanted) {
		return list, fault.Invalidf("line %d of the list must be a header with one column %q; "+
			"remove any lines above the header, or give --column as the header has it", header.line, column)
	}
	for _, row := range rows[1:] {
		if len(row.cells) > len(header.cells) {
			return list, fault.Invalidf("line %d of the list has more cells than the header; "+
				"put a value that has the separator in double quotes", row.line)
		}
		if at >= len(row.cells) || row.cells[at] == "" {
			return list, fault.Invalidf("line %d of the list has no %s; fill it in, or remove the line",
				row.line, column)
		}
		list.add(row.cells[at], row.line)
	}
	return list, nil
}

func (l *peopleList) add(value string, line int) {
	l.values = append(l.values, value)
	l.lines = append(l.lines, line)
}
