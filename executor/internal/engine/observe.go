package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/vector"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const observeFunction = "sluice_observe"

// Observer receives the hashes of the values that Write stores, one slice for each column, and the hash of NULL.
// Several threads call it at once. It lets a table be profiled without a second pass.
type Observer func(null uint64, hashes [][]uint64)

// observed returns an SQL expression that evaluates to constant and, as a side effect, passes the row's hashes to the
// observer.
func observed(constant string, types []coltype.Type) string {
	arguments := []string{constant + "::UBIGINT", "hash(NULL::INTEGER)"}
	for i, t := range types {
		hash := fmt.Sprintf("hash(%s)", positionName(i))
		if len(t.Fields) > 0 {
			// Without the cast, a nested NULL would hash like a nested value whose parts are all NULL.
			hash = fmt.Sprintf("hash(CAST(%s AS VARCHAR))", positionName(i))
		}
		arguments = append(arguments, hash)
	}
	return observeFunction + "(" + strings.Join(arguments, ", ") + ")"
}

// Observe passes all rows of an input to the session's observer.
func (s *Session) Observe(ctx context.Context, input Input) (err error) {
	types := make([]coltype.Type, len(input.Columns))
	for i, column := range input.Columns {
		if types[i], err = coltype.Parse(column.Type); err != nil {
			return err
		}
	}
	from := byPosition("FROM "+sqltext.Table(input.Table), len(types))
	return s.Exec(ctx, "SELECT max("+observed("0", types)+") FROM "+from)
}

func (Observer) Config() duckdb.ScalarFuncConfig {
	hash, _ := duckdb.NewTypeInfo(duckdb.TYPE_UBIGINT) // fails only for types with parts
	return duckdb.ScalarFuncConfig{
		VariadicTypeInfo:    hash,
		ResultTypeInfo:      hash,
		Volatile:            true,
		SpecialNullHandling: true,
	}
}

func (o Observer) Executor() duckdb.ScalarFuncExecutor {
	return vector.ByChunk(func(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
		input := chunk.GetInputChunk()
		vectors := make([][]uint64, input.ColumnCount())
		for i := range vectors {
			var err error
			if vectors[i], err = uint64Argument(chunk, i); err != nil {
				return err
			}
		}
		result, err := vector.Values[uint64](chunk.GetResultVector(), input.GetSize())
		if err != nil || len(result) == 0 {
			return err
		}
		// The arguments are laid out by observed: the constant, the hash of NULL, then the columns' hashes.
		copy(result, vectors[0])
		o(vectors[1][0], vectors[2:])
		return nil
	})
}
