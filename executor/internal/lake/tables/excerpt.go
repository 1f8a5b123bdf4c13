package tables

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"
)

// Selection says what a statement needs of a data file.
type Selection struct {
	// Unread names the columns that it does not need.
	Unread []string
	// Conditions are met by every row that it needs. Types has the types of their columns, by the columns' names.
	Conditions []Condition
	Types      map[string]iceberg.Type
	// Rows, if set, says that the file's first so many rows are enough.
	Rows int64
}

// Excerpt describes a Parquet file that has only the selected part of a data file. Its Ranges lie where they do in the
// data file, with holes between them, and its Footer lists nothing else. So no reader can take a hole for data.
type Excerpt struct {
	Ranges       []Range
	Footer       []byte
	FooterOffset int64
	Rows         int64
}

// Range is the bytes of a file from Start up to, but not including, End.
type Range struct{ Start, End int64 }

// ErrNotParquet stands for any error of the decoder, whose messages may quote values.
var ErrNotParquet = errors.New("it is not the Parquet that was written")

// Select reads a data file's footer, and nothing else of it, to find the selected part.
func Select(file io.ReaderAt, size int64, s Selection) (Excerpt, error) {
	footer, footerOffset, err := readFooter(file, size)
	if err != nil {
		return Excerpt{}, err
	}
	holes := dropRowGroups(footer, s)
	holes = append(holes, dropColumns(footer, s.Unread)...)
	var encoded bytes.Buffer
	if _, err := footer.WriteTo(&encoded, nil); err != nil {
		return Excerpt{}, ErrNotParquet
	}
	return Excerpt{
		Ranges:       between(holes, footerOffset),
		Footer:       slices.Concat(encoded.Bytes(), trailer(encoded.Len())),
		FooterOffset: footerOffset,
		Rows:         footer.NumRows,
	}, nil
}

func readFooter(file io.ReaderAt, size int64) (footer *metadata.FileMetaData, offset int64, err error) {
	place, err := locateFooter(file, size)
	if err != nil {
		return nil, 0, err
	}
	encoded, err := place.read(file)
	if err != nil {
		return nil, 0, err
	}
	if footer, err = metadata.NewFileMetaData(encoded, nil); err != nil {
		return nil, 0, ErrNotParquet
	}
	return footer, place.Start, nil
}

// chunkRange returns where a row group has one of its columns.
func chunkRange(footer *metadata.FileMetaData, group, column int) Range {
	chunk := footer.RowGroups[group].Columns[column].MetaData
	start := cmp.Or(chunk.GetDictionaryPageOffset(), chunk.DataPageOffset)
	return Range{start, start + chunk.TotalCompressedSize}
}

// dropRowGroups takes the row groups that are not selected out of the footer, and returns where they lie.
func dropRowGroups(footer *metadata.FileMetaData, s Selection) (holes []Range) {
	enough := cmp.Or(s.Rows, math.MaxInt64)
	footer.NumRows = 0
	kept := footer.RowGroups[:0:0]
	for i, group := range footer.RowGroups {
		if footer.NumRows < enough && mayHaveMatch(footer, i, s) {
			group.Ordinal = nil
			kept = append(kept, group)
			footer.NumRows += group.NumRows
			continue
		}
		for column := range group.Columns {
			holes = append(holes, chunkRange(footer, i, column))
		}
	}
	footer.RowGroups = kept
	return holes
}

// mayHaveMatch reports whether a row group's statistics leave room for a row that meets all conditions.
func mayHaveMatch(footer *metadata.FileMetaData, group int, s Selection) bool {
	for _, column := range footer.RowGroups[group].Columns {
		chunk := column.MetaData
		name := chunk.PathInSchema[0]
		columnType := s.Types[name]
		if columnType == nil || len(chunk.PathInSchema) > 1 || chunk.Statistics == nil {
			continue
		}
		lower, upper, _ := bounds(columnType, []format.ColumnMetaData{{
			Type:       format.Type(chunk.Type),
			NumValues:  chunk.NumValues,
			Statistics: format.Statistics{MinValue: chunk.Statistics.MinValue, MaxValue: chunk.Statistics.MaxValue},
		}})
		for _, c := range s.Conditions {
			if c.IsAbout(name) && c.excludes(columnType, lower, upper) {
				return false
			}
		}
	}
	return true
}

// dropColumns takes the unread columns out of the footer, and returns where they lie.
func dropColumns(footer *metadata.FileMetaData, unread []string) (holes []Range) {
	isDropped := map[string]bool{}
	for _, name := range unread {
		isDropped[name] = true
	}
	// Parquet has no file without columns.
	root := footer.Schema.Root()
	isKept := false
	for i := range root.NumFields() {
		isKept = isKept || !isDropped[root.Field(i).Name()]
	}
	if !isKept {
		delete(isDropped, root.Field(0).Name())
	}

	for i, group := range footer.RowGroups {
		kept := group.Columns[:0:0]
		for j, column := range group.Columns {
			if isDropped[column.MetaData.PathInSchema[0]] {
				holes = append(holes, chunkRange(footer, i, j))
			} else {
				kept = append(kept, column)
			}
		}
		group.Columns = kept
		group.SortingColumns = nil
	}
	dropFromSchema(footer, isDropped)
	return holes
}

// dropFromSchema edits the schema, which is a tree written out depth first, and the list with an entry for each leaf.
func dropFromSchema(footer *metadata.FileMetaData, isDropped map[string]bool) {
	elements, orders := footer.FileMetaData.Schema, footer.ColumnOrders
	footer.FileMetaData.Schema, footer.ColumnOrders = elements[:1:1], nil
	leaf, keeping := 0, false
	var unvisited int32 // of the current column's elements
	for _, element := range elements[1:] {
		if unvisited == 0 {
			unvisited = 1
			keeping = !isDropped[element.Name]
			if !keeping {
				*elements[0].NumChildren--
			}
		}
		unvisited += element.GetNumChildren() - 1
		if keeping {
			footer.FileMetaData.Schema = append(footer.FileMetaData.Schema, element)
		}
		if element.GetNumChildren() > 0 {
			continue
		}
		if keeping && leaf < len(orders) {
			footer.ColumnOrders = append(footer.ColumnOrders, orders[leaf])
		}
		leaf++
	}
}

// between returns all that lies before end and in none of the holes. That includes any bloom filters and page indexes.
func between(holes []Range, end int64) (ranges []Range) {
	slices.SortFunc(holes, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	var start int64
	for _, hole := range append(holes, Range{end, end}) {
		if start < hole.Start {
			ranges = append(ranges, Range{start, hole.Start})
		}
		start = hole.End
	}
	return ranges
}
