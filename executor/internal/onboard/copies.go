package onboard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
)

// A warehouse has the same people in many tables: staged, as a dimension, in a snapshot. An erasure reaches those only
// if they share a subject, and takes the wrong person if tables share one whose keys mean different people. So names
// only say which tables to compare, and the values decide.

const (
	// maxOriginals bounds the tables that one is compared with, since there may be one for each of many tenants.
	maxOriginals = 8
	// A copy agrees for at least this many keys. Where the names do not suggest one it takes more, since two small
	// tables may well have numbered the same few people in the same order.
	minSameKeys        = 2
	minSameKeysUnnamed = 20
)

// doubtfulCopy says that a table may have the people of another, and why that is not certain.
type doubtfulCopy struct {
	of  *table
	key []string
	agreement
}

// findCopies compares the tables that may be copies with the tables of people that an earlier pass has found.
func (s *schema) findCopies(ctx context.Context, read samplePairs) error {
	var originals []*table
	for _, t := range s.originalsFirst(s.tables) {
		if t.loaded && (t.isPeople || t.kind == "" || t.isNamedAsCopy()) && !organisations[t.baseNoun()] {
			if err := t.findOriginal(ctx, read, originals); err != nil {
				return err
			}
		}
		if t.isPeople && t.copyOf == nil {
			originals = append(originals, t)
		}
	}
	return nil
}

// originalsFirst sorts tables by how likely it is that others were made from them. The tables of people come first.
func (s *schema) originalsFirst(tables []*table) []*table {
	weights := map[*table]int{}
	for _, t := range s.tables {
		if t.Schema == s.home {
			weights[t]++
		}
		for _, l := range t.links {
			weights[l.to] += 2
		}
	}
	sorted := slices.Clone(tables)
	slices.SortStableFunc(sorted, func(a, b *table) int {
		return cmp.Or(
			trueFirst(a.isPeople, b.isPeople),
			trueFirst(!a.isNamedAsCopy(), !b.isNamedAsCopy()),
			trueFirst(len(a.PrimaryKey) > 0, len(b.PrimaryKey) > 0),
			cmp.Compare(weights[b], weights[a]),
		)
	})
	return sorted
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// findOriginal sets copyOf if the table has the people of one of the originals, or else mayCopy if it may have.
func (t *table) findOriginal(ctx context.Context, read samplePairs, originals []*table) error {
	originals = slices.Clone(originals)
	slices.SortStableFunc(originals, func(a, b *table) int {
		return cmp.Or(
			trueFirst(t.isNamedLike(a), t.isNamedLike(b)),
			trueFirst(t.Schema == a.Schema, t.Schema == b.Schema),
		)
	})
	var closest *doubtfulCopy
	for _, original := range originals[:min(len(originals), maxOriginals)] {
		for _, key := range t.keysToCompare(original) {
			found, err := read.compare(ctx, t, key, original)
			if err != nil {
				return err
			}
			needed := minSameKeysUnnamed
			if t.isNamedLike(original) {
				needed = minSameKeys
			}
			if found.different == 0 && found.same >= needed {
				t.copyOf = &link{columns: key, to: original, referenced: original.key}
				return nil
			}
			isSuggested := t.isNamedLike(original) || found.different == 0 && found.same >= minSameKeys
			if isSuggested && (closest == nil || found.same > closest.same) {
				closest = &doubtfulCopy{of: original, key: key, agreement: found}
			}
		}
	}
	if closest != nil && t.needsOwnSubject(closest) {
		t.mayCopy = closest
	}
	return nil
}

// needsOwnSubject is false for a table such as customer_history, whose customer_id is taken by its name like that of
// any other table, as long as no value speaks against it.
func (t *table) needsOwnSubject(d *doubtfulCopy) bool {
	if t.isPeople || d.different > 0 {
		return true
	}
	return len(t.linksFrom(d.key...)) == 0 && len(t.identifyingColumns(d.key)) > 0
}

// keysToCompare returns the columns that may hold the key of a table of people, the likeliest first.
func (t *table) keysToCompare(original *table) (keys [][]string) {
	if t.refersTo(original) {
		return nil
	}
	if len(original.key) > 1 {
		if slices.ContainsFunc(original.key, func(name string) bool { return t.position(name) < 0 }) {
			return nil
		}
		return [][]string{original.key}
	}
	var named, plain []string
	for _, c := range t.Columns {
		stem, isKey := propose.KeyStem(c.Name)
		switch {
		case slices.ContainsFunc(t.linksFrom(c.Name), func(l *link) bool { return !l.guessed }):
		case t.isOwnStem(stem):
			named = append(named, c.Name)
		case isKey && stem == "", c.Name == original.key[0], slices.Equal(t.key, []string{c.Name}):
			plain = append(plain, c.Name)
		}
	}
	if len(named) == 0 { // beside a customer_id, an id only numbers the rows
		named = plain
	}
	// Of a dimension's customer_id and customer_key, the one that is its primary key is a surrogate.
	slices.SortStableFunc(named, func(a, b string) int {
		return cmp.Or(
			trueFirst(a == original.key[0], b == original.key[0]),
			trueFirst(!slices.Contains(t.PrimaryKey, a), !slices.Contains(t.PrimaryKey, b)),
		)
	})
	for _, name := range named {
		keys = append(keys, []string{name})
	}
	return keys
}

// refersTo reports whether the table names the people of another in a column of its own, so that its key means
// something else.
func (t *table) refersTo(other *table) bool {
	if !t.isNamedLike(other) {
		return slices.ContainsFunc(t.Columns, func(c database.Column) bool {
			stem, _ := propose.KeyStem(c.Name)
			return other.isOwnStem(stem)
		})
	}
	return !t.isPeople && t.owner != nil && !t.owner.guessed && t.owner.to == other
}

// isNamedLike reports whether two tables' names stand for the same sort of rows, as customer and stg_clients do.
func (t *table) isNamedLike(other *table) bool {
	own, others := t.baseNoun(), other.baseNoun()
	return cmp.Or(propose.Person(own), own) == cmp.Or(propose.Person(others), others)
}

// isOwnStem reports whether the stem of a key's name means the table's rows, or those that it is a copy of.
func (t *table) isOwnStem(stem string) bool {
	kind := propose.Person(stem)
	return stem != "" && (stem == t.baseNoun() || kind != "" && kind == propose.Person(t.baseNoun()))
}

// forgetGuesses takes back the links and belongings, so that they can be worked out again with the copies known.
func (s *schema) forgetGuesses() {
	for _, t := range s.tables {
		if t.mayCopy != nil && !t.isPeople {
			t.key = t.mayCopy.key
		}
		t.links = nil
		t.belonging = belonging{}
	}
}

// noteDoubtfulCopies says which tables keep a subject of their own in doubt, and how to join them.
func (s *schema) noteDoubtfulCopies() {
	for _, t := range s.tables {
		if doubt := t.doubtAboutSubject(); doubt != "" {
			s.note("%s", doubt)
		}
	}
}

// doubtAboutSubject returns "" unless the table may have another's people, and has a subject of its own.
func (t *table) doubtAboutSubject() string {
	d := t.mayCopy
	if d == nil || !t.isPeople || d.of.kind == "" {
		return ""
	}
	edit := fmt.Sprintf("replace each `subject: %s` by `subject: %s`", t.kind, d.of.kind)
	if !slices.Equal(d.key, t.key) {
		edit = fmt.Sprintf("give it `subject: %s`, and remove each `subject: %s`", d.of.kind, t.kind)
	}
	return fmt.Sprintf("%s may be a copy of %s, but %s, so erasing a subject %s does not reach it; "+
		"if its %s means the same people, %s",
		t.name, d.of.name, d.agreement, d.of.kind, strings.Join(d.key, " with "), edit)
}
