package executor

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
)

// reach is where a person's data may have gone.
type reach struct {
	// tables holds those that may have the person's values, or were made from one that may.
	tables map[string]*table
	// outside lists what is not Sluice's to change.
	outside []contract.Unreached
}

func (s *inquiry) reach(ctx context.Context) (r reach, err error) {
	r.tables = map[string]*table{}
	var start []catalog.Key
	for _, t := range s.tables {
		if s.mayHold(t.Relation) ||
			slices.ContainsFunc(s.parts, func(p part) bool { return p.Name == t.Name && s.mayHold(p.Relation) }) {
			start = append(start, catalog.DatasetKey(t.Name))
		}
	}
	for name, source := range s.sources {
		if s.mayHold(source) {
			start = append(start, catalog.DatasetKey(name))
		}
	}
	names, err := s.downstream(ctx, start)
	if err != nil {
		return r, err
	}
	all, err := s.readTables(ctx, slices.Sorted(maps.Keys(names))...)
	for _, t := range all {
		switch t.Kind {
		case catalog.Table:
			t.Relation = s.withTodaysKeys(t.Relation)
			r.tables[t.Name] = t
			for _, f := range t.memory.allFiles() {
				r.leave("source", f.Name, "it was loaded into "+t.Name+", and Sluice does not change sources")
			}
			for _, place := range t.memory.places() {
				r.leave("source", place, "it was loaded into "+t.Name+", and Sluice does not change sources")
			}
		case catalog.Sink:
			r.leave(
				"sink",
				sinkPlaces(t),
				"it was fed from a table that may have held the person; the next run replaces an overwritten one, and rows that were appended are yours to erase",
			)
		case catalog.External:
			namespace, name := catalog.SplitID(t.Name)
			r.leave("sink", name+" in "+namespace, "it is made from a table that may have held the person")
		}
	}
	for _, t := range s.tables {
		if reason := s.contestedIn(t); reason != "" {
			r.tables[t.Name] = t
			r.leave("table", t.Name, reason)
		}
		if r.tables[t.Name] == nil && t.Rows > 0 && hasUnkeyedPersonalData(t) &&
			!slices.ContainsFunc(t.Columns, erasure.IsKey) {
			r.leave(
				"table",
				t.Name,
				"it has personal data and no subject column, so it was not searched; declare `subject` or `references` in its source, or use --by",
			)
		}
	}
	return r, err
}

// downstream names some datasets, and all that any kept version has made from them.
func (s *inquiry) downstream(ctx context.Context, start []catalog.Key) (map[string]bool, error) {
	readers, err := s.madeFrom(ctx)
	names := map[string]bool{}
	for len(start) > 0 && err == nil {
		var edges []catalog.Edge
		edges, err = s.store.Walk(ctx, catalog.Walk{Start: start, Kinds: []string{catalog.EdgeFeeds}})
		for _, key := range start {
			names[key.ID] = true
		}
		for _, e := range edges {
			names[e.To.ID] = true
		}
		start = nil
		for name := range names {
			for _, reader := range readers[name] {
				if !names[reader] {
					start = append(start, catalog.DatasetKey(reader))
				}
			}
		}
	}
	return names, err
}

func (r *reach) leave(kind, name, reason string) {
	if !slices.ContainsFunc(r.outside, func(u contract.Unreached) bool { return u.Kind == kind && u.Name == name }) {
		r.outside = append(r.outside, contract.Unreached{Kind: kind, Name: name, Reason: reason})
	}
}

func hasUnkeyedPersonalData(t *table) bool {
	return slices.ContainsFunc(erasure.Unkeyed(t.Relation), erasure.Personal)
}

// concerns reports whether the person has a value in a handle's domain, be it theirs alone or not.
func (s *inquiry) concerns(h erasure.Handle) bool {
	return len(s.found[h.Domain]) > 0 || s.contested[h.Domain] && h.Domain != erasure.GivenDomain(h.Column)
}

func (s *inquiry) mayHold(r catalog.Relation) bool {
	return slices.ContainsFunc(erasure.Handles(r), s.concerns)
}

// finds reports whether the tombstones find all rows of a relation in which one of its persons is this one.
func (s *inquiry) finds(r catalog.Relation, person int) bool {
	return slices.ContainsFunc(erasure.Handles(r), func(h erasure.Handle) bool {
		return h.Person == person && (len(s.found[h.Domain]) > 0 || s.searched[h.Domain]) && !s.contested[h.Domain]
	})
}

// contestedIn explains why a table keeps rows that may be the person's, if that is for a key or a given value that is not theirs alone.
func (s *inquiry) contestedIn(t *table) string {
	for _, h := range erasure.Handles(t.Relation) {
		switch {
		case !s.contested[h.Domain] || t.Rows == 0:
		case erasure.IsKey(h.Column) && len(h.Owners) == 0:
			return "somebody else has, or has had, one of this person's keys in " + h.Domain + ", so the rows with it in " + h.Name +
				" stay; --all takes those that were theirs last, and afterwards only loading the table anew from a corrected source does"
		case h.Domain == erasure.GivenDomain(h.Column):
			return "its column " + h.Name + " has the person's value in rows without their key, and nothing shows that those are theirs; " +
				"if they are, erase --by " + h.Name + " with --all"
		}
	}
	return ""
}

// unkeyed returns the columns of a relation that may have the person's values, with no key beside them. It leaves out what
// was joined from a source that has nothing of theirs, such as a product's name or an agent's.
func (s *inquiry) unkeyed(r catalog.Relation) []catalog.Column {
	return slices.DeleteFunc(erasure.Unkeyed(r), func(c catalog.Column) bool {
		return c.Person > 0 && s.comesFromElsewhere(r, c.Person)
	})
}

// comesFromElsewhere reports whether the values of one of a relation's persons are copies from a source that has nothing
// of this person, or were computed from such values.
func (s *inquiry) comesFromElsewhere(r catalog.Relation, person int) bool {
	copied := false
	for _, c := range r.Columns {
		if c.Person != person {
			continue
		}
		var starts []string
		if source := erasure.OriginTable(c); isSource(source) {
			copied = true
			starts = append(starts, source)
		}
		for _, path := range c.Paths {
			start, _ := splitColumnID(path[0])
			starts = append(starts, start)
		}
		if slices.ContainsFunc(starts, func(start string) bool { return !isSource(start) || s.suppliedThem(start) }) {
			return false
		}
	}
	return copied
}

// suppliedThem reports whether a source may have rows of the person, or had them when it had other columns.
func (s *inquiry) suppliedThem(source string) bool {
	return s.mayHold(s.sources[source]) || slices.ContainsFunc(s.parts, func(p part) bool {
		return slices.ContainsFunc(erasure.Handles(p.Relation), func(h erasure.Handle) bool {
			return erasure.OriginTable(h.Column) == source && s.concerns(h)
		})
	})
}

// unmatched lists the personal columns of a relation in which the person cannot be told from others.
func (s *inquiry) unmatched(r catalog.Relation) (names []string) {
	for _, c := range s.unkeyed(r) {
		if erasure.Personal(c) && !s.finds(r, c.Person) {
			names = append(names, c.Name)
		}
	}
	return names
}
