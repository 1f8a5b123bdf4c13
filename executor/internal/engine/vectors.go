package engine

import (
	"context"
	"errors"
	"reflect"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"
)

// byChunk has a binder, since without one the driver sets a call's context on first use, from several threads and with no lock.
func byChunk(execute duckdb.ChunkContextExecutorFn) duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{
		ChunkContextExecutor: execute,
		ScalarBinder:         func(ctx context.Context, _ []duckdb.ScalarUDFArg) (context.Context, error) { return ctx, nil },
	}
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

// longText is the C API's duckdb_string_t, for more than 12 bytes.
type longText struct {
	length  uint32
	prefix  [4]byte
	address uintptr
}

// setTexts fills a vector with ASCII texts of one length, of more than 12 bytes. A call to C for each would
// cost as much as making it, so the vector gets them as one text, and each row points at its part.
func setTexts(vector duckdb.Vector, texts []byte, length int) error {
	writer, err := duckdb.GetVectorWriter[string](vector)
	if err != nil {
		return err
	}
	words, err := numbers(vector, 1)
	if err = errors.Join(err, writer.Set(0, unsafe.String(&texts[0], len(texts)))); err != nil {
		return err
	}
	rows := unsafe.Slice((*longText)(unsafe.Pointer(&words[0])), len(texts)/length)
	start := rows[0].address
	for i := range rows {
		rows[i] = longText{uint32(length), [4]byte(texts[i*length:]), start + uintptr(i*length)}
	}
	return nil
}
