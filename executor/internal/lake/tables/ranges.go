package tables

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Ranges returns, as text, the least and greatest value of each column for which every data file states them.
func Ranges(ctx context.Context, store storage.Store, metadataLocation string) (map[string][2]string, error) {
	metadata, err := readMetadata(ctx, store, metadataLocation)
	if err != nil {
		return nil, err
	}
	files, err := Files(ctx, store, metadataLocation)
	ranges := map[string][2]string{}
	for _, field := range metadata.CurrentSchema().Fields() {
		if ends, ok := rangeOf(field, files); ok {
			ranges[field.Name] = ends
		}
	}
	return ranges, err
}

// bound is a value that is ordered by its number or, with none, by its text.
type bound struct {
	text   string
	number *big.Float
}

func (b bound) compare(other bound) int {
	if b.number != nil {
		return b.number.Cmp(other.number)
	}
	return cmp.Compare(b.text, other.text)
}

func rangeOf(field iceberg.NestedField, files []DataFile) (ends [2]string, found bool) {
	var least, greatest bound
	for _, file := range files {
		if nulls, counted := file.NullCounts[field.ID]; counted && nulls == file.Rows {
			continue
		}
		lower, hasLower := decodeBound(field.Type, file.LowerBounds[field.ID])
		upper, hasUpper := decodeBound(field.Type, file.UpperBounds[field.ID])
		if !hasLower || !hasUpper {
			return ends, false
		}
		if !found || lower.compare(least) < 0 {
			least = lower
		}
		if !found || upper.compare(greatest) > 0 {
			greatest = upper
		}
		found = true
	}
	return [2]string{least.text, greatest.text}, found
}

func decodeBound(t iceberg.Type, encoded []byte) (bound, bool) {
	literal, err := iceberg.LiteralFromBytes(t, encoded)
	if err != nil || encoded == nil {
		return bound{}, false
	}
	whole := func(n int64, text string) (bound, bool) { return bound{text, new(big.Float).SetInt64(n)}, true }
	switch value := literal.(type) {
	case iceberg.StringLiteral, iceberg.BoolLiteral:
		return bound{text: fmt.Sprint(value.Any())}, true
	case iceberg.DateLiteral:
		return whole(int64(value), time.Unix(int64(value)*86400, 0).UTC().Format(time.DateOnly))
	case iceberg.TimeLiteral:
		return whole(int64(value), time.UnixMicro(int64(value)).UTC().Format("15:04:05.999999"))
	case iceberg.TimestampLiteral:
		layout := "2006-01-02T15:04:05.999999"
		if t == iceberg.PrimitiveTypes.TimestampTz {
			layout += "Z"
		}
		return whole(int64(value), time.UnixMicro(int64(value)).UTC().Format(layout))
	case iceberg.Int32Literal,
		iceberg.Int64Literal,
		iceberg.Float32Literal,
		iceberg.Float64Literal,
		iceberg.DecimalLiteral:
		text := value.String()
		if text == "-0" {
			text = "0"
		}
		number, _, err := big.ParseFloat(text, 10, 128, big.ToNearestEven)
		return bound{text, number}, err == nil
	}
	return bound{}, false
}
