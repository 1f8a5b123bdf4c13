package definition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// Schema is what a table declares about its shape.
type Schema struct {
	// Policy is Enforce, Evolve, or "" for a table that only an overwrite may change.
	Policy  string
	Columns []TableColumn
	Unique  [][]string
	Checks  []Expectation
	At      Position `json:"-"`
}

// The policies of a schema.
const (
	Enforce = "enforce"
	Evolve  = "evolve"
)

// TableColumn is a declared column. Its Type may be "".
type TableColumn struct {
	Name, Type string
	NotNull    bool
	// Table and Column name the target of its foreign key, if it has one.
	Table, Column string
}

func (b *builder) schema(n *node) Schema {
	s := Schema{Policy: n.get("schema").text(), At: n.at}
	for _, f := range b.checkUnique(n.get("columns").entries(), "column") {
		c := TableColumn{Name: f.key, NotNull: valueOr(f.value.get("not_null"), false)}
		if text := cmp.Or(f.value.text(), f.value.get("type").text()); text != "" {
			var err error
			c.Type, err = EngineType(text)
			b.check(f.at, err)
		}
		if target := f.value.get("references"); target != nil {
			if parts := strings.SplitN(target.text(), ".", 3); len(parts) == 3 {
				c.Table = b.tableName(parts[0]+"."+parts[1], target.at)
				c.Column = parts[2]
			} else {
				b.add(target.at, "%q is not a column's full name; write ZONE.TABLE.COLUMN", target.text())
			}
		}
		if valueOr(f.value.get("unique"), false) {
			s.Unique = append(s.Unique, []string{f.key})
		}
		if check := f.value.get("check").text(); check != "" {
			s.Checks = append(s.Checks, Expectation{Name: f.key, Check: check})
		}
		s.Columns = append(s.Columns, c)
		s.Policy = cmp.Or(s.Policy, Enforce)
	}
	for _, columns := range n.get("unique").list() {
		s.Unique = append(s.Unique, columns.textsOrOne())
	}
	for _, f := range n.get("checks").entries() {
		s.Checks = append(s.Checks, Expectation{Name: f.key, Check: f.value.text()})
	}
	return s
}

// References lists the tables that a table's foreign keys lead to.
func (s Schema) References() (tables []string) {
	for _, c := range s.Columns {
		if c.Table != "" && !slices.Contains(tables, c.Table) {
			tables = append(tables, c.Table)
		}
	}
	return tables
}

var partitionByTime = regexp.MustCompile(`(?i)^(year|month|day|hour)\((.+)\)$`)

func (b *builder) partitions(n *node) (all []catalog.Partition) {
	for _, text := range n.textsOrOne() {
		if parts := partitionByTime.FindStringSubmatch(text); parts != nil {
			all = append(all, catalog.Partition{Column: strings.TrimSpace(parts[2]), Unit: strings.ToLower(parts[1])})
		} else {
			all = append(all, catalog.Partition{Column: text})
		}
	}
	return all
}
