package engine

import "fmt"

const (
	// A smaller dictionary than DuckDB's default writes a third faster, for somewhat larger files.
	dictionaryValues      = 8192
	leastDictionaryValues = 128
	rowGroupRows          = 122_880 // DuckDB's default
	chunkRows             = 2048
	// fullGroupColumns is the most columns that get row groups and dictionaries of those sizes. DuckDB holds a whole
	// row group in memory, and clears room for each column's dictionary however few rows there are.
	fullGroupColumns = 200
)

// parquetOptions returns the options with which COPY writes so many columns, except for the compression. The width is 0
// if it is unknown.
func (o Options) parquetOptions(width int) string {
	shrinkBy := max(width, fullGroupColumns)
	rows := max(rowGroupRows*fullGroupColumns/shrinkBy, chunkRows)
	// Dictionaries shrink faster than row groups, since they take their memory even for a few rows.
	values := max(dictionaryValues*fullGroupColumns*fullGroupColumns/(shrinkBy*shrinkBy), leastDictionaryValues)
	options := fmt.Sprintf(
		"FORMAT parquet, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT %d, ROW_GROUP_SIZE %d", values, rows)
	if o.readsBlobs() {
		options += ", ROW_GROUP_SIZE_BYTES '16MB'"
	}
	return options
}
