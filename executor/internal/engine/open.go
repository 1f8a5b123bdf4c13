package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// Descriptor is an open file that DuckDB can read as /dev/fd/N. Such a path has nothing that DuckDB could take for a
// glob or a Hive partition.
type Descriptor interface{ Fd() uintptr }

func descriptorPath(file Descriptor) string { return fmt.Sprintf("/dev/fd/%d", file.Fd()) }

// newMemoryFile is nil where the system has no files that live in memory alone.
var newMemoryFile func() (*os.File, error)

// OpenInputs are a session's inputs with their files open, and unsealed as far as they are read. They hold no key, and
// can be sent to another process: the exported fields as data, and the files as descriptors.
type OpenInputs struct {
	Tables []OpenTable
	// UnsealedBytes is how much memory the files take.
	UnsealedBytes int64
	// InMemory is set if no file is read from the disk.
	InMemory   bool
	ReadsBlobs bool

	// files has those of all tables, in order.
	files   []Descriptor
	toClose []io.Closer
}

// OpenTable is one of OpenInputs.
type OpenTable struct {
	Name string
	// Select gives its rows, with pathsMark for its files.
	Select string
	// Visible is as in Input.
	Visible string
	// Locations says where each of its files is stored.
	Locations []string

	// toLoad has the sealed files of input, where the system has no memory files. See Session.load.
	toLoad []storage.File
	input  Input
}

// Files returns the files that go with the inputs to another process.
func (o *OpenInputs) Files() []Descriptor { return o.files }

// Adopt gives inputs from another process their files, which Close then closes.
func (o *OpenInputs) Adopt(files []*os.File) {
	for _, file := range files {
		o.files = append(o.files, file)
		o.toClose = append(o.toClose, file)
	}
}

// Close closes the files.
func (o *OpenInputs) Close() error {
	var errs []error
	for _, file := range o.toClose {
		errs = append(errs, file.Close())
	}
	o.toClose = nil
	return errors.Join(errs...)
}

// smallInputBytes is the size up to which a plain table is copied into memory for a user's query. That takes less time
// than starting an engine that may read the table's files, since one that reads only memory is kept. See Answerer.
const smallInputBytes = 4 << 20

// OpenAll opens the inputs of a session. DuckDB reads plain files by descriptor. Of a sealed file, the part that is
// needed is decrypted into a memory file.
func OpenAll(ctx context.Context, o Options) (*OpenInputs, error) {
	opened := &OpenInputs{InMemory: true, ReadsBlobs: o.readsBlobs()}
	for _, input := range o.Inputs {
		if err := opened.add(ctx, o, input); err != nil {
			return nil, errors.Join(err, opened.Close())
		}
	}
	return opened, nil
}

func (o *OpenInputs) add(ctx context.Context, options Options, input Input) error {
	table := OpenTable{Name: input.Table, Visible: input.Visible, input: input}
	if input.View != "" {
		table.Select = input.selectFrom("")
		o.Tables = append(o.Tables, table)
		return nil
	}
	var rows, size int64
	for _, dataFile := range input.Files {
		size += dataFile.Size
	}
	copiesPlainFiles := options.User != nil && size <= smallInputBytes && newMemoryFile != nil
	for _, dataFile := range input.Files {
		if input.RowLimit > 0 && rows >= input.RowLimit {
			break
		}
		file, err := input.open(ctx, dataFile)
		if err != nil {
			return err
		}
		location := input.Store.Locate(dataFile.Location)
		plain, isPlain := file.(Descriptor)
		switch {
		case isPlain && !copiesPlainFiles:
			o.InMemory = false
			o.toClose = append(o.toClose, file)
			o.files = append(o.files, plain)
			table.Locations = append(table.Locations, location)
			rows += dataFile.Rows
		case newMemoryFile == nil:
			o.InMemory = false
			o.toClose = append(o.toClose, file)
			table.toLoad = append(table.toLoad, file)
			rows += dataFile.Rows
		default:
			memory, found, err := o.unseal(ctx, options, input, location, file, rows)
			// Closed at once, since a file on S3 has buffers of its own.
			if err = errors.Join(err, file.Close()); err != nil {
				return err
			}
			if memory != nil {
				o.files = append(o.files, memory)
				table.Locations = append(table.Locations, location)
			}
			rows += found
		}
	}
	table.Select = input.selectFiles()
	if len(table.Locations) == 0 {
		table.Select = input.selectNulls(rows)
	}
	o.Tables = append(o.Tables, table)
	return nil
}

func (in Input) open(ctx context.Context, dataFile tables.DataFile) (storage.File, error) {
	location := in.Store.Locate(dataFile.Location)
	file, err := in.Store.Open(ctx, dataFile.Location)
	if err != nil {
		return nil, errDamaged(in.Table, location, err)
	}
	if file.Size() != dataFile.Size {
		cause := fmt.Errorf("it has %d bytes instead of %d", file.Size(), dataFile.Size)
		return nil, errors.Join(errDamaged(in.Table, location, cause), file.Close())
	}
	return file, nil
}

func errDamaged(table, location string, cause error) error {
	return fmt.Errorf("the data file %s of %s is missing or damaged (%w); restore it from a backup, "+
		"or write the table again with --full", location, table, cause)
}
