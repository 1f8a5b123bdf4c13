// Package usual has SQL functions that convert a text in the usual spelling of a number, a date or a timestamp, and
// give NULL for any other. They are a shortcut: each takes one pass over a text, where SQL takes a cast and then
// several checks that the cast has lost nothing. What they leave is judged by those checks.
package usual

import (
	"context"
	"database/sql"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/vector"
)

// The names of the functions.
const (
	Integer   = "sluice_usual_integer"
	Date      = "sluice_usual_date"
	Timestamp = "sluice_usual_timestamp"
	Double    = "sluice_usual_double"
	// UnpaddedDouble also gives NULL for a text such as 4.10, and UnshortenedDouble for one such as 4.1.
	UnpaddedDouble    = "sluice_usual_unpadded_double"
	UnshortenedDouble = "sluice_usual_unshortened_double"
)

// Register adds the functions to the DuckDB instance of a connection.
func Register(conn *sql.Conn) error {
	for name, f := range map[string]duckdb.ScalarFunc{
		Integer:           &function[int64]{duckdb.TYPE_BIGINT, parseInteger},
		Date:              &function[int32]{duckdb.TYPE_DATE, parseDate},
		Timestamp:         &function[int64]{duckdb.TYPE_TIMESTAMP, parseTimestamp},
		Double:            &function[float64]{duckdb.TYPE_DOUBLE, parseDouble},
		UnpaddedDouble:    &function[float64]{duckdb.TYPE_DOUBLE, parseUnpaddedDouble},
		UnshortenedDouble: &function[float64]{duckdb.TYPE_DOUBLE, parseUnshortenedDouble},
	} {
		if err := duckdb.RegisterScalarUDF(conn, name, f); err != nil {
			return err
		}
	}
	return nil
}

// function converts texts to a type whose values DuckDB holds as T.
type function[T any] struct {
	result duckdb.Type
	parse  func(text string) (value T, ok bool)
}

func (f *function[T]) Config() duckdb.ScalarFuncConfig {
	text, _ := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR) // fails only for types with parts
	result, _ := duckdb.NewTypeInfo(f.result)
	return duckdb.ScalarFuncConfig{
		InputTypeInfos:      []duckdb.TypeInfo{text},
		ResultTypeInfo:      result,
		SpecialNullHandling: true,
	}
}

func (f *function[T]) Executor() duckdb.ScalarFuncExecutor { return vector.ByChunk(f.convert) }

func (f *function[T]) convert(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
	texts, err := vector.TextArgument(chunk, 0)
	if err != nil {
		return err
	}
	values, err := vector.Values[T](chunk.GetResultVector(), texts.Len())
	if err != nil {
		return err
	}
	validity, err := vector.ValidityOf(chunk.GetResultVector(), texts.Len())
	if err != nil {
		return err
	}
	for row := range values {
		value, ok := f.parse(texts.At(row))
		values[row] = value
		if !ok {
			validity.SetNull(row)
		}
	}
	return nil
}
