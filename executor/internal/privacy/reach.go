package privacy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
)

// reach is where a person's data may have gone.
type reach struct {
	// tables has the tables that may have the person's values, or were made from one that may.
	tables map[string]*lake.Table
	// unreached lists what Sluice cannot change or search: sources, sinks, and some rows of its own tables.
	unreached []contract.Unreached
}

func (r *reach) tableNames() []string {
	return slices.Sorted(maps.Keys(r.tables))
}

// addUnreached lists a place, unless it is listed already.
func (r *reach) addUnreached(kind, name, reason string) {
	if !slices.ContainsFunc(r.unreached, func(u contract.Unreached) bool { return u.Kind == kind && u.Name == name }) {
		r.unreached = append(r.unreached, contract.Unreached{Kind: kind, Name: name, Reason: reason})
	}
}

// unreachedWith returns the unreached places and some more, which have no bearing on whether an erasure is complete.
func (r *reach) unreachedWith(more []contract.Unreached) []contract.Unreached {
	all := reach{unreached: append([]contract.Unreached{}, r.unreached...)}
	for _, place := range more {
		all.addUnreached(place.Kind, place.Name, place.Reason)
	}
	return all.unreached
}

// leavesRowsInLake reports whether a table that the person's data has reached may still have some.
func (r *reach) leavesRowsInLake() bool {
	return slices.ContainsFunc(r.unreached, func(u contract.Unreached) bool {
		return u.Kind == "table" && r.tables[u.Name] != nil
	})
}

// findReach follows lineage from every dataset that may hold the person.
func (r *resolver) findReach(ctx context.Context) (*reach, error) {
	names, err := r.withDownstream(ctx, r.datasetsThatMayHold())
	if err != nil {
		return nil, err
	}
	datasets, err := r.lake.Tables(ctx, names...)
	if err != nil {
		return nil, err
	}
	reached := &reach{tables: map[string]*lake.Table{}}
	for _, t := range datasets {
		switch t.Kind {
		case catalog.Table:
			t.Relation = r.relationWithTodaysKeys(t.Relation)
			reached.tables[t.Name] = t
			reached.addSourcesOf(t)
		case catalog.Sink:
			reached.addUnreached("sink", t.SinkPlaces(), "it was fed from a table that may have held the person; "+
				"the next run replaces an overwritten one, and rows that were appended are yours to erase")
		}
	}
	for _, t := range r.tables {
		if reason := r.whyContested(t); reason != "" {
			reached.tables[t.Name] = t
			reached.addUnreached("table", t.Name, reason)
		}
		hasPersonalData := slices.ContainsFunc(erasure.Unkeyed(t.Relation), erasure.Personal)
		hasKey := slices.ContainsFunc(t.Columns, erasure.IsKey)
		if reached.tables[t.Name] == nil && t.Rows > 0 && hasPersonalData && !hasKey {
			reached.addUnreached(
				"table",
				t.Name,
				"it has personal data and no subject column, so it was not searched; "+
					"declare `subject` or `references` in its source, or use --by",
			)
		}
	}
	return reached, reached.addOutside(ctx, r.lake.Catalog, names)
}

// addSourcesOf lists the files, databases and blobs that a table was loaded from.
func (r *reach) addSourcesOf(t *lake.Table) {
	reason := "it was loaded into " + t.Name + ", and Sluice does not change sources"
	for _, f := range t.Memory.AllFiles() {
		r.addUnreached("source", f.Name, reason)
	}
	for _, writer := range t.Memory.Writers() {
		if writer.Fetched.Place != "" {
			r.addUnreached("source", writer.Fetched.Place, reason)
		}
	}
}

func (r *resolver) datasetsThatMayHold() []string {
	var names []string
	for _, t := range r.tables {
		anyPartMayHold := slices.ContainsFunc(
			r.parts,
			func(p lake.Part) bool { return p.Name == t.Name && r.mayHold(p.Relation) },
		)
		if r.mayHold(t.Relation) || anyPartMayHold {
			names = append(names, t.Name)
		}
	}
	for name, source := range r.sources {
		if r.mayHold(source) {
			names = append(names, name)
		}
	}
	return names
}

// withDownstream returns the names of some datasets, and of all that any kept version was made from them, sorted.
func (r *resolver) withDownstream(ctx context.Context, start []string) ([]string, error) {
	dependents, err := r.lake.Dependents(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	for len(start) > 0 {
		walk := catalog.Walk{Kinds: []string{catalog.EdgeFeeds}}
		for _, name := range start {
			found[name] = true
			walk.Start = append(walk.Start, catalog.DatasetKey(name))
		}
		edges, err := r.lake.Catalog.Walk(ctx, walk)
		if err != nil {
			return nil, err
		}
		for _, e := range edges {
			found[e.To.ID] = true
		}
		// The graph lacks what only a table's old versions were made from.
		start = nil
		for name := range found {
			for _, dependent := range dependents[name] {
				if !found[dependent] {
					start = append(start, dependent)
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// hasValueIn reports whether the person has a value in a handle's domain, whether or not it is theirs alone.
func (r *resolver) hasValueIn(h erasure.Handle) bool {
	return len(r.found[h.Domain]) > 0 || r.contested[h.Domain] && h.Domain != erasure.GivenDomain(h.Column)
}

func (r *resolver) mayHold(relation catalog.Relation) bool {
	return slices.ContainsFunc(erasure.Handles(relation), r.hasValueIn)
}

// findsAllRows reports whether the tombstones find every row of a relation in which one of its persons is this person.
func (r *resolver) findsAllRows(relation catalog.Relation, person int) bool {
	return slices.ContainsFunc(erasure.Handles(relation), func(h erasure.Handle) bool {
		isKnown := len(r.found[h.Domain]) > 0 || r.alreadyErased[h.Domain]
		// An identifier may find all rows of one person in a list, and still be in doubt for another.
		isAboutSeveral := r.isList() || r.resumesList
		if isAboutSeveral && erasure.IsByIdentifier(h.Domain) && r.contested[erasure.ValueDomain(h.Column)] {
			return false
		}
		return h.Person == person && isKnown && !r.contested[h.Domain]
	})
}

// whyContested explains why a table keeps rows that may be the person's, if the reason is a key or a given value that
// is not theirs alone. Otherwise it returns "".
func (r *resolver) whyContested(t *lake.Table) string {
	if t.Rows == 0 {
		return ""
	}
	for _, h := range erasure.Handles(t.Relation) {
		if !r.contested[h.Domain] {
			continue
		}
		if erasure.IsKey(h.Column) && len(h.Owners) == 0 {
			return fmt.Sprintf("somebody else has, or has had, one of this person's keys in %s, "+
				"so the rows with it in %s stay; --all takes those that were theirs last, "+
				"and afterwards only loading the table anew from a corrected source does", h.Domain, h.Name)
		}
		if h.Domain == erasure.GivenDomain(h.Column) {
			return fmt.Sprintf("its column %s has the person's value in rows without their key, "+
				"and nothing shows that those are theirs; if they are, erase --by %[1]s with --all", h.Name)
		}
	}
	return ""
}

// unsearchableColumns lists the personal columns of a relation in which the person cannot be told from others.
func (r *resolver) unsearchableColumns(relation catalog.Relation) []string {
	var names []string
	for _, c := range r.unkeyedColumns(relation) {
		if erasure.Personal(c) && !r.findsAllRows(relation, c.Person) {
			names = append(names, c.Name)
		}
	}
	return names
}

// unkeyedColumns returns the columns of a relation that may have the person's values, with no key beside them. It
// leaves out what was joined from a source that has nothing of theirs, such as a product's name or an agent's.
func (r *resolver) unkeyedColumns(relation catalog.Relation) []catalog.Column {
	return slices.DeleteFunc(erasure.Unkeyed(relation), func(c catalog.Column) bool {
		return c.Person > 0 && r.comesFromUnrelatedSources(relation, c.Person)
	})
}

// comesFromUnrelatedSources reports whether the values of one of a relation's persons are copies from sources that have
// nothing of this person, or were computed from such values.
func (r *resolver) comesFromUnrelatedSources(relation catalog.Relation, person int) bool {
	hasCopy := false
	for _, c := range relation.Columns {
		if c.Person != person {
			continue
		}
		var origins []string
		if source := erasure.OriginTable(c); lake.IsSource(source) {
			hasCopy = true
			origins = append(origins, source)
		}
		for _, path := range c.Paths {
			origin, _ := catalog.SplitColumnID(path[0])
			origins = append(origins, origin)
		}
		for _, origin := range origins {
			if !lake.IsSource(origin) || r.sourceMayHaveHeld(origin) {
				return false
			}
		}
	}
	return hasCopy
}

// sourceMayHaveHeld reports whether a source may have rows of the person, or had them when it had other columns.
func (r *resolver) sourceMayHaveHeld(source string) bool {
	if r.mayHold(r.sources[source]) {
		return true
	}
	for _, part := range r.parts {
		for _, h := range erasure.Handles(part.Relation) {
			if erasure.OriginTable(h.Column) == source && r.hasValueIn(h) {
				return true
			}
		}
	}
	return false
}
