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
	// View, if set, is a SELECT over earlier inputs that takes the place of files. Evolved is set if files may lack columns.
	View    string
	Evolved bool
	// Unread columns are NULL to the session, and are not unsealed.
	Unread []string
	// Screen, if set, turns the SELECT of all rows into that of the rows that the session may see.
	Screen func(selectSQL string) string
}

func (in Input) view(selectSQL string) string {
	if in.Screen != nil {
		selectSQL = in.Screen(selectSQL)
	}
	return createZone(in.Table) + "CREATE VIEW " + sqltext.Table(in.Table) + " AS " + selectSQL
}

// ViewOver returns the statement that makes the input a view of a table with its files' rows, or of its own SELECT.
func (in Input) ViewOver(files string) string {
	if in.View != "" {
		files = in.viewSource()
	}
	return in.view(
		"SELECT " + joinColumns(
			in.Columns,
			func(name, duckType string) string { return "CAST(" + name + " AS " + duckType + ") AS " + name },
		) + " FROM " + files,
	)
}

func (in Input) viewSource() string {
	return parenthesize(
		in.View,
	) + " AS result(" + joinColumns(
		in.Columns,
		func(name, _ string) string { return name },
	) + ")"
}

// openInput has either paths that DuckDB reads, or files that must be loaded into a table.
type openInput struct {
	Input
	paths  []string
	toLoad []storage.File
}

// descriptor is a file that DuckDB can open by its number. Such a path has nothing to glob or to take for a partition.
type descriptor interface{ Fd() uintptr }

func descriptorPath(file descriptor) string { return fmt.Sprintf("/dev/fd/%d", file.Fd()) }

// loan is a descriptor that becomes a file's once DuckDB's allowed paths are set, and where that file is.
type loan struct {
	target string
	bind   func() error
}

// newMemoryFile is nil where the system has no files that live in memory alone.
var newMemoryFile func() (*os.File, error)

func (s *Session) openInput(ctx context.Context, input Input) (openInput, error) {
	opened := openInput{Input: input}
	for _, dataFile := range input.Files {
		file, err := input.Store.Open(ctx, dataFile.Location)
		if err != nil {
			return opened, input.damaged(dataFile, err)
		}
		s.held = append(s.held, file)
		if file.Size() != dataFile.Size {
			return opened, input.damaged(
				dataFile,
				fmt.Errorf("it has %d bytes instead of %d", file.Size(), dataFile.Size),
			)
		}
		if plain, ok := file.(descriptor); ok {
			path, err := s.lend(plain)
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
		for _, stretch := range needed {
			s.unsealed += stretch[1] - stretch[0]
		}
		if s.options.MemoryLimit > 0 && s.unsealed > s.options.MemoryLimit*3/4 {
			return opened, s.outOfMemory("reading " + input.Table + " into memory")
		}
		memory, err := newMemoryFile()
		if err != nil {
			return opened, fmt.Errorf("making room in memory for %s: %w", input.Table, err)
		}
		s.held[len(s.held)-1] = memory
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
						"%s does not fit in memory, where protected data is unsealed (%w); run the step with more memory",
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
		"the data file %s of %s is missing or damaged (%w); restore it from a backup, or write the table again with --full",
		in.Store.Locate(file.Location),
		in.Table,
		cause,
	)
}

var errNotParquet = errors.New("it is not the Parquet that was written")

func (s *Session) declare(ctx context.Context, input openInput) error {
	if len(input.toLoad) > 0 {
		return s.load(ctx, input)
	}
	from := "read_parquet(" + stringList(
		input.paths,
	) + fmt.Sprintf(
		", hive_partitioning = false, union_by_name = %t)",
		input.Evolved,
	)
	switch {
	case input.View != "":
		from = input.viewSource()
	case len(input.paths) == 0:
		return s.Exec(
			ctx,
			createZone(
				input.Table,
			)+"CREATE TABLE "+sqltext.Table(
				input.Table,
			)+" ("+columnDefinitions(
				input.Columns,
			)+")",
		)
	case input.Evolved:
		from = "(FROM " + from + " UNION ALL BY NAME SELECT " + joinColumns(input.Columns, nullColumn) + " WHERE false)"
	}
	columns := joinColumns(input.Columns, func(name, duckType string) string {
		if slices.ContainsFunc(input.Unread, func(unread string) bool { return sqltext.Name(unread) == name }) {
			return nullColumn(name, duckType)
		}
		return "CAST(" + name + " AS " + duckType + ") AS " + name
	})
	err := s.Exec(ctx, input.view("SELECT "+columns+" FROM "+from))
	if err != nil {
		return fmt.Errorf("reading %s: %w", input.Table, err)
	}
	return nil
}
