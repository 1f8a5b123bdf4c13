package engine

import (
	"cmp"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

func isBlob(c catalog.Column) bool { return c.Type == "BLOB" }

// readsBlobs reports whether the session reads BLOBs. Such rows may be megabytes each, and DuckDB sizes its batches by
// the number of rows.
func (o Options) readsBlobs() bool {
	if o.Feed != nil && slices.ContainsFunc(o.Feed.Columns, isBlob) {
		return true
	}
	for _, in := range o.Inputs {
		for _, c := range in.Columns {
			if isBlob(c) && !slices.Contains(in.Unread, c.Name) {
				return true
			}
		}
	}
	return false
}

// blobSettings let row groups end by their size, and keep filters and joins from gathering small chunks.
var blobSettings = []string{"preserve_insertion_order = false", "enable_caching_operators = false"}

func (o Options) parquetOptions() string {
	if o.readsBlobs() {
		return parquetOptions + ", ROW_GROUP_SIZE_BYTES '16MB'"
	}
	return parquetOptions
}

// neededRanges returns the byte ranges of a Parquet file, as start and end, that lie outside the input's Unread
// columns.
func (in Input) neededRanges(content storage.File) ([][2]int64, error) {
	if len(in.Unread) == 0 {
		return [][2]int64{{0, content.Size()}}, nil
	}
	reader, err := file.NewParquetReader(io.NewSectionReader(content, 0, content.Size()))
	if err != nil {
		return nil, errNotParquet // the decoder's message may quote values
	}
	var ranges [][2]int64
	var start int64
	for _, group := range reader.MetaData().RowGroups {
		for _, chunk := range group.Columns {
			meta := chunk.MetaData
			if len(meta.PathInSchema) != 1 || !slices.Contains(in.Unread, meta.PathInSchema[0]) {
				continue
			}
			first := cmp.Or(meta.GetDictionaryPageOffset(), meta.DataPageOffset)
			ranges = append(ranges, [2]int64{start, first})
			start = first + meta.TotalCompressedSize
		}
	}
	return append(ranges, [2]int64{start, content.Size()}), nil
}
