package engine

import (
	"context"

	"github.com/duckdb/duckdb-go/v2"
)

// byChunk returns an executor that takes a chunk of rows at a time. It sets a binder that does nothing, because without
// one the driver sets the call's context on first use, from several threads and with no lock.
func byChunk(execute duckdb.ChunkContextExecutorFn) duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{
		ChunkContextExecutor: execute,
		ScalarBinder: func(ctx context.Context, _ []duckdb.ScalarUDFArg) (context.Context, error) {
			return ctx, nil
		},
	}
}

func uint64Argument(chunk *duckdb.ChunkIteratorState, position int) ([]uint64, error) {
	vector, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return nil, err
	}
	return borrowUint64s(vector, chunk.GetInputChunk().GetSize())
}

func textArgument(chunk *duckdb.ChunkIteratorState, position int) (duckdb.VectorView[string], error) {
	vector, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return duckdb.VectorView[string]{}, err
	}
	return duckdb.GetVectorView[string](vector)
}
