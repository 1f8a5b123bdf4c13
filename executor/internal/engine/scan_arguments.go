package engine

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/engine/vector"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
)

// argument is how the values of a column reach the detector.
type argument struct {
	sql string
	// eachText visits the text that the detector sees of each row, given the function's argument that sql has made.
	// It may leave out rows in which nothing can be recognised.
	eachText func(chunk *duckdb.ChunkIteratorState, position int, visit func(row int, text string)) error
}

// argumentFor returns the argument for a value, or the zero one if its type cannot hold anything that the detector
// recognises.
func argumentFor(value, duckType string, d detect.Detector) argument {
	t, err := coltype.Parse(duckType)
	if err != nil || len(t.Fields) > 0 {
		if err == nil && !holdsCodes(t) {
			return argument{}
		}
		return argument{"CAST(to_json(" + value + ") AS VARCHAR)", eachText} // a field's name is context for its value
	}
	value = "CAST(" + value + " AS " + duckType + ")"
	anyLength := d.ExpectsDigits()
	switch {
	case t.Kind == "VARCHAR":
		return argument{value, eachText}
	case t.Kind == "BLOB":
		return argument{"try(decode(" + value + "))", eachText}
	case t.Kind == "BIGINT", t.Kind == "INTEGER" && anyLength:
		return argument{"CAST(" + value + " AS BIGINT)", numbers[int64]{anyLength}.eachText}
	case t.Kind == "DOUBLE":
		return argument{value, numbers[float64]{anyLength}.eachText}
	case t.Kind == coltype.Decimal && (t.Precision-t.Scale > 10 || anyLength):
		whole := fmt.Sprintf("CASE WHEN %s = trunc(%[1]s) THEN TRY_CAST(greatest(%[1]s, 0) AS UBIGINT) END", value)
		return argument{whole, numbers[uint64]{anyLength}.eachText}
	}
	return argument{}
}

// holdsCodes reports whether a type, or a part of it, can hold text or a number that the detector recognises.
func holdsCodes(t coltype.Type) bool {
	return slices.Contains([]string{"VARCHAR", "BLOB", "BIGINT", "INTEGER", "DOUBLE", coltype.Decimal}, t.Kind) ||
		slices.ContainsFunc(t.Fields, func(f coltype.Field) bool { return holdsCodes(f.Type) })
}

func eachText(chunk *duckdb.ChunkIteratorState, position int, visit func(row int, text string)) error {
	texts, err := vector.TextArgument(chunk, position)
	if err != nil {
		return err
	}
	for row := range texts.Len() {
		visit(row, texts.At(row))
	}
	return nil
}

// numbers reads an argument whose values DuckDB holds as T. The detector sees the digits of positive whole numbers.
type numbers[T int64 | uint64 | float64] struct {
	// anyLength is set if the column's name suggests a kind that a short number may be.
	anyLength bool
}

func (n numbers[T]) eachText(chunk *duckdb.ChunkIteratorState, position int, visit func(row int, text string)) error {
	v, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return err
	}
	values, err := vector.Values[T](v, chunk.GetInputChunk().GetSize())
	if err != nil {
		return err
	}
	validity, err := vector.ValidityOf(v, len(values))
	if err != nil {
		return err
	}
	for row, value := range values {
		// Only German tax ids (11 digits) and cards (14 or more) can be recognised by their digits alone.
		isCandidate := value >= 1e10 && (value < 1e11 || value >= 1e13) || n.anyLength && value > 0
		if !isCandidate || validity.IsNull(row) {
			continue
		}
		// A fraction, or a double that is too large, does not survive the round trip.
		if whole := uint64(value); T(whole) == value {
			visit(row, strconv.FormatUint(whole, 10))
		}
	}
	return nil
}
