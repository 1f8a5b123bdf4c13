package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/connector/source/foreign"
	"github.com/sluice-data/sluice/executor/internal/lake/memfile"
	"github.com/sluice-data/sluice/internal/fault"
)

// Iceberg is the format of a source whose file is a table's metadata.
const Iceberg = "iceberg"

// Finder finds a source's files: local ones, objects on S3, or an Iceberg table. It fetches all but local files into
// memory, so that no value reaches the disk.
type Finder struct {
	Dir     string
	Objects *objects.Client
	// InLake reports whether a location on S3 is inside the lake, where reading files would bypass the gate.
	InLake func(location string) bool

	lock    sync.Mutex
	fetched map[string]*os.File
}

// Find returns at least one file. A file that is not Local has no Path until Fetch is called.
func (f *Finder) Find(ctx context.Context, pattern, format string) ([]File, error) {
	switch {
	case format == Iceberg:
		table, err := foreign.Open(ctx, foreign.Files{Dir: f.Dir, Objects: f.Objects, InLake: f.InLake}, pattern)
		if err != nil {
			return nil, err
		}
		return []File{{Name: pattern, Stamp: table.State(), fetch: table.WriteParquet, table: table.ID()}}, nil
	case !objects.Is(pattern):
		return Find(f.Dir, pattern)
	}
	found, err := f.match(ctx, pattern)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(found))
	for i, o := range found {
		files[i] = File{Name: o.Location, Size: o.Size, Stamp: fmt.Sprint(o.Size, ":", o.ETag), Modified: o.Modified}
		files[i].fetch = func(ctx context.Context, to io.Writer) error {
			content, err := f.Objects.Open(ctx, o.Location)
			if err != nil {
				return err
			}
			if content.Size() != o.Size || o.Size > 0 && strings.Trim(content.ETag, `"`) != strings.Trim(o.ETag, `"`) {
				err = fmt.Errorf("%s changed while it was read; run again once it is complete", o.Location)
			} else {
				_, err = io.Copy(to, content)
			}
			return errors.Join(err, content.Close())
		}
	}
	return files, nil
}

// match expands a pattern on S3 by the rules for local files: a key that exists wins over a glob, and wildcards skip
// hidden names.
func (f *Finder) match(ctx context.Context, pattern string) ([]objects.Object, error) {
	if err := objects.Check(pattern); err != nil {
		return nil, fault.Invalidf("%w", err)
	}
	if f.InLake(pattern) {
		return nil, fault.Invalidf("%s is inside the lake itself; read tables with sql", pattern)
	}
	wild := strings.IndexAny(pattern, `*?[{\`)
	if wild < 0 {
		if strings.Count(pattern, "/") == 2 {
			return nil, fault.Invalidf("%s is a bucket; name a file, or use a glob such as %[1]s/*.csv", pattern)
		}
		o, err := f.Objects.Stat(ctx, pattern)
		if errors.Is(err, fs.ErrNotExist) {
			err = fault.Invalidf(
				"the file %s does not exist; correct the bucket or the key, or use a glob for a folder",
				pattern,
			)
		}
		return []objects.Object{o}, err
	}
	all, err := f.Objects.List(ctx, pattern[:wild])
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(all, func(o objects.Object) bool { return o.Location == pattern }); at >= 0 {
		return all[at : at+1], nil
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, fault.Invalidf("%q is neither a file nor a valid glob; close each [ and {", pattern)
	}
	base := strings.LastIndex(pattern[:wild], "/")
	all = slices.DeleteFunc(all, func(o objects.Object) bool {
		hidden := strings.Count(o.Location[base:], "/.") > strings.Count(pattern[base:], "/.")
		return hidden || f.InLake(o.Location) || objects.Check(o.Location) != nil ||
			!doublestar.MatchUnvalidated(pattern, o.Location)
	})
	if len(all) == 0 {
		return nil, fault.Invalidf("no file matches %q; correct the pattern or add the files", pattern)
	}
	slices.SortFunc(all, func(a, b objects.Object) int { return strings.Compare(a.Location, b.Location) })
	return all, nil
}

// Fetch sets the Path of the files for which wanted is true, or of all if it is nil. The paths are valid until Close.
func (f *Finder) Fetch(ctx context.Context, files []File, wanted func(File) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, file := range files {
		if file.fetch != nil && (wanted == nil || wanted(file)) {
			group.Go(func() (err error) {
				files[i].Path, err = f.fetch(ctx, file)
				return err
			})
		}
	}
	return group.Wait()
}

func (f *Finder) fetch(ctx context.Context, file File) (path string, err error) {
	key := file.Stamp + " " + file.Name
	f.lock.Lock()
	memory := f.fetched[key]
	f.lock.Unlock()
	if memory != nil {
		return memfile.Path(memory), nil
	}
	if memory, err = memfile.New(); err != nil {
		return "", fmt.Errorf("%s is read through memory: %w", file.Name, err)
	}
	if err := file.fetch(ctx, memory); err != nil {
		return "", errors.Join(err, memory.Close())
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.fetched == nil {
		f.fetched = map[string]*os.File{}
	}
	f.fetched[key] = memory
	return memfile.Path(memory), nil
}

// Close frees the files that have been fetched. The Finder can be used again afterwards.
func (f *Finder) Close() {
	for _, memory := range f.fetched {
		_ = memory.Close() // it only frees memory
	}
	f.fetched = nil
}
