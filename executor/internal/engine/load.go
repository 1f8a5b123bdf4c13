package engine

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// load decodes sealed files in Go and appends their rows to an in-memory table.
// It is how they are read where there are no memory files, as on macOS: slower, but nothing reaches the disk.
func (s *Session) load(ctx context.Context, input Input, files []storage.File) error {
	table := "sluice_loaded_" + input.Table
	var definitions, restored []string
	for _, column := range input.Columns {
		t, err := coltype.Parse(column.Type)
		if err != nil {
			return err
		}
		name := sqltext.Name(column.Name)
		definitions = append(definitions, name+" "+appendable(t).String())
		restored = append(restored, restore(name, t, 0)+" AS "+name)
	}
	if input.NumbersFiles {
		definitions = append(definitions, FileNumber+" BIGINT")
		restored = append(restored, FileNumber)
	}
	if err := s.Exec(ctx, "CREATE TABLE "+sqltext.Name(table)+" ("+strings.Join(definitions, ", ")+")"); err != nil {
		return err
	}
	if err := s.appendFiles(ctx, table, input, files); err != nil {
		return err
	}
	loaded := "SELECT " + strings.Join(restored, ", ") + " FROM main." + sqltext.Name(table)
	return s.defineView(ctx, input.Table, input.screened(loaded))
}

func (s *Session) appendFiles(ctx context.Context, table string, input Input, files []storage.File) error {
	for i, source := range files {
		var unreadable error
		err := s.duck.conn.Raw(func(driverConn any) error {
			appender, err := duckdb.NewAppenderFromConn(driverConn.(driver.Conn), "main", table)
			if err != nil {
				return err
			}
			var appendErr error
			unreadable = readRows(ctx, source, input, func(row []driver.Value) bool {
				if input.NumbersFiles {
					row = append(row, int64(i))
				}
				appendErr = appender.AppendRow(row...)
				return appendErr == nil
			})
			return errors.Join(appendErr, appender.Close())
		})
		if err != nil {
			return s.explain(ctx, err)
		}
		if unreadable != nil {
			return errDamaged(input.Table, input.Store.Locate(input.Files[i].Location), tables.ErrNotParquet)
		}
	}
	return nil
}

func readRows(ctx context.Context, source storage.File, input Input, yield func([]driver.Value) bool) error {
	columns := input.Columns
	parquetReader, err := file.NewParquetReader(source)
	if err != nil {
		return err
	}
	reader, err := pqarrow.NewFileReader(
		parquetReader,
		pqarrow.ArrowReadProperties{BatchSize: 8192},
		memory.DefaultAllocator,
	)
	if err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return err
	}
	defer batches.Release()
	positions := make([]int, len(columns))
	for i, column := range columns {
		positions[i] = slices.IndexFunc(
			batches.Schema().Fields(),
			func(f arrow.Field) bool { return strings.EqualFold(f.Name, column.Name) },
		)
		if positions[i] < 0 && !input.Evolved {
			return tables.ErrNotParquet
		}
	}
	row := make([]driver.Value, len(columns))
	for ctx.Err() == nil && batches.Next() {
		batch := batches.RecordBatch()
		for r := range int(batch.NumRows()) {
			for i, position := range positions {
				if position >= 0 {
					row[i] = driverValue(batch.Column(position), r)
				}
			}
			if !yield(row) {
				return nil
			}
		}
	}
	return errors.Join(ctx.Err(), batches.Err())
}

// driverValue converts an Arrow value to what the appender takes for a column of the appendable type.
func driverValue(values arrow.Array, i int) any {
	if values.IsNull(i) {
		return nil
	}
	switch values := values.(type) {
	case *array.Decimal128:
		decimal := values.DataType().(*arrow.Decimal128Type)
		return duckdb.Decimal{
			Width: uint8(decimal.Precision),
			Scale: uint8(decimal.Scale),
			Value: values.Value(i).BigInt(),
		}
	case *array.Date32:
		return int64(values.Value(i))
	case *array.Time64:
		return int64(values.Value(i))
	case *array.Timestamp:
		return int64(values.Value(i))
	case *array.Float32:
		return values.Value(i)
	case *array.Float64:
		return values.Value(i)
	case array.ExtensionArray:
		return driverValue(values.Storage(), i)
	case *array.FixedSizeBinary:
		return duckdb.UUID(values.Value(i))
	case *array.Struct:
		fields := map[string]any{}
		for f, field := range values.DataType().(*arrow.StructType).Fields() {
			fields[field.Name] = driverValue(values.Field(f), i)
		}
		return fields
	case *array.Map:
		entries := []any{}
		for at, end := values.ValueOffsets(i); at < end; at++ {
			key, value := driverValue(values.Keys(), int(at)), driverValue(values.Items(), int(at))
			entries = append(entries, map[string]any{"key": key, "value": value})
		}
		return entries
	case *array.List:
		elements := []any{}
		for at, end := values.ValueOffsets(i); at < end; at++ {
			elements = append(elements, driverValue(values.ListValues(), int(at)))
		}
		return elements
	}
	return values.GetOneForMarshal(i) // booleans, integers, texts and blobs, as they are
}
