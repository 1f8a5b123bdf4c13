// Package tables writes and reads the Iceberg metadata of the lake's tables.
// It only ever adds files: a version becomes current when the catalog points at it.
package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// MaxPartitions limits the partitions of one write, so that a column with many values does not get a file for each.
const MaxPartitions = 5000

// Options describes the next version of a table.
type Options struct {
	Dir        string           // the table's folder, relative to the store's root
	Base       string           // the current metadata location, or "" for a new table
	Columns    []catalog.Column // with stored types
	Append     bool             // keep the rows of Base
	Compaction bool             // the rows are those of Base, in other files
	Keep       int              // how many snapshots to keep, the new one included; 0 keeps all
	Statistics bool             // record bounds and null counts, which reveal values
	// PartitionBy columns get bounds even without Statistics, since that is how files are skipped.
	PartitionBy []catalog.Partition
	// FileBytes bounds data files: one ends with the row group that takes it to this size. The default is 128 MiB.
	FileBytes int64
	// Written is when the rows of new files were first written, if that is not now.
	Written time.Time
	// First and Last are the first and the last table version that added those rows.
	First, Last int64
}

// Draft is a version that is being written. All its files have names of their own, so drafts never collide.
type Draft struct {
	store   storage.Store
	options Options
	base    table.Metadata // nil for a new table
	schema  *iceberg.Schema

	mu      sync.Mutex
	written []string
}

// Begin starts a version. It writes nothing yet.
func Begin(ctx context.Context, store storage.Store, o Options) (*Draft, error) {
	if !filepath.IsLocal(o.Dir) {
		return nil, fmt.Errorf("the table folder %q is not inside the lake", o.Dir)
	}
	if o.FileBytes <= 0 {
		o.FileBytes = 128 << 20
	}
	o.Written = cmp.Or(o.Written, time.Now())
	d := &Draft{store: store, options: o}
	var err error
	if o.Base != "" {
		if d.base, err = readMetadata(ctx, store, o.Base); err != nil {
			return nil, err
		}
	}
	if d.schema, err = nextSchema(d.base, o.Columns, o.Append); err != nil {
		return nil, err
	}
	return d, nil
}

// Schema gives the names, types and field ids that the data files must have.
func (d *Draft) Schema() *iceberg.Schema { return d.schema }

// InPlaceOf says that the files written next take over the rows of the given files, and so get their earliest time and
// their range of versions.
func (d *Draft) InPlaceOf(files []DataFile) {
	o := &d.options
	o.Written = time.Now()
	o.First, o.Last = math.MaxInt64, 0
	for _, f := range files {
		first, last := f.Versions()
		o.First, o.Last = min(o.First, first), max(o.Last, last)
		if f.Written().Before(o.Written) {
			o.Written = f.Written()
		}
	}
}

func (d *Draft) dataFilePattern() string {
	return fmt.Sprintf("data/%d-v%d-v%d-%%s.parquet", d.options.Written.UnixMilli(), d.options.First, d.options.Last)
}

// PartitionBy says how the rows must be divided among files.
func (d *Draft) PartitionBy() []catalog.Partition { return d.options.PartitionBy }

func (d *Draft) hasStatistics() bool { return d.options.Statistics || len(d.options.PartitionBy) > 0 }

// Discard removes every file that was written for the draft, even if ctx is cancelled.
// It must not be called once the catalog points at the draft's version.
func (d *Draft) Discard(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
	for _, location := range d.written {
		errs = append(errs, d.store.Remove(context.WithoutCancel(ctx), location))
	}
	return errors.Join(errs...)
}

// Wrote reports whether a file is one of the draft's.
func (d *Draft) Wrote(location string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Contains(d.written, location)
}

func (d *Draft) location() string {
	return d.store.Locate(d.store.Root() + "/" + filepath.Clean(d.options.Dir))
}

// newLocation fills the %s of a pattern, relative to the table's folder, with a unique name.
func (d *Draft) newLocation(pattern string) string {
	location := d.location() + "/" + fmt.Sprintf(pattern, uuid.NewString())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.written = append(d.written, location)
	return location
}
