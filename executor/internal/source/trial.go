package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/internal/fault"
)

// tryReading runs the reading, over all rows if thorough, so that what fails does so with a clear error.
func (in *inspection) tryReading() error {
	limit := in.sampleLimit()
	if in.Thorough {
		limit = ""
	} else if in.format != parquetFormat && len(in.Types) == 0 {
		return nil // every type came from this very sample
	}
	if err := in.exhaust(union(in.parts, in.selectColumns), limit); err != nil {
		return in.locate(err, limit, func(p part) string { return in.selectWith(p, true) })
	}
	return nil
}

// exhaust hashes the values, since DuckDB would answer a plain count from a footer.
func (in *inspection) exhaust(query, limit string) error {
	_, err := in.db.ExecContext(in.ctx, "SELECT max(hash(*COLUMNS(*))) FROM (FROM ("+query+")"+limit+")")
	return err
}

// locate explains a failure by the first file that also fails on its own.
func (in *inspection) locate(failure error, limit string, query func(part) string) error {
	for _, p := range in.parts {
		for _, f := range p.files {
			if err := in.exhaust(query(part{p.layout, []File{f}}), limit); err != nil {
				return in.explain(f, err)
			}
		}
	}
	return in.explain(in.parts[0].files[0], failure)
}

var (
	csvLine    = regexp.MustCompile(`^[\w ]+: CSV Error on Line: (\d+)`)
	cellCounts = regexp.MustCompile(`(?s).*\nExpected Number of Columns: (\d+) Found: (\d+)`)

	csvCauses = []struct{ sign, meaning string }{
		{"\nInvalid unicode", "the text is not UTF-8; save the file as UTF-8"},
		{"unterminated quote", `a quoted cell is not closed, or text follows its closing quote; close it, and write a quote inside a cell as ""`},
		{"Maximum line size", "a row is longer than 2 MB; look for a quote that is not closed, or use JSON Lines or Parquet"},
		{"does not support a full read", "a row is longer than 2 MB; look for a quote that is not closed, or use JSON Lines or Parquet"},
		{"state machine reached an invalid state", "line endings are mixed, or a quote is misplaced; save the file again with one kind of line ending"},
	}
	machineFailures = []duckdb.ErrorType{duckdb.ErrorTypeOutOfMemory, duckdb.ErrorTypeInternal, duckdb.ErrorTypeFatal}
)

// explain words an error of DuckDB anew, as its own words quote the file.
func (in *inspection) explain(f File, err error) error {
	message, place := err.Error(), f.Name
	summary, _, _ := strings.Cut(message, "\n")
	if misfit, ok := strings.CutPrefix(summary, "Invalid Input Error: "+misfitPrefix); ok {
		return fault.Invalidf("%s: %s%s", place, misfitPrefix, misfit)
	}
	if line := csvLine.FindStringSubmatch(message); line != nil {
		place += ", line " + line[1]
	}
	if counts := cellCounts.FindStringSubmatch(message); counts != nil {
		return raggedRow(place, counts[1], counts[2])
	}
	for _, cause := range csvCauses {
		if in.format == csvFormat && strings.Contains(message, cause.sign) {
			return fault.Invalidf("%s: %s", place, cause.meaning)
		}
	}
	if in.Protected {
		summary = "the details are withheld, since the file is protected"
	}
	if failure, ok := errors.AsType[*duckdb.Error](err); ok && slices.Contains(machineFailures, failure.Type) {
		return fmt.Errorf("%s: DuckDB ran out of memory or failed (%s); try with smaller files", place, summary)
	}
	return fault.Invalidf("%s: cannot be read as %s (%s); check that the file is complete and of this format, and that its columns have the types of the table",
		place, in.format, summary)
}

func raggedRow(place, expected, found string) error {
	amount := "more"
	if len(found) < len(expected) || len(found) == len(expected) && found < expected {
		amount = "fewer"
	}
	return fault.Invalidf("%s: the row has %s cells than the %s of the header; put cells that contain the delimiter in quotes, "+
		"and remove titles, notes and incomplete rows", place, amount, expected)
}
