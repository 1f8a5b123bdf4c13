package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Input is a table that a session reads, committed or not.
type Input struct {
	Table   string // zone.table
	Columns []catalog.Column
	Store   storage.Store
	Files   []tables.DataFile
	// View, if set, is a SELECT over earlier inputs that takes the place of Files.
	View string
	// Evolved is set if some files may lack columns that were added later.
	Evolved bool
	// Unread names the columns that the session sees as NULL. They are not unsealed.
	Unread []string
	// Screen, if set, wraps the SELECT of all rows so that it gives only the rows that the session may see.
	Screen func(selectSQL string) string
}

func (in Input) view(selectSQL string) string {
	if in.Screen != nil {
		selectSQL = in.Screen(selectSQL)
	}
	return createZone(in.Table) + "CREATE VIEW " + sqltext.Table(in.Table) + " AS " + selectSQL
}

// ViewOver returns the statement that defines the input as a view over the relation named files, or over in.View if
// that is set.
func (in Input) ViewOver(files string) string {
	if in.View != "" {
		files = in.viewSource()
	}
	return in.view("SELECT " + joinColumns(in.Columns, castColumn) + " FROM " + files)
}

func (in Input) viewSource() string {
	names := joinColumns(in.Columns, func(name, _ string) string { return name })
	return parenthesize(in.View) + " AS result(" + names + ")"
}

// openInput has either paths that DuckDB reads, or files that must be loaded into a table.
type openInput struct {
	Input
	paths  []string
	toLoad []storage.File
}

// descriptor is an open file that DuckDB can read as /dev/fd/N. Such a path has nothing that DuckDB could take for a
// glob or a Hive partition.
type descriptor interface{ Fd() uintptr }

func descriptorPath(file descriptor) string { return fmt.Sprintf("/dev/fd/%d", file.Fd()) }

// reservedDescriptor is a descriptor number that is set aside for a data file. See Session.stablePath.
type reservedDescriptor struct {
	target string       // the data file's real path
	bind   func() error // points the descriptor at the file; call it once DuckDB's allowed paths are set
}

// newMemoryFile is nil where the system has no files that live in memory alone.
var newMemoryFile func() (*os.File, error)

// openInput opens the input's data files. DuckDB reads plain files by descriptor. Sealed files are decrypted into
// memory files or, where the system has none, left for Session.load.
func (s *Session) openInput(ctx context.Context, input Input) (openInput, error) {
	opened := openInput{Input: input}
	for _, dataFile := range input.Files {
		file, err := input.Store.Open(ctx, dataFile.Location)
		if err != nil {
			return opened, input.damaged(dataFile, err)
		}
		s.toClose = append(s.toClose, file)
		if file.Size() != dataFile.Size {
			cause := fmt.Errorf("it has %d bytes instead of %d", file.Size(), dataFile.Size)
			return opened, input.damaged(dataFile, cause)
		}
		if plain, ok := file.(descriptor); ok {
			path, err := s.stablePath(plain)
			if err != nil {
				return opened, err
			}
			opened.paths = append(opened.paths, path)
			continue
		}
		if newMemoryFile == nil {
			opened.toLoad = append(opened.toLoad, file)
			continue
		}
		needed, err := input.neededRanges(file)
		if err != nil {
			return opened, input.damaged(dataFile, err)
		}
		for _, byteRange := range needed {
			s.unsealedBytes += byteRange[1] - byteRange[0]
		}
		if s.options.MemoryLimit > 0 && s.unsealedBytes > s.options.MemoryLimit*3/4 {
			return opened, s.outOfMemory("reading " + input.Table + " into memory")
		}
		memory, err := newMemoryFile()
		if err != nil {
			return opened, fmt.Errorf("making room in memory for %s: %w", input.Table, err)
		}
		s.toClose[len(s.toClose)-1] = memory
		for i := 0; i < len(needed) && err == nil; i++ {
			err = input.copyInParallel(ctx, memory, file, dataFile, needed[i][0], needed[i][1])
		}
		// Closed at once, since a file on S3 has buffers of its own.
		if err = errors.Join(err, file.Close()); err != nil {
			return opened, err
		}
		opened.paths = append(opened.paths, descriptorPath(memory))
	}
	return opened, nil
}

// copyInParallel copies the bytes from start to end, at the same offsets, so that decryption uses every core.
func (in Input) copyInParallel(
	ctx context.Context,
	to io.WriterAt,
	from io.ReaderAt,
	file tables.DataFile,
	start, end int64,
) error {
	const blockBytes = 1 << 20
	workers := min(int64(runtime.GOMAXPROCS(0)), (end-start)/blockBytes+1)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			buffer := make([]byte, min(blockBytes, end-start))
			for offset := start + worker*blockBytes; offset < end && ctx.Err() == nil; offset += workers * blockBytes {
				block := buffer[:min(blockBytes, end-offset)]
				if n, err := from.ReadAt(block, offset); n < len(block) {
					return in.damaged(file, err)
				}
				if _, err := to.WriteAt(block, offset); err != nil {
					return fmt.Errorf(
						"%s does not fit in memory, where protected data is unsealed (%w); "+
							"run the step with more memory",
						in.Table,
						err,
					)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (in Input) damaged(file tables.DataFile, cause error) error {
	return fmt.Errorf(
		"the data file %s of %s is missing or damaged (%w); restore it from a backup, "+
			"or write the table again with --full",
		in.Store.Locate(file.Location),
		in.Table,
		cause,
	)
}

var errNotParquet = errors.New("it is not the Parquet that was written")

// declare makes an opened input available in DuckDB as zone.table.
func (s *Session) declare(ctx context.Context, input openInput) error {
	if len(input.toLoad) > 0 {
		return s.load(ctx, input)
	}
	from := fmt.Sprintf("read_parquet(%s, hive_partitioning = false, union_by_name = %t)",
		stringList(input.paths), input.Evolved)
	switch {
	case input.View != "":
		from = input.viewSource()
	case len(input.paths) == 0:
		create := "CREATE TABLE " + sqltext.Table(input.Table) + " (" + columnDefinitions(input.Columns) + ")"
		return s.Exec(ctx, createZone(input.Table)+create)
	case input.Evolved:
		from = "(FROM " + from + " UNION ALL BY NAME SELECT " + joinColumns(input.Columns, nullColumn) + " WHERE false)"
	}
	columns := joinColumns(input.Columns, func(name, duckType string) string {
		if slices.ContainsFunc(input.Unread, func(unread string) bool { return sqltext.Name(unread) == name }) {
			return nullColumn(name, duckType)
		}
		return castColumn(name, duckType)
	})
	err := s.Exec(ctx, input.view("SELECT "+columns+" FROM "+from))
	if err != nil {
		return fmt.Errorf("reading %s: %w", input.Table, err)
	}
	return nil
}
