package engine

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/dustin/go-humanize"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

var (
	classPattern     = regexp.MustCompile(`^([A-Za-z ]{1,30}) Error: `)
	csvLinePattern   = regexp.MustCompile(`^[A-Za-z ]+: CSV Error on Line: (\d+)\n`)
	csvColumnPattern = regexp.MustCompile(`(?m)^Error when converting column "(.*?)"\. Could not convert`)
	sourcePattern    = regexp.MustCompile(`CSV|JSON|(?i:parquet)|TProtocolException|Snappy|ZSTD|GZIP`)
)

const withheld = " (the engine's own message is withheld, since it may quote protected values)"

// advice is by DuckDB's error class.
var advice = map[string]string{
	"Conversion":    "a value could not be converted, or is too large for its type; use try_cast, which gives NULL for such values, or a wider type",
	"Out of Range":  "a value or a result is out of range; cast to a wider type, or wrap the expression in try()",
	"Invalid Input": "a function refused a value, a number was divided by zero, a subquery gave more than one row, or error() was called; wrap the expression in try(), or filter such rows out",
	"IO":            "a file could not be read; check that the lake's files are intact",
	"Binder":        "the SQL does not fit the columns that it reads; check their names and types",
	"Permission":    "the SQL reads a file that is not among the step's inputs; declare it as a source",
}

// explain turns DuckDB's error into one that is safe to show. It never wraps the original.
func (s *Session) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if s.feedFailure != nil {
		return s.feedFailure
	}
	message, class := err.Error(), "Unknown"
	if duckErr, ok := errors.AsType[*duckdb.Error](err); ok {
		message = duckErr.Msg
		if match := classPattern.FindStringSubmatch(message); match != nil {
			class = match[1]
		}
	}
	if strings.Contains(withoutExcerpt(message), ErrRecognised.Error()) {
		return ErrRecognised
	}
	if err := s.damagedInput(withoutExcerpt(message)); err != nil {
		return err
	}
	if class == "Out of Memory" {
		return s.outOfMemory("this")
	}
	inSource := s.concernsSource(withoutExcerpt(message))
	switch {
	case inSource && s.options.Protected:
		return fault.Invalidf("%s"+withheld, s.describeSourceError(message))
	case inSource:
		return fault.Invalidf("%s", withoutExcerpt(message))
	case strings.Contains(message, errNoPseudonymKey.Error()):
		return errNoPseudonymKey
	case s.options.Protected:
		return fault.New(
			kindOf(class),
			"%s error: %s"+withheld,
			class,
			cmp.Or(advice[class], "try the SQL on data that is not protected to see why it fails"),
		)
	}
	return fault.New(kindOf(class), "%s", withoutExcerpt(message))
}

// ErrMemory means that a session would exceed its limit.
var ErrMemory = errors.New("needs more memory")

func (s *Session) outOfMemory(what string) error {
	limit, why := "there is", ""
	if s.options.MemoryLimit > 0 {
		limit = "its limit of " + humanize.Bytes(uint64(s.options.MemoryLimit))
	}
	if s.options.Protected {
		why = ", and protected data may not spill to disk"
	}
	return fault.New(fault.Limit, "%s %w than %s%s", what, ErrMemory, limit, why)
}

func kindOf(class string) fault.Kind {
	switch class {
	case "IO", "Unknown":
		return fault.Failed
	default:
		return fault.Data
	}
}

// damagedInput names the data file whose descriptor DuckDB complains about, if there is one.
func (s *Session) damagedInput(message string) error {
	for _, input := range s.inputs {
		for i, path := range input.paths {
			if strings.Contains(message, "'"+path+"'") || strings.Contains(message, `"`+path+`"`) {
				return input.damaged(input.Files[i], errNotParquet)
			}
		}
	}
	return nil
}

func (s *Session) concernsSource(message string) bool {
	files := s.options.Files
	return len(files) > 0 &&
		(sourcePattern.MatchString(message) || slices.ContainsFunc(files, func(file string) bool { return strings.Contains(message, file) }))
}

// describeSourceError keeps only a line number, and names that the session was given.
func (s *Session) describeSourceError(message string) string {
	place := "a source file"
	for _, file := range s.options.Files {
		if len(s.options.Files) == 1 || strings.Contains(message, "file = "+file+"\n") {
			place = file
		}
	}
	line := csvLinePattern.FindStringSubmatch(message)
	if line == nil {
		return place + " cannot be read: it is malformed, or a value does not have its column's type; check its format and encoding, or declare the column with `type: string`"
	}
	place = "line " + line[1] + " of " + place
	if !strings.HasPrefix(message, "Conversion") {
		return place + " is malformed; check its number of fields, its quotes, and that it is UTF-8"
	}
	if column := csvColumnPattern.FindStringSubmatch(message); column != nil && s.hasNamed(column[1]) {
		place += ", column " + sqltext.Name(column[1]) + ","
	}
	return place + " has a value that is not of its column's type; correct it, or declare the column with `type: string` and use try_cast"
}

func (s *Session) hasNamed(name string) bool {
	return slices.ContainsFunc(s.statements, func(statement string) bool {
		return strings.Contains(statement, sqltext.Name(name)) || strings.Contains(statement, sqltext.String(name))
	})
}
