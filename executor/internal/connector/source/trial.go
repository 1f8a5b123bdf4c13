package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/internal/fault"
)

// tryReading runs the reading over the sample, or over all rows if Thorough, so that a failure gets a clear error.
func (in *inspection) tryReading() error {
	limit := in.sampleLimit()
	if in.Thorough {
		limit = ""
	} else if in.format != parquetFormat && len(in.Types) == 0 && !in.mustTry {
		return nil // every type came from this very sample
	}
	if err := in.readAll(union(in.parts, in.selectColumns), limit); err != nil {
		return in.locate(err, limit, func(p part) string { return in.selectWith(p, true) })
	}
	return nil
}

// readAll runs a query and discards its rows. It hashes the values, since DuckDB would answer a plain count from a
// file's footer.
func (in *inspection) readAll(query, limit string) error {
	_, err := in.db.ExecContext(in.ctx, "SELECT max(hash(*COLUMNS(*))) FROM (FROM ("+query+")"+limit+")")
	return err
}

// locate explains a failure by finding the first file on which the query also fails alone.
func (in *inspection) locate(failure error, limit string, query func(part) string) error {
	if !in.convert && slices.ContainsFunc(in.parts, func(p part) bool { return p.function == "read_csv" }) {
		return errNotDirect
	}
	for _, p := range in.parts {
		for _, f := range p.files {
			if err := in.readAll(query(part{p.layout, []File{f}}), limit); err != nil {
				return in.explain(f, err)
			}
		}
	}
	return in.explain(in.parts[0].files[0], failure)
}

// errNotDirect means that DuckDB's reader failed on CSV files. Package grid can either read them or name the line that
// is wrong.
var errNotDirect = errors.New("the files cannot be read directly")

var machineFailures = []duckdb.ErrorType{duckdb.ErrorTypeOutOfMemory, duckdb.ErrorTypeInternal, duckdb.ErrorTypeFatal}

// explain rewords an error of DuckDB, whose own message quotes the file.
func (in *inspection) explain(f File, err error) error {
	message := err.Error()
	place := f.Name
	summary, _, _ := strings.Cut(message, "\n")
	// The reading's SQL raises this with error(), so only its text comes back. The match is at the very start of the
	// message, where neither a file's content nor SQL from a user can appear.
	if misfit, ok := strings.CutPrefix(summary, "Invalid Input Error: "+misfitPrefix); ok {
		return fault.Invalidf("%s: %s%s", place, misfitPrefix, misfit)
	}
	if in.Protected {
		summary = "the details are withheld, since the file is protected"
	}
	if failure, ok := errors.AsType[*duckdb.Error](err); ok && slices.Contains(machineFailures, failure.Type) {
		return fmt.Errorf("%s: DuckDB ran out of memory or failed (%s); try with smaller files", place, summary)
	}
	return fault.Invalidf(
		"%s: cannot be read as %s (%s); check that the file is complete and of this format, "+
			"and that its columns have the types of the table",
		place,
		in.format,
		summary,
	)
}
