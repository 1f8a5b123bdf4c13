// Package classes works out the columns and the classes that a source's declaration gives to its rows.
package classes

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/byname"
)

// PersonColumn is the subject column that `one_row_per_person` adds.
const PersonColumn = "_person"

// IsProtected reports whether a source holds restricted data: by its declaration, or because some step loads it into a
// protected area.
func IsProtected(project *definition.Project, s *definition.Source) bool {
	isRestricted := func(c definition.SourceColumn) bool { return c.Class.Restricted() }
	if s.OneRowPerPerson || s.Rest.Restricted() || slices.ContainsFunc(s.Columns, isRestricted) {
		return true
	}
	return slices.ContainsFunc(project.Steps(), func(step *definition.Step) bool {
		return step.From == s.Name && step.Area == catalog.Protected
	})
}

// Declared returns the declaration of one of a source's columns, or the zero value if there is none.
func Declared(s *definition.Source, column string) definition.SourceColumn {
	for _, c := range s.Columns {
		if strings.EqualFold(c.Name, column) {
			return c
		}
	}
	return definition.SourceColumn{}
}

// Label gives columns the labels that their source declares. Its "*" covers only the columns of its first load.
// In a protected source, a column that came later is unclassified; Label returns the names of those.
func Label(columns []catalog.Column, s *definition.Source, firstLoad []string, protected bool) (late []string) {
	firstNames := make(map[string]bool, len(firstLoad))
	for _, name := range firstLoad {
		firstNames[byname.Fold(name)] = true
	}
	for i := range columns {
		c := &columns[i]
		declared := Declared(s, c.Name)
		inFirstLoad := firstNames[byname.Fold(c.Name)]
		class := catalog.Public
		switch {
		case declared.Class != "":
			class = declared.Class
		case protected && takesAnything(s, c.Name):
			class = catalog.Unclassified
		case s.Rest != "" && inFirstLoad:
			class = s.Rest
		case protected:
			class = catalog.Unclassified
			if s.Rest != "" {
				late = append(late, c.Name)
			}
		}
		c.Classes = []catalog.Class{class}
		c.Subject = declared.Subject
		c.Key = declared.Key
		c.Refers = declared.Refers
		c.Person = declared.Person
		c.Mentioned = declared.Person > 0
	}
	return late
}

// AssumePerson marks each column that is nobody's yet as belonging to the person whom the row is about.
func AssumePerson(columns []catalog.Column) {
	for i := range columns {
		columns[i].Person = max(columns[i].Person, 1)
	}
}

// takesAnything reports whether the sender of a message can put any value into a column, which "*" was not meant for.
func takesAnything(s *definition.Source, column string) bool {
	if s.Stream == nil {
		return false
	}
	if column == stream.NestedMetadata {
		return slices.ContainsFunc(s.Columns, func(c definition.SourceColumn) bool {
			return c.Class.Restricted() && slices.Contains(s.Stream.Describing, c.Name)
		})
	}
	return column == stream.Extra || column == stream.Metadata
}
