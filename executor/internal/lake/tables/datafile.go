package tables

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// DataFile is a Parquet file of a table.
type DataFile struct {
	Location string
	Rows     int64
	Size     int64 // of the Parquet content, without what sealing adds
	// The statistics are by field id, for columns that are not nested. Bounds are in Iceberg's binary form.
	NullCounts               map[int]int64
	LowerBounds, UpperBounds map[int][]byte
}

// Written returns when the file's rows were first written. The time is part of the file's name, since a name survives
// copying.
func (f DataFile) Written() time.Time {
	stamp, _, _ := strings.Cut(path.Base(f.Location), "-")
	millis, _ := strconv.ParseInt(stamp, 10, 64)
	return time.UnixMilli(millis)
}

// Versions returns the first and the last table version that added rows of the file. For a file whose name has none it
// returns 0, which is older than any.
func (f DataFile) Versions() (first, last int64) {
	var written int64
	_, _ = fmt.Sscanf(path.Base(f.Location), "%d-v%d-v%d-", &written, &first, &last)
	return first, last
}

func (f DataFile) toIceberg(statistics bool) (iceberg.DataFile, error) {
	builder, err := iceberg.NewDataFileBuilder(
		*iceberg.UnpartitionedSpec,
		iceberg.EntryContentData,
		f.Location,
		iceberg.ParquetFile,
		nil,
		nil,
		nil,
		f.Rows,
		f.Size,
	)
	if err != nil {
		return nil, err
	}
	if statistics {
		valueCounts := map[int]int64{}
		for id := range f.NullCounts {
			valueCounts[id] = f.Rows
		}
		builder.ValueCounts(valueCounts).NullValueCounts(f.NullCounts)
		builder.LowerBoundValues(f.LowerBounds).UpperBoundValues(f.UpperBounds)
	}
	return builder.Build(), nil
}

func fromIceberg(store storage.Store, f iceberg.DataFile) DataFile {
	return DataFile{
		Location:    store.Locate(f.FilePath()),
		Rows:        f.Count(),
		Size:        f.FileSizeBytes(),
		NullCounts:  f.NullValueCounts(),
		LowerBounds: f.LowerBoundValues(),
		UpperBounds: f.UpperBoundValues(),
	}
}
