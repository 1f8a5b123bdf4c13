package sink

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/rowjson"
)

var formats = map[string]func(io.Writer, Delivery) error{
	"csv": writeCSV, "jsonl": writeJSONLines, "parquet": func(w io.Writer, d Delivery) error { return d.Parquet(w) },
}

func writeJSONLines(w io.Writer, d Delivery) error {
	encoder := rowjson.NewEncoder(d.Columns)
	return d.Each(func(values []any) error {
		line, err := encoder.Row(values)
		if err != nil {
			return err
		}
		_, err = w.Write(append(line, '\n'))
		return err
	})
}

// writeCSV quotes every text, so that an empty text differs from NULL.
func writeCSV(w io.Writer, d Delivery) error {
	var line []byte
	write := func(values []any) error {
		line = line[:0]
		for i, value := range values {
			if i > 0 {
				line = append(line, ',')
			}
			cell, err := csvCell(value)
			if err != nil {
				return err
			}
			line = append(line, cell...)
		}
		if len(line) == 0 {
			line = append(line, `""`...) // readers skip an empty line
		}
		_, err := w.Write(append(line, '\n'))
		return err
	}
	names := make([]any, len(d.Columns))
	for i, c := range d.Columns {
		names[i] = c.Name
	}
	if err := write(names); err != nil {
		return err
	}
	return d.Each(write)
}

// formula matches text that a spreadsheet would run as a formula: also after blanks, which some trim, and with
// full-width signs.
var formula = regexp.MustCompile(`^(?:[\t\r\n]|[\s\pZ\x00\x{FEFF}]*[-=+@＝＋－＠])`)

func csvCell(value any) (string, error) {
	quoted := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		if formula.MatchString(value) {
			value = "'" + value
		}
		return quoted(value), nil
	case []any, engine.Object:
		encoded, err := rowjson.Value(value)
		return quoted(string(encoded)), err
	}
	return fmt.Sprint(value), nil
}
