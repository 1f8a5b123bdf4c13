package lake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake/delta"
)

// DeltaLogs keeps the Delta logs of the tables that are declared with `publish: delta`.
//
// A log follows the catalog, and is no part of a commit. Whoever next writes, runs, serves or maintains brings it up
// to date.
type DeltaLogs struct {
	lake     *Lake
	declared map[string]definition.Table
}

// DeltaLogs returns the logs that a definition asks for.
func (l *Lake) DeltaLogs(declared *definition.Project) DeltaLogs {
	return DeltaLogs{lake: l, declared: declared.Tables}
}

// Sync publishes a table if it has changed since this process last did.
func (d DeltaLogs) Sync(ctx context.Context, name string) error {
	if !d.declared[name].Delta {
		return nil
	}
	current, err := d.lake.Table(ctx, name)
	if err != nil {
		return err
	}
	if last, _ := d.lake.published.Load(name); last == current.Revisions.Dataset {
		return nil
	}
	return d.Publish(ctx, name)
}

// SyncAll syncs every table. It goes on after a failure, and returns the first.
func (d DeltaLogs) SyncAll(ctx context.Context) error {
	var first error
	for _, name := range slices.Sorted(maps.Keys(d.declared)) {
		err := d.Sync(ctx, name)
		first = cmp.Or(first, err)
	}
	return first
}

// Publish brings a table's log up to date, or withdraws it if the table has been closed or protected.
func (d DeltaLogs) Publish(ctx context.Context, name string) error {
	if !d.declared[name].Delta {
		return nil
	}
	files := d.lake.Files
	dir := files.Locate(files.Root() + "/" + TableDir(catalog.Open, name))
	var read []*Table
	currentVersion := func() (_ *delta.Version, err error) {
		if read, err = d.lake.Tables(ctx, name); err != nil {
			return nil, err
		}
		t := read[0]
		if !d.isDue(t) {
			return nil, files.RemoveAll(ctx, dir+"/"+delta.Folder)
		}
		input, err := d.lake.EngineInput(ctx, t.Dataset)
		return &delta.Version{Dataset: t.Dataset, Files: input.Files, Stamp: t.Memory.Stamp}, err
	}
	err := d.lake.Retry(ctx, func() ([]*Table, error) {
		read = nil
		err := delta.Publish(ctx, files, dir, currentVersion)
		return read, err
	})
	if err != nil {
		return fmt.Errorf("the Delta log of %s is behind, until a later run catches it up: %w", name, err)
	}
	d.lake.published.Store(name, read[0].Revisions.Dataset)
	return nil
}

// isDue reports whether a table is to have a log.
func (d DeltaLogs) isDue(t *Table) bool {
	return d.declared[t.Name].Delta && t.Area == catalog.Open && t.MetadataLocation != "" && len(t.Closed) == 0
}

// contains reports whether a file in a table's folder is part of a log. A draft of an entry, with a leading dot, is
// not.
func (d DeltaLogs) contains(location string) bool {
	path := strings.Split(d.lake.Files.Relative(location), "/")
	area, folder, file := path[0], path[3], path[4]
	return area == string(catalog.Open) && folder == delta.Folder && !strings.HasPrefix(file, ".")
}
