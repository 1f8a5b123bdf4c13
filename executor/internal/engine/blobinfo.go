package engine

import (
	"database/sql/driver"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/connector/blob"
)

// blobInfoFunction may be called in users' SQL. Lineage treats it like any other function, so its result gets the
// classes of its argument.
const blobInfoFunction = "blob_info"

// blobInfo is the SQL function that returns a BLOB's metadata as a struct.
type blobInfo struct{}

func (blobInfo) Config() duckdb.ScalarFuncConfig {
	// None of these fails for plain types and distinct names.
	types := map[string]duckdb.Type{
		"VARCHAR":   duckdb.TYPE_VARCHAR,
		"BIGINT":    duckdb.TYPE_BIGINT,
		"TIMESTAMP": duckdb.TYPE_TIMESTAMP,
		"DOUBLE":    duckdb.TYPE_DOUBLE,
	}
	var fields []duckdb.StructEntry
	for _, c := range blob.Columns {
		if c.Name != blob.Name && c.Name != blob.Content {
			info, _ := duckdb.NewTypeInfo(types[c.Type])
			field, _ := duckdb.NewStructEntry(info, c.Name)
			fields = append(fields, field)
		}
	}
	content, _ := duckdb.NewTypeInfo(duckdb.TYPE_BLOB)
	result, _ := duckdb.NewStructInfo(fields[0], fields[1:]...)
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{content}, ResultTypeInfo: result}
}

func (blobInfo) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(arguments []driver.Value) (any, error) {
		content, _ := arguments[0].([]byte) // the driver returns NULL for a NULL argument
		return blob.Extract(content).Values(), nil
	}}
}
