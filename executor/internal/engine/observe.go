package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const observeFunction = "sluice_observe"

// Observer is shown the hashes of the values that Write stores, by column, from several threads at once.
// This profiles a table without a second pass over it.
type Observer func(null uint64, hashes [][]uint64)

// observed is SQL for a constant, which on its way shows the row to the observer.
func observed(constant string, types []coltype.Type) string {
	arguments := []string{constant + "::UBIGINT", "hash(NULL::INTEGER)"}
	for i, t := range types {
		hash := fmt.Sprintf("hash(%s)", positionName(i))
		if len(t.Fields) > 0 {
			hash = fmt.Sprintf(
				"hash(CAST(%s AS VARCHAR))",
				positionName(i),
			) // a nested NULL hashes like a value of NULLs
		}
		arguments = append(arguments, hash)
	}
	return observeFunction + "(" + strings.Join(arguments, ", ") + ")"
}

// Observe shows the observer a whole input.
func (s *Session) Observe(ctx context.Context, input Input) (err error) {
	types := make([]coltype.Type, len(input.Columns))
	for i, column := range input.Columns {
		if types[i], err = coltype.Parse(column.Type); err != nil {
			return err
		}
	}
	return s.Exec(
		ctx,
		"SELECT max("+observed("0", types)+") FROM "+byPosition("FROM "+sqltext.Table(input.Table), len(types)),
	)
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
	return byChunk(func(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
		input := chunk.GetInputChunk()
		vectors := make([][]uint64, input.ColumnCount())
		for i := range vectors {
			vector, err := input.GetVector(i)
			if err == nil {
				vectors[i], err = numbers(vector, input.GetSize())
			}
			if err != nil {
				return err
			}
		}
		result, err := numbers(chunk.GetResultVector(), input.GetSize())
		if err == nil && len(result) > 0 {
			copy(result, vectors[0])
			o(vectors[1][0], vectors[2:])
		}
		return err
	})
}
