package tables

import (
	"context"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/span"
)

// Condition is met by a row whose column lies in Any of some ranges, ends included.
type Condition struct {
	Column string
	Any    [][2]Literal
}

// Literal is a constant as SQL has it. Its Kind is INTEGER, TEXT, TIME, or STRING for one in quotes that takes its
// column's type. Any other leaves its end of a range open.
type Literal struct{ Kind, Text string }

// pruneFiles removes the files whose bounds show that none of their rows meets the conditions.
func pruneFiles(files []DataFile, schema *iceberg.Schema, conditions []Condition) []DataFile {
	for _, c := range conditions {
		i := slices.IndexFunc(schema.Fields(), func(f iceberg.NestedField) bool { return c.IsAbout(f.Name) })
		if i < 0 {
			continue
		}
		field := schema.Field(i)
		files = slices.DeleteFunc(files, func(f DataFile) bool {
			return c.excludes(field.Type, f.LowerBounds[field.ID], f.UpperBounds[field.ID])
		})
	}
	return files
}

// IsAbout reports whether the engine is sure to take the condition's column for the one with this name.
func (c Condition) IsAbout(column string) bool {
	return column == c.Column || isASCII(column) && strings.EqualFold(column, c.Column)
}

// excludes reports whether no value between two encoded bounds meets the condition. Either bound may be missing.
func (c Condition) excludes(column iceberg.Type, lower, upper []byte) bool {
	least, hasLeast := decodeBound(column, lower)
	greatest, hasGreatest := decodeBound(column, upper)
	return hasLeast && hasGreatest && !slices.ContainsFunc(c.Any, func(ends [2]Literal) bool {
		from, hasFrom := ends[0].asBound(column)
		to, hasTo := ends[1].asBound(column)
		return (!hasFrom || greatest.compare(from) >= 0) && (!hasTo || least.compare(to) <= 0)
	})
}

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }

// asBound converts the literal to a bound for a column's type. It reports false unless the engine is sure to compare
// the two in the same way.
func (l Literal) asBound(column iceberg.Type) (bound, bool) {
	whole := func(n int64) bound { return bound{number: new(big.Float).SetInt64(n)} }
	moment, isMoment := span.Moment(l.Text)
	_, offset := moment.Zone()
	isMoment = isMoment && offset == 0 && (l.Kind == "STRING" || l.Kind == "TIME")
	switch column.(type) {
	case iceberg.Int32Type, iceberg.Int64Type, iceberg.DecimalType:
		n, err := strconv.ParseInt(l.Text, 10, 64)
		return whole(n), err == nil && l.Kind == "INTEGER"
	case iceberg.StringType:
		return bound{text: l.Text}, l.Kind == "STRING" || l.Kind == "TEXT"
	case iceberg.DateType:
		return whole(moment.Unix() / 86400), isMoment && moment.Unix()%86400 == 0 && moment.Nanosecond() == 0
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return whole(moment.UnixMicro()), isMoment && moment.Nanosecond()%1000 == 0
	}
	return bound{}, false
}

// Partitions returns, by location, a text that the files of one partition have in common.
func Partitions(
	ctx context.Context,
	store storage.Store,
	metadataLocation string,
	files []DataFile,
	by []catalog.Partition,
) (map[string]string, error) {
	metadata, err := readMetadata(ctx, store, metadataLocation)
	if err != nil {
		return nil, err
	}
	keys := map[string]string{}
	for _, p := range by {
		field, _ := metadata.CurrentSchema().FindFieldByNameCaseInsensitive(p.Column)
		for _, f := range files {
			least, _ := decodeBound(field.Type, f.LowerBounds[field.ID])
			if length := map[string]int{"year": 4, "month": 7, "day": 10, "hour": 13}[p.Unit]; length > 0 {
				least.text = least.text[:min(length, len(least.text))]
			}
			keys[f.Location] += strconv.Quote(least.text)
		}
	}
	return keys, nil
}
