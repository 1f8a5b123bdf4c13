package lake

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

var directivesKey = catalog.Key{Kind: "setting", ID: "directives"}

// Directives are the stewards' labels and the state of erasures, which every step must heed.
// A step's commit is conditional on them.
type Directives struct {
	// Marks holds the labels that stewards have given, by the lower-case id of their column.
	Marks map[string]contract.Mark `json:"marks,omitempty"`
	// HadClass lists, for each mark, the datasets that already had its class from that column. They keep the class when
	// the mark is taken back. A mark from format version 1 has no entry.
	HadClass map[string][]string `json:"had_class,omitempty"`
	// Erasures counts all erasures that were begun.
	Erasures int `json:"erasures,omitempty"`
	// Pending has the ids of unfinished erasures. Tables are read as if those were done.
	Pending []string `json:"pending,omitempty"`
	// Liftings counts how often tombstones were removed.
	Liftings int `json:"liftings,omitempty"`

	revision int64
}

// Directives returns the current directives.
func (l *Lake) Directives(ctx context.Context) (Directives, error) {
	d, revision, err := catalog.Read[Directives](ctx, l.Catalog, directivesKey)
	d.revision = revision
	return d, err
}

// Require makes a change conditional on the directives being as they were read.
func (d Directives) Require(change *catalog.Change) {
	change.Expect(directivesKey, d.revision)
}

// Put has a change store the directives, unless somebody else has changed them since they were read.
func (d Directives) Put(change *catalog.Change) {
	d.Require(change)
	change.PutJSON(directivesKey, d)
}

// RenameTable moves the stewards' labels on a table's columns to its new name.
func (d Directives) RenameTable(former, name string) {
	for id, datasets := range d.HadClass {
		if slices.Contains(datasets, former) {
			d.HadClass[id] = append(datasets, name)
		}
	}
	for _, id := range slices.Collect(maps.Keys(d.Marks)) {
		column, isOfTable := strings.CutPrefix(id, former+".")
		if !isOfTable {
			continue
		}
		renamed := catalog.ColumnID(name, column)
		mark := d.Marks[id]
		mark.Column = name + mark.Column[len(former):]
		d.Marks[renamed] = mark
		delete(d.Marks, id)
		if datasets, isKnown := d.HadClass[id]; isKnown {
			d.HadClass[renamed] = datasets
			delete(d.HadClass, id)
		}
	}
}

// ApplyMarks returns a relation with the stewards' labels on it. If the relation is the input of an anonymize block, a
// label on one of the block's measures goes to the column that is measured.
func (d Directives) ApplyMarks(r catalog.Relation, block *definition.Anonymize) catalog.Relation {
	marks := d.MarksOn(r)
	if block != nil && block.Aggregate != nil {
		for _, m := range block.Aggregate.Measures {
			marks.Columns = append(marks.Columns, d.markOf(r.Name, m.Name, m.Column)...)
		}
	}
	return lineage.Tighten(r, marks)
}

// MarksOn returns those of a relation's columns that stewards have labelled, with just the class that they gave.
func (d Directives) MarksOn(r catalog.Relation) catalog.Relation {
	marks := catalog.Relation{Name: r.Name}
	for _, c := range r.Columns {
		marks.Columns = append(marks.Columns, d.markOf(r.Name, c.Name, c.Name)...)
	}
	return marks
}

// markOf returns the label on a table's marked column as a column of the given name, or nothing.
func (d Directives) markOf(table, marked, name string) []catalog.Column {
	mark, isMarked := d.Marks[strings.ToLower(catalog.ColumnID(table, marked))]
	if !isMarked {
		return nil
	}
	return []catalog.Column{{Name: name, Classes: []catalog.Class{mark.Class}}}
}
