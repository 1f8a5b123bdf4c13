// Package foreign reads an Iceberg table that another program keeps.
package foreign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
)

// Table is an Iceberg table at the version that one metadata file describes.
type Table struct {
	files    Files
	location string
	metadata table.Metadata
}

// Open reads a table's metadata, and refuses one whose columns would not arrive as they are.
func Open(ctx context.Context, files Files, location string) (*Table, error) {
	if !strings.Contains(location, ".json") {
		return nil, fault.Invalidf(
			"%s is not a metadata file; name the table's current one, such as TABLE/metadata/00003-ID.metadata.json",
			location,
		)
	}
	r := &reader{Files: files, ctx: ctx}
	loaded, err := table.NewFromLocation(ctx, table.Identifier{"source"}, location, r.fileSystem, nil)
	if err != nil {
		// The parser's message may quote a file that is something else.
		return nil, cmp.Or(
			ctx.Err(),
			r.failure,
			fault.Invalidf("%s is not the metadata of an Iceberg table, or is damaged", location),
		)
	}
	if version := loaded.Metadata().Version(); version > 2 {
		return nil, fault.Invalidf(
			"%s is in Iceberg format version %d, and only 1 and 2 are read; export the table as Parquet",
			location,
			version,
		)
	}
	for _, field := range loaded.Schema().Fields() {
		if _, fixed := field.Type.(iceberg.FixedType); fixed {
			continue // it arrives as a BLOB
		}
		if _, err := coltype.FromIceberg(field.Type); err != nil {
			return nil, fault.Invalidf(
				"%s: the column %q cannot be read: %w; cast it in the table",
				location,
				field.Name,
				err,
			)
		}
	}
	return &Table{files, location, loaded.Metadata()}, nil
}

func (r *reader) fileSystem(context.Context) (icebergio.IO, error) { return r, nil }

// ID is the same for all versions of the table.
func (t *Table) ID() string { return t.metadata.TableUUID().String() }

// State returns a text that changes whenever the rows or the columns may have changed.
func (t *Table) State() string {
	var snapshot int64
	if current := t.metadata.CurrentSnapshot(); current != nil {
		snapshot = current.SnapshotID
	}
	return fmt.Sprint(t.ID(), ":", snapshot, ":", t.metadata.CurrentSchema().ID)
}

// WriteParquet writes the current rows, under the current columns, as one file.
func (t *Table) WriteParquet(ctx context.Context, to io.Writer) error {
	r := &reader{Files: t.files, ctx: ctx}
	err := t.copyRows(ctx, r, to)
	if err == nil || fault.KindOf(err) == fault.Invalid {
		return err
	}
	// A decoder's message may quote values.
	return cmp.Or(
		ctx.Err(),
		r.failure,
		fmt.Errorf(
			"the table at %s cannot be read: one of its files is damaged or broke off, "+
				"or its rows do not fit in memory",
			t.location,
		),
	)
}

func (t *Table) scan(r *reader, schema *iceberg.Schema) *table.Scan {
	return table.New(table.Identifier{"source"}, scanMetadata{t.metadata, schema}, t.location, r.fileSystem, nil).Scan()
}

// plan returns the table's current files, and tells the reader which they are.
func (t *Table) plan(ctx context.Context, r *reader) ([]table.FileScanTask, error) {
	scan := t.scan(r, t.metadata.CurrentSchema())
	defer scan.Close() //nolint:errcheck // it only read
	tasks, err := scan.PlanFiles(ctx)
	if err != nil {
		return nil, err
	}
	r.dataFiles = map[string]bool{}
	r.metadata = t.metadata
	for i, task := range tasks {
		if err := checkTask(task); err != nil {
			return nil, err
		}
		r.dataFiles[task.File.FilePath()] = true
		tasks[i].Length = math.MaxInt64 // a converted file may be longer
	}
	return tasks, nil
}

func (t *Table) copyRows(ctx context.Context, r *reader, to io.Writer) error {
	tasks, err := t.plan(ctx, r)
	if err != nil {
		return err
	}
	schema, err := table.SchemaToArrowSchema(t.metadata.CurrentSchema(), nil, false, false)
	if err != nil {
		return err
	}
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithMaxRowGroupLength(122_880),
		parquet.WithStats(false),
	)
	// Wrapped, since the writer would close a file.
	w, err := pqarrow.NewFileWriter(schema, struct{ io.Writer }{to}, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	for _, group := range groupFiles(t.metadata, tasks) {
		if err := copyGroup(ctx, t.scan(r, group.schema), group.tasks, w); err != nil {
			return errors.Join(err, w.Close())
		}
	}
	return w.Close()
}

func copyGroup(ctx context.Context, scan *table.Scan, tasks []table.FileScanTask, w *pqarrow.FileWriter) error {
	defer scan.Close() //nolint:errcheck // it only read
	_, batches, err := scan.ReadTasks(ctx, tasks)
	if err != nil {
		return err
	}
	for batch, err := range batches {
		if err != nil {
			return err
		}
		err = w.WriteBuffered(batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func checkTask(task table.FileScanTask) error {
	if len(task.EqualityDeleteFiles) > 0 {
		return fault.Invalidf("the table has equality delete files, such as %s, which are not read; compact it first",
			withoutPartitionValues(task.EqualityDeleteFiles[0].FilePath()))
	}
	for _, file := range append([]iceberg.DataFile{task.File}, task.DeleteFiles...) {
		if file.FileFormat() != iceberg.ParquetFile {
			return fault.Invalidf("%s is %s, and only Parquet files are read; rewrite the table as Parquet",
				withoutPartitionValues(file.FilePath()), file.FileFormat())
		}
	}
	return nil
}
