package command

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

func (c Call) send(ctx context.Context, input Input, w io.Writer) error {
	if c.Format == "parquet" {
		return input.Write(ctx, w)
	}
	var content bytes.Buffer
	if err := input.Write(ctx, &content); err != nil {
		return err
	}
	reader, err := openParquet(content.Bytes())
	if err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return err
	}
	defer batches.Release()
	stream := ipc.NewWriter(w, ipc.WithSchema(batches.Schema()))
	for batches.Next() {
		if err := stream.Write(batches.RecordBatch()); err != nil {
			return err
		}
	}
	closeErr := stream.Close()
	return cmp.Or(batches.Err(), closeErr)
}

func openParquet(content []byte) (*pqarrow.FileReader, error) {
	reader, err := file.NewParquetReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: 65536}, memory.DefaultAllocator)
}

// decodeOutput returns an output as Parquet, if it has exactly the declared columns. Its errors quote none of the
// content.
func (c Call) decodeOutput(table string, content []byte) (_ []byte, err error) {
	if c.Format == "arrow" {
		content, err = toParquet(content)
	}
	var reader *pqarrow.FileReader
	if err == nil {
		reader, err = openParquet(content)
	}
	if err != nil {
		what := map[string]string{"arrow": "an Arrow IPC stream", "parquet": "a Parquet file"}[c.Format]
		return nil, fault.New(
			fault.Data,
			"what the command wrote for %s is not %s; have it write one, and print anything else to standard error",
			table,
			what,
		)
	}
	declared := catalog.Relation{Columns: c.Outputs[table]}
	missing := slices.DeleteFunc(declared.ColumnNames(), func(name string) bool {
		return slices.ContainsFunc(
			reader.Manifest.Fields,
			func(f pqarrow.SchemaField) bool { return strings.EqualFold(f.Field.Name, name) },
		)
	})
	if len(missing) > 0 || len(reader.Manifest.Fields) != len(declared.Columns) {
		return nil, fault.New(
			fault.Data,
			"the command wrote %d columns for %s, which declares %d (missing: %s); "+
				"make `columns` and the program agree",
			len(reader.Manifest.Fields),
			table,
			len(declared.Columns),
			cmp.Or(strings.Join(missing, ", "), "none"),
		)
	}
	return content, nil
}

func toParquet(stream []byte) ([]byte, error) {
	batches, err := ipc.NewReader(bytes.NewReader(stream))
	if err != nil {
		return nil, err
	}
	defer batches.Release()
	var content bytes.Buffer
	writer, err := pqarrow.NewFileWriter(batches.Schema(), &content, nil, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	for err == nil && batches.Next() {
		err = writer.WriteBuffered(batches.RecordBatch())
	}
	closeErr := writer.Close()
	return content.Bytes(), cmp.Or(err, batches.Err(), closeErr)
}
