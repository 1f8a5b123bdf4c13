package engine

import (
	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/vector"
)

func byChunk(execute duckdb.ChunkContextExecutorFn) duckdb.ScalarFuncExecutor {
	return vector.ByChunk(execute)
}

// borrowUint64s returns the memory of a UBIGINT vector as a slice, which is valid until the SQL function returns.
func borrowUint64s(v duckdb.Vector, length int) ([]uint64, error) {
	return vector.Values[uint64](v, length)
}

func uint64Argument(chunk *duckdb.ChunkIteratorState, position int) ([]uint64, error) {
	argument, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return nil, err
	}
	return borrowUint64s(argument, chunk.GetInputChunk().GetSize())
}

func textArgument(chunk *duckdb.ChunkIteratorState, position int) (duckdb.VectorView[string], error) {
	argument, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return duckdb.VectorView[string]{}, err
	}
	return duckdb.GetVectorView[string](argument)
}
