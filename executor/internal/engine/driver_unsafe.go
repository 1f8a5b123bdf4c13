package engine

// This file holds every use of unsafe and reflect in the package. It reads private fields of the DuckDB driver, which
// has no API for a statement's progress, and whose API for vectors is several times slower (see BenchmarkVectorAccess).
// TestDriverLayout fails if a new version of the driver moves those fields.

import (
	"database/sql"
	"errors"
	"reflect"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/duckdb/duckdb-go/v2/mapping"
	"github.com/sluice-data/sluice/executor/internal/engine/vector"
)

// connectionHandle returns a connection's handle in DuckDB's C API.
func connectionHandle(conn *sql.Conn) (handle mapping.Connection, err error) {
	err = conn.Raw(func(driverConn any) error {
		field := reflect.ValueOf(driverConn).Elem().FieldByName("conn")
		if !field.IsValid() || field.Type() != reflect.TypeOf(handle) {
			return errors.New("this version of the DuckDB driver hides its connection")
		}
		handle.Ptr = field.FieldByName("Ptr").UnsafePointer()
		return nil
	})
	return handle, err
}

// borrowBytes returns the bytes of a string without copying them. They must not be changed.
func borrowBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// longText has the layout of the C API's duckdb_string_t for a text of more than 12 bytes.
type longText struct {
	length  uint32
	prefix  [4]byte
	address uintptr
}

// setFixedWidthTexts fills a VARCHAR vector from texts, which holds ASCII texts of width bytes each, end to end. The
// width must be more than 12. To save a call to C for each row, it stores all the texts as one, and points each row at
// its part.
func setFixedWidthTexts(results duckdb.Vector, texts []byte, width int) error {
	writer, err := duckdb.GetVectorWriter[string](results)
	if err != nil {
		return err
	}
	words, err := vector.Values[uint64](results, 1)
	if err != nil {
		return err
	}
	if err := writer.Set(0, unsafe.String(&texts[0], len(texts))); err != nil {
		return err
	}
	rows := unsafe.Slice((*longText)(unsafe.Pointer(&words[0])), len(texts)/width)
	start := rows[0].address
	for i := range rows {
		offset := i * width
		rows[i] = longText{length: uint32(width), prefix: [4]byte(texts[offset:]), address: start + uintptr(offset)}
	}
	return nil
}
