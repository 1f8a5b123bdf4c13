package snapshot

import (
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/internal/contract"
)

// Find returns the schema of a source as it is declared now. It also reports whether the snapshot has the source at
// all, under any declaration.
func Find(s contract.Snapshot, name, declaration string) (schema *contract.SourceSchema, hasSource bool) {
	for i, source := range s.Sources {
		hasSource = hasSource || source.Name == name
		if source.Name == name && source.Declaration == declaration {
			return &s.Sources[i], true
		}
	}
	return nil, hasSource
}

// Compare says how the sources as they are now differ from a stored snapshot.
func Compare(stored, now contract.Snapshot) []string {
	differences := []string{}
	for _, source := range now.Sources {
		switch old, hasSource := Find(stored, source.Name, source.Declaration); {
		case old != nil:
			differences = append(differences, compareColumns(*old, source)...)
		case hasSource:
			differences = append(differences, source.Name+": its declaration has changed")
		default:
			differences = append(differences, source.Name+": the source is new")
		}
	}
	for _, source := range stored.Sources {
		if _, hasSource := Find(now, source.Name, source.Declaration); !hasSource {
			differences = append(differences, source.Name+": no step loads the source any more")
		}
	}
	return slices.Compact(differences)
}

func compareColumns(old, now contract.SourceSchema) (differences []string) {
	add := func(format string, args ...any) {
		differences = append(differences, now.Name+": "+fmt.Sprintf(format, args...))
	}
	oldTypes, newTypes := typesOf(old), typesOf(now)
	for _, c := range now.Columns {
		if oldType, had := oldTypes[c.Name]; !had {
			add("the column %s (%s) is new", c.Name, c.Type)
		} else if oldType != c.Type {
			add("the column %s is %s, and was %s", c.Name, c.Type, oldType)
		}
	}
	for _, c := range old.Columns {
		if _, has := newTypes[c.Name]; !has {
			add("the column %s is gone", c.Name)
		}
	}
	if len(differences) == 0 && !slices.Equal(old.Columns, now.Columns) {
		add("the columns are in another order")
	}
	return differences
}

func typesOf(source contract.SourceSchema) map[string]string {
	types := map[string]string{}
	for _, c := range source.Columns {
		types[c.Name] = c.Type
	}
	return types
}
