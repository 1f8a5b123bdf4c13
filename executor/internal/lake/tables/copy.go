package tables

import (
	"context"
	"errors"
	"io"
)

// Copy gives the draft a copy of a data file from another table's folder.
func (d *Draft) Copy(ctx context.Context, original DataFile) (copied DataFile, err error) {
	from, err := d.store.Open(ctx, original.Location)
	if err != nil {
		return copied, err
	}
	defer from.Close() //nolint:errcheck // it has only been read

	d.InPlaceOf([]DataFile{original})
	copied = original
	copied.Location = d.newLocation(d.dataFilePattern())
	to, err := d.store.Create(ctx, copied.Location)
	if err != nil {
		return copied, err
	}
	_, err = io.Copy(to, from)
	return copied, errors.Join(err, to.Close())
}
