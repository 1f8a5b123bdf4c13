package onboard

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
	"github.com/sluice-data/sluice/policy"
)

// schema has all of a database's tables. Those that are not loaded still say whose keys the others hold.
type schema struct {
	// database is its name, or "" for a whole MySQL server.
	database string
	tables   []*table
	byName   map[database.RelationName]*table
	// home is the schema whose tables keep their plain names where those clash.
	home  string
	notes []string
}

// table is a relation, with what the passes have found out.
type table struct {
	// Relation has the columns' names in the lake. original has the server's, which differ only if there is a query.
	database.Relation
	original database.Relation
	// from is the source's `table`, unless the relation can only be read by a query.
	from, query string

	// The sample gives these. They hold no value.

	loaded   bool
	evidence evidence
	columns  []Column

	// The passes give these.

	// name is that of the source, and of the table in the lake.
	name string
	// key has the primary key or, for people without one, the column that is named like their key.
	key   []string
	links []*link
	// copyOf leads to the table whose people this one has, by the same keys. In doubt, mayCopy is set instead.
	copyOf  *link
	mayCopy *doubtfulCopy
	belonging
	compositeKeys []database.CompositeKey
	source        Source
}

// evidence says how much of a table the detector has seen.
type evidence int

const (
	noRows evidence = iota
	someRows
	allRows
)

// selectAs returns the server's SQL for a relation's columns under other names.
type selectAs func(r database.Relation, names []string) string

func newSchema(inventory database.Inventory, chosen map[database.RelationName]bool, query selectAs) *schema {
	s := &schema{database: inventory.Database, byName: map[database.RelationName]*table{}, home: "public"}
	implied := ""
	if inventory.Scheme == database.MySQLScheme {
		s.home, implied = inventory.Database, inventory.Database
	}
	for _, r := range inventory.Relations {
		if r.Kind == database.Table || chosen[r.FullName()] {
			s.add(newTable(r, implied, query))
		}
	}
	if views := len(inventory.Relations) - len(s.tables); views > 0 && len(chosen) == len(s.tables) {
		s.note("left out: views, of which the database has %d; one is loaded only if it is asked for by name", views)
	}
	return s
}

func (s *schema) add(t *table) {
	s.tables = append(s.tables, t)
	s.byName[t.FullName()] = t
}

// newTable works out how a source names a relation. impliedSchema is the one that the URL selects, if any.
func newTable(r database.Relation, impliedSchema string, query selectAs) *table {
	t := &table{Relation: r, original: r, from: r.FullName().String()}
	if r.Schema == impliedSchema && !strings.Contains(r.Name, ".") {
		t.from = r.Name
	}
	t.Columns = slices.Clone(r.Columns)
	names := lakeColumnNames(r.Columns)
	for i, name := range names {
		t.Columns[i].Name = name
	}
	t.key = t.inLake(r.PrimaryKey)
	// A source's `table` is cut at its first dot.
	if !slices.Equal(t.Columns, r.Columns) || t.from != r.Name && strings.Contains(r.Schema, ".") {
		t.query = query(r, names)
	}
	return t
}

// inLake returns the lake's names for some of the server's, or nil if the table lacks one of them.
func (t *table) inLake(names []string) []string {
	var renamed []string
	for _, name := range names {
		i := slices.IndexFunc(t.original.Columns, func(c database.Column) bool { return c.Name == name })
		if i < 0 { // MySQL keeps a foreign key's columns as its author has spelt them
			i = slices.IndexFunc(t.Columns, func(c database.Column) bool { return strings.EqualFold(c.Name, name) })
		}
		if i < 0 {
			return nil
		}
		renamed = append(renamed, t.Columns[i].Name)
	}
	return renamed
}

// position returns the index of a column, given its name in the lake.
func (t *table) position(column string) int {
	return slices.IndexFunc(t.Columns, func(c database.Column) bool { return c.Name == column })
}

// takeSample proposes the classes that names and values suggest. unfit has the server's names.
func (t *table) takeSample(ctx context.Context, gate *policy.Gate, sample database.Sample, unfit []string) error {
	proposals, err := propose.ForSample(ctx, gate, t.Name, t.LakeColumns(), sample.Rows)
	if err != nil {
		return err
	}
	t.loaded = true
	switch {
	case len(sample.Rows) > 0 && sample.Whole:
		t.evidence = allRows
	case len(sample.Rows) > 0:
		t.evidence = someRows
	}
	for i, proposal := range proposals {
		c := Column{Proposal: proposal}
		hasValues := slices.ContainsFunc(sample.Rows, func(row []string) bool { return row[i] != "" })
		c.doubt(t.Columns[i], hasValues)
		if slices.Contains(unfit, t.original.Columns[i].Name) {
			c.Type = "string"
		}
		t.columns = append(t.columns, c)
	}
	return nil
}
