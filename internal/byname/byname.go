// Package byname finds the columns of a relation by their names. Relation.Column searches them one by one, which is
// too slow for a loop over all columns of a table that has thousands.
package byname

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
)

// Relation is a relation with an index of its columns, whose names must not change while it is used.
type Relation struct {
	catalog.Relation
	positions map[string]int
}

// Index indexes the columns of a relation.
func Index(r catalog.Relation) Relation {
	positions := make(map[string]int, len(r.Columns))
	for i, c := range r.Columns {
		key := Fold(c.Name)
		if _, taken := positions[key]; !taken {
			positions[key] = i
		}
	}
	return Relation{Relation: r, positions: positions}
}

// Position returns the place of the first column that has a name, without regard to case.
func (r Relation) Position(name string) (int, bool) {
	i, found := r.positions[Fold(name)]
	return i, found
}

// Column finds the column that catalog.Relation.Column finds.
func (r Relation) Column(name string) (catalog.Column, bool) {
	i, found := r.Position(name)
	if !found {
		return catalog.Column{}, false
	}
	return r.Columns[i], true
}

// Fold returns a key that two names share just if strings.EqualFold holds for them.
func Fold(name string) string { return strings.Map(leastFold, name) }

// leastFold returns the least of the characters that differ from one only by case.
func leastFold(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToUpper(r)
	}
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}
