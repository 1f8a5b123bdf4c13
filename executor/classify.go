package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// personColumn is the subject column that one_row_per_person adds.
const personColumn = "_person"

// sourceID is the source's name in the catalog. No zone can be called "source".
func sourceID(s *definition.Source) string { return "source." + strings.ToLower(s.Name) }

func isSource(dataset string) bool { return strings.HasPrefix(dataset, "source.") }

func firstLoadKey(s *definition.Source) catalog.Key {
	return catalog.Key{Kind: "first_load", ID: sourceID(s)}
}

type firstLoad struct {
	Columns []string `json:"columns"`
}

// isProtected reports whether a task's source holds restricted data, by its declaration or by where it is loaded.
func (p *Project) isProtected(t task) bool {
	s := t.source
	if t.Area == catalog.Protected || s.OneRowPerPerson || s.Rest.Restricted() ||
		slices.ContainsFunc(s.Columns, func(c definition.SourceColumn) bool { return c.Class.Restricted() }) {
		return true
	}
	return slices.ContainsFunc(p.definition.Steps(), func(step *definition.Step) bool {
		return step.From == s.Name && step.Area == catalog.Protected
	})
}

// classify labels the columns that the source's files have.
func (r *run) classify(ctx context.Context, p *plan) error {
	found := catalog.Relation{Name: sourceID(p.source), Columns: slices.Clone(p.memory.SourceColumns)}
	first, revision, err := catalog.Read[firstLoad](ctx, r.store, firstLoadKey(p.source))
	if err != nil {
		return err
	}
	if revision == 0 {
		first.Columns = found.ColumnNames()
	}
	p.load.firstLoad, p.load.firstLoadRevision = first.Columns, revision

	for _, c := range p.source.Columns {
		// A misspelt name would otherwise leave the real column to "*".
		if _, ok := found.Column(c.Name); !ok {
			return fault.Invalidf(
				"%s: %s has no column %q in its first row%s",
				c.At,
				p.source.File,
				c.Name,
				suggest.Hint(c.Name, found.ColumnNames()),
			)
		}
	}
	for _, name := range labelSource(&found, p.source, first.Columns, p.load.protected) {
		p.notes = append(
			p.notes,
			"the column "+name+` came after the first load, so "*" does not cover it; declare its class`,
		)
	}
	if p.source.OneRowPerPerson {
		if _, taken := found.Column(personColumn); taken {
			return fault.Invalidf(
				"%s: %s already has a column %s; declare it as the subject in place of one_row_per_person",
				p.source.At,
				p.source.File,
				personColumn,
			)
		}
		found.Columns = append(found.Columns, catalog.Column{
			Name:    personColumn,
			Type:    "BIGINT",
			Classes: []catalog.Class{catalog.Identifier},
			Subject: "person in " + p.source.Name,
		})
	}
	for i, c := range found.Columns {
		found.Columns[i].Origin = catalog.ColumnID(found.Name, c.Name)
	}
	found = p.directives.marked(found, nil)
	p.load.protected = p.load.protected || found.Restricted()
	// The rows of a source with anything personal in it are somebody's, known or not.
	if found.Restricted() || slices.ContainsFunc(found.Columns, func(c catalog.Column) bool { return c.Key != "" }) {
		for i := range found.Columns {
			found.Columns[i].Person = max(found.Columns[i].Person, 1)
		}
	}
	p.load.relation = found
	return nil
}

// labelSource gives columns the labels that their source declares, and returns those that came too late for its "*".
func labelSource(found *catalog.Relation, s *definition.Source, firstLoad []string, protected bool) (late []string) {
	for i := range found.Columns {
		c := &found.Columns[i]
		var own definition.SourceColumn
		if at := slices.IndexFunc(
			s.Columns,
			func(d definition.SourceColumn) bool { return strings.EqualFold(d.Name, c.Name) },
		); at >= 0 {
			own = s.Columns[at]
		}
		class := catalog.Public
		switch {
		case own.Class != "":
			class = own.Class
		case protected && takesAnything(s, c.Name):
			class = catalog.Unclassified
		case s.Rest != "" && slices.ContainsFunc(firstLoad, func(name string) bool { return strings.EqualFold(name, c.Name) }):
			class = s.Rest
		case protected:
			if class = catalog.Unclassified; s.Rest != "" {
				late = append(late, c.Name)
			}
		}
		c.Classes, c.Subject, c.Key, c.Refers = []catalog.Class{class}, own.Subject, own.Key, own.Refers
		c.Person, c.Mentioned = own.Person, own.Person > 0
	}
	return late
}
