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

// bulky reports whether the session's rows may be megabytes each, where DuckDB's batches go by the number of rows.
func (o Options) bulky() bool {
	return o.Feed != nil && slices.ContainsFunc(o.Feed.Columns, isBlob) ||
		slices.ContainsFunc(o.Inputs, func(in Input) bool {
			return slices.ContainsFunc(in.Columns, func(c catalog.Column) bool { return isBlob(c) && !slices.Contains(in.Unread, c.Name) })
		})
}

// bulkySettings let row groups end by their size, and keep filters and joins from gathering small chunks.
var bulkySettings = []string{"preserve_insertion_order = false", "enable_caching_operators = false"}

func (o Options) parquetOptions() string {
	if o.bulky() {
		return parquetOptions + ", ROW_GROUP_SIZE_BYTES '16MB'"
	}
	return parquetOptions
}

// neededRanges returns the stretches of a file, as start and end, that are not its Unread columns.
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
			about := chunk.MetaData
			if len(about.PathInSchema) != 1 || !slices.Contains(in.Unread, about.PathInSchema[0]) {
				continue
			}
			first := cmp.Or(about.GetDictionaryPageOffset(), about.DataPageOffset)
			ranges, start = append(ranges, [2]int64{start, first}), first+about.TotalCompressedSize
		}
	}
	return append(ranges, [2]int64{start, content.Size()}), nil
}
