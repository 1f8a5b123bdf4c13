package erasure

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/lineage"
)

// Sources holds the labels that sources were last loaded under, by the sources' names in the catalog.
type Sources map[string]catalog.Relation

// Origin returns the source's column that a column is a copy of, if the source still has it.
func (s Sources) Origin(c catalog.Column) (catalog.Column, bool) {
	source := OriginTable(c)
	return s[source].Column(strings.TrimPrefix(strings.ToLower(c.Origin), source+"."))
}

// AsDeclared returns a relation without the keys that their sources have since declared to be no key, or another
// person's. Erasing by such a key would hit the rows of whoever has the same number in it.
func (s Sources) AsDeclared(r catalog.Relation) catalog.Relation {
	r.Columns = slices.Clone(r.Columns)
	for i, c := range r.Columns {
		declared, kept := s.Origin(c)
		if !kept || !IsKey(c) || declared.PersonKey() == c.PersonKey() {
			continue
		}
		r.Columns[i].Subject, r.Columns[i].Key = "", ""
		// If the key is still that of the same person in the row, only its name has changed.
		if declared.Mentioned == c.Mentioned {
			r.Columns[i].Subject, r.Columns[i].Key = declared.Subject, declared.Key
		}
	}
	return r
}

// WithLaterLabels gives an old version of a table the classes and keys that its columns have been given since.
func WithLaterLabels(old, current catalog.Relation) catalog.Relation {
	old = lineage.Tighten(old, current)
	counterpart := func(c catalog.Column) (catalog.Column, bool) {
		now, kept := current.Column(c.Name)
		return now, kept && now.Origin == c.Origin
	}
	keysChanged := slices.ContainsFunc(old.Columns, func(c catalog.Column) bool {
		now, kept := counterpart(c)
		return kept && IsKey(now) && (!IsKey(c) || now.Mentioned != c.Mentioned)
	})
	if !keysChanged {
		return old
	}
	// The two versions number their persons independently. A column that no longer exists follows the columns that
	// belonged to the same person.
	successors := map[int]catalog.Column{}
	highest := 0
	for _, c := range current.Columns {
		highest = max(highest, c.Person)
	}
	for _, c := range old.Columns {
		now, kept := counterpart(c)
		if known, ok := successors[c.Person]; kept && now.Person > 0 && (!ok || known.Mentioned) {
			successors[c.Person] = now
		}
	}
	for _, c := range old.Columns {
		if _, kept := counterpart(c); !kept && IsKey(c) {
			delete(successors, c.Person) // a person with a key of their own stays separate
		}
	}
	for i := range old.Columns {
		c := &old.Columns[i]
		now, kept := counterpart(*c)
		successor, followed := successors[c.Person]
		switch {
		case kept:
			c.Subject, c.Key, c.Person, c.Mentioned = now.Subject, now.Key, now.Person, now.Mentioned
		case c.Person <= 0:
		case followed:
			c.Person, c.Mentioned = successor.Person, successor.Mentioned
		default:
			c.Person += highest
		}
	}
	return old
}

// SubjectColumns returns the ids of the columns that are declared the key of a kind of person.
func (s Sources) SubjectColumns(kind string) (ids []string) {
	for name, source := range s {
		for _, c := range source.Columns {
			if c.Subject == kind {
				ids = append(ids, strings.ToLower(catalog.ColumnID(name, c.Name)))
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// WithFormerKeys returns a relation in which the copies of the former columns, and no others, are the key of a kind of
// person again. It reports whether the relation has any such copy.
func WithFormerKeys(r catalog.Relation, kind string, former []string) (catalog.Relation, bool) {
	wasKey := func(c catalog.Column) bool { return slices.Contains(former, strings.ToLower(c.Origin)) }
	if !slices.ContainsFunc(r.Columns, wasKey) {
		return r, false
	}
	r.Columns = slices.Clone(r.Columns)
	for i, c := range r.Columns {
		if wasKey(c) {
			r.Columns[i].Subject = kind
			r.Columns[i].Key = ""
			r.Columns[i].Person = max(c.Person, 1)
		} else if c.Subject == kind {
			r.Columns[i].Subject = ""
		}
	}
	return r, true
}
