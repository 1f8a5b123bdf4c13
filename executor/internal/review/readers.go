package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/access"
)

// Reading is one user's view of one table.
type Reading struct{ User, Table string }

func (r Reading) String() string { return r.User + ": " + r.Table }

// Mask is the `access` entry that holds for a reading, with the attributes that its filter may use.
type Mask struct {
	catalog.Access
	Attributes map[string]string
}

const hiddenColumn = "hidden"

// readers compares who may read a table, and how much of it.
func (d *differences) readers(table string, before, after View) {
	for _, who := range after.Reads[table] {
		reading := Reading{who, table}
		if slices.Contains(before.Reads[table], who) {
			d.rowFilter(reading, before.Masks[reading], after.Masks[reading])
			d.masks(reading, after.Tables[table], before.Masks[reading], after.Masks[reading])
		} else {
			d.add("reader", true, reading.String(), "may not read", after.Masks[reading].summary())
		}
	}
	for _, who := range before.Reads[table] {
		reading := Reading{who, table}
		if !slices.Contains(after.Reads[table], who) {
			d.add("reader", false, reading.String(), before.Masks[reading].summary(), "may not read")
		}
	}
}

// rowFilter counts any change as a gain, except a filter where there was none: nothing tells which of two is wider.
func (d *differences) rowFilter(reading Reading, before, after Mask) {
	d.add("reader", before.Rows != "", reading.String(), before.rows(), after.rows())
	if before.Rows != after.Rows {
		return
	}
	// The values stay out of the diff, since they may be personal data.
	for _, name := range allKeys(before.Attributes, after.Attributes) {
		old, had := before.Attributes[name]
		fresh, has := after.Attributes[name]
		if strings.Contains(after.Rows, name) && (old != fresh || had != has) {
			d.add("reader", true, reading.String(), "the rows for their "+name, "those for another "+name)
		}
	}
}

// masks counts a change from one technique to another as a gain, for the same reason.
func (d *differences) masks(reading Reading, table catalog.Dataset, before, after Mask) {
	for _, column := range table.ColumnNames() {
		old, fresh := before.of(column), after.of(column)
		isLoss := old == definition.Clear || fresh == hiddenColumn || fresh == "redact" && old != hiddenColumn
		d.add("reader", !isLoss, catalog.ColumnID(reading.String(), column), old, fresh)
	}
}

// of returns how a column is shown. The zero Mask shows all in clear.
func (m Mask) of(column string) string {
	isColumn := func(name string) bool { return strings.EqualFold(name, column) }
	if slices.ContainsFunc(m.Hidden, isColumn) {
		return hiddenColumn
	}
	for name, mask := range m.Columns {
		if isColumn(name) {
			return mask
		}
	}
	return definition.Clear
}

func (m Mask) rows() string {
	if m.Rows == "" {
		return "all rows"
	}
	return "rows where " + strings.Join(strings.Fields(m.Rows), " ")
}

func (m Mask) summary() string {
	if m.Entry == 0 {
		return "may read"
	}
	return "may read " + m.rows() + ", with " + cmp.Or(access.MaskList(m.Access), "no restricted column")
}
