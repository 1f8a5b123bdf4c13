package tables

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Inspect describes a Parquet file with the draft's columns that another engine has written.
func (d *Draft) Inspect(ctx context.Context, location string) (DataFile, error) {
	file, err := d.store.Open(ctx, location)
	if err != nil {
		return DataFile{}, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	place, err := locateFooter(file, file.Size())
	if err != nil {
		return DataFile{}, fmt.Errorf("%s is not a whole Parquet file; run the step again", location)
	}
	footer, err := place.read(file)
	if err != nil {
		return DataFile{}, err
	}
	return d.describe(location, file.Size(), footer)
}

// Adopt moves inspected files into the draft.
func (d *Draft) Adopt(ctx context.Context, inspected []DataFile) ([]DataFile, error) {
	var group errgroup.Group
	group.SetLimit(8)
	files := make([]DataFile, len(inspected))
	for i, f := range inspected {
		files[i] = f
		files[i].Location = d.newLocation(d.dataFilePattern())
		group.Go(func() error { return d.store.Move(ctx, f.Location, files[i].Location) })
	}
	err := group.Wait()
	return files, err
}
