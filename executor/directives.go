package executor

import (
	"context"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

var directivesKey = catalog.Key{Kind: "setting", ID: "directives"}

// directives are what stewards have decided, and every step must heed. Each commit is conditional on them.
type directives struct {
	// Marks holds stricter labels, by the lower-case id of their column.
	Marks map[string]contract.Mark `json:"marks,omitempty"`
	// HadClass lists, for each mark, the datasets that had its class from that column before, and keep it when the mark
	// is taken back. A mark of the first release has no entry.
	HadClass map[string][]string `json:"had_class,omitempty"`
	// Erasures counts all that were begun. While any is Pending, tables are read as if it were done.
	Erasures int      `json:"erasures,omitempty"`
	Pending  []string `json:"pending,omitempty"`
	// Liftings counts how often tombstones were removed.
	Liftings int `json:"liftings,omitempty"`

	revision int64
}

func (s *state) readDirectives(ctx context.Context) (directives, error) {
	d, revision, err := catalog.Read[directives](ctx, s.store, directivesKey)
	d.revision = revision
	return d, err
}

func (d directives) put(change *catalog.Change) {
	change.Expect(directivesKey, d.revision)
	change.PutJSON(directivesKey, d)
}

// marked returns a relation with the stewards' labels on it. A label on a measure goes to the column that it measures.
func (d directives) marked(r catalog.Relation, block *definition.Anonymize) catalog.Relation {
	marks := catalog.Relation{Name: r.Name}
	note := func(name, column string) {
		if mark, ok := d.Marks[strings.ToLower(catalog.ColumnID(r.Name, name))]; ok {
			marks.Columns = append(marks.Columns, catalog.Column{Name: column, Classes: []catalog.Class{mark.Class}})
		}
	}
	for _, c := range r.Columns {
		note(c.Name, c.Name)
	}
	if block != nil && block.Aggregate != nil {
		for _, m := range block.Aggregate.Measures {
			note(m.Name, m.Column)
		}
	}
	return lineage.Tighten(r, marks)
}
