package definition

import (
	"strconv"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

// dialect reads a source's settings for the format of its files.
func (b *builder) dialect(f field) dialect.Dialect {
	n := f.value
	rows := func(key string) *int {
		if n.get(key) == nil {
			return nil
		}
		return new(int(n.get(key).number()))
	}
	d := dialect.Dialect{
		Separator: n.get("separator").text(), Encoding: n.get("encoding").text(), Sheet: n.get("sheet").text(),
		Skip: rows("skip"), HeaderRows: rows("header_rows"), Footer: rows("footer"),
		Decimal: n.get("decimal").text(), Thousands: n.get("thousands").text(),
		DateFormat: n.get("date_format").text(), DateFormats: map[string]string{},
	}
	d.FixedKeys = valueOr(n.get("fixed_keys"), false)
	if partitioning := n.get("hive_partitioning"); partitioning != nil {
		d.HivePartitioning = new(valueOr(partitioning, false))
	}
	if position := n.get("sheet").number(); position > 0 {
		d.Sheet = strconv.Itoa(int(position))
	}
	if nulls := n.get("nulls"); nulls != nil {
		d.Nulls = nulls.textsOrOne()
	}
	for _, column := range n.get("columns").entries() {
		if format := column.value.get("date_format").text(); format != "" {
			d.DateFormats[column.key] = format
		}
	}
	d, err := dialect.Checked(d)
	b.check(f.at, err)
	return d
}
