package engine

import (
	"context"
	"errors"
	"reflect"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"
)

// hashFunction is an SQL function from UBIGINT to UBIGINT. Several threads call it at once, each with a chunk of rows.
type hashFunction func(hashes, results []uint64)

func (hashFunction) Config() duckdb.ScalarFuncConfig {
	number, _ := duckdb.NewTypeInfo(duckdb.TYPE_UBIGINT) // fails only for types with parts
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{number}, ResultTypeInfo: number, Volatile: true}
}

func (f hashFunction) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{ChunkContextExecutor: func(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
		hashes, unread := numberArgument(chunk, 0)
		results, err := numbers(chunk.GetResultVector(), len(hashes))
		if err = errors.Join(unread, err); err == nil {
			f(hashes, results)
		}
		return err
	}}
}

func numberArgument(chunk *duckdb.ChunkIteratorState, position int) ([]uint64, error) {
	vector, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return nil, err
	}
	return numbers(vector, chunk.GetInputChunk().GetSize())
}

// numbers lends a vector of UBIGINT. The driver has views of text only, and boxes every other value.
func numbers(vector duckdb.Vector, length int) ([]uint64, error) {
	if inner := reflect.ValueOf(vector).FieldByName("v"); inner.Kind() == reflect.Pointer {
		if data := inner.Elem().FieldByName("dataPtr"); data.Kind() == reflect.UnsafePointer {
			return unsafe.Slice((*uint64)(data.UnsafePointer()), length), nil
		}
	}
	return nil, errors.New("this version of the DuckDB driver cannot lend its vectors")
}
