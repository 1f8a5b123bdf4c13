package tables

import (
	"context"
	"encoding/binary"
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
	end := make([]byte, 4+len(parquetMagic))
	n, _ := file.ReadAt(end, max(file.Size()-int64(len(end)), 0))
	start := file.Size() - int64(len(end)) - int64(binary.LittleEndian.Uint32(end))
	if n < len(end) || string(end[4:]) != parquetMagic || start < 0 {
		return DataFile{}, fmt.Errorf("%s is not a whole Parquet file; run the step again", location)
	}
	footer := make([]byte, binary.LittleEndian.Uint32(end))
	if n, err := file.ReadAt(footer, start); n < len(footer) {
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
