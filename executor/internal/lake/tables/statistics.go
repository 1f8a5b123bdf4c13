package tables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/catalog"
)

// maxBoundBytes keeps long texts out of the manifests.
const maxBoundBytes = 64

// describe reads a data file's row count and statistics from its footer.
func (d *Draft) describe(location string, size int64, encodedFooter []byte) (DataFile, error) {
	var footer format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encodedFooter, &footer); err != nil {
		return DataFile{}, err
	}
	file := DataFile{Location: location, Rows: footer.NumRows, Size: size}
	if !d.hasStatistics() {
		return file, nil
	}
	chunks := map[string][]format.ColumnMetaData{}
	for _, group := range footer.RowGroups {
		for _, column := range group.Columns {
			if path := column.MetaData.PathInSchema; len(path) == 1 {
				chunks[path[0]] = append(chunks[path[0]], column.MetaData)
			}
		}
	}
	file.NullCounts, file.LowerBounds, file.UpperBounds = map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for _, field := range d.schema.Fields() {
		isField := func(p catalog.Partition) bool { return strings.EqualFold(p.Column, field.Name) }
		if !d.options.Statistics && !slices.ContainsFunc(d.options.PartitionBy, isField) {
			continue
		}
		for _, chunk := range chunks[field.Name] {
			file.NullCounts[field.ID] += chunk.Statistics.NullCount
		}
		if lower, upper, ok := bounds(field.Type, chunks[field.Name]); ok {
			file.LowerBounds[field.ID], file.UpperBounds[field.ID] = lower, upper
		}
	}
	return file, nil
}

// bounds returns a column's least and greatest value, if every chunk with values states its own.
func bounds(columnType iceberg.Type, chunks []format.ColumnMetaData) (lower, upper []byte, ok bool) {
	var values [][]byte
	for _, chunk := range chunks {
		if chunk.Statistics.NullCount < chunk.NumValues {
			values = append(values, chunk.Statistics.MinValue, chunk.Statistics.MaxValue)
		}
	}
	unusable := func(value []byte) bool {
		return value == nil || len(value) > maxBoundBytes ||
			columnType == iceberg.PrimitiveTypes.String && !utf8.Valid(value)
	}
	if len(values) == 0 || slices.ContainsFunc(values, unusable) {
		return nil, nil, false
	}
	compare := bytes.Compare
	switch columnType.(type) {
	case iceberg.UUIDType:
		return nil, nil, false // readers disagree on their order
	case iceberg.Float32Type, iceberg.Float64Type:
		return floatBounds(values)
	case iceberg.DecimalType:
		numbers := make([]*big.Int, len(values))
		for i, value := range values {
			numbers[i] = unscaled(chunks[0].Type, value)
		}
		least, greatest := slices.MinFunc(numbers, (*big.Int).Cmp), slices.MaxFunc(numbers, (*big.Int).Cmp)
		return twosComplement(least), twosComplement(greatest), true
	case iceberg.Int32Type, iceberg.DateType:
		compare = plainOrder(parquet.Int32Type)
	case iceberg.Int64Type, iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType:
		compare = plainOrder(parquet.Int64Type)
	}
	// Decimals aside, Iceberg encodes a bound as Parquet does.
	return slices.MinFunc(values, compare), slices.MaxFunc(values, compare), true
}

// floatBounds relies on DuckDB stating no bounds for a chunk with NaN. Iceberg orders -0 before +0, so a lower bound of
// zero becomes -0 and an upper bound +0.
func floatBounds(values [][]byte) (lower, upper []byte, ok bool) {
	number := func(value []byte) float64 {
		if len(value) == 4 {
			return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
		}
		return math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	compare := func(a, b []byte) int { return cmp.Compare(number(a), number(b)) }
	lower, upper = slices.MinFunc(values, compare), slices.MaxFunc(values, compare)
	if number(lower) == 0 {
		lower = append(make([]byte, len(lower)-1), 0x80)
	}
	if number(upper) == 0 {
		upper = make([]byte, len(upper))
	}
	return lower, upper, !math.IsNaN(number(lower))
}

func plainOrder(t parquet.Type) func(a, b []byte) int {
	return func(a, b []byte) int { return t.Compare(t.Kind().Value(a), t.Kind().Value(b)) }
}

func unscaled(physical format.Type, value []byte) *big.Int {
	switch physical {
	case format.Int32:
		return big.NewInt(int64(int32(binary.LittleEndian.Uint32(value))))
	case format.Int64:
		return big.NewInt(int64(binary.LittleEndian.Uint64(value)))
	}
	n := new(big.Int).SetBytes(value)
	if value[0] >= 0x80 {
		n.Sub(n, powerOf256(len(value)))
	}
	return n
}

// twosComplement is big-endian, in as few bytes as hold the number and its sign.
func twosComplement(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	size := new(big.Int).Not(n).BitLen()/8 + 1
	return new(big.Int).Add(n, powerOf256(size)).FillBytes(make([]byte, size))
}

func powerOf256(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*exponent)) }
