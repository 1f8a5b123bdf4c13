package executor

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/erasure"
	"github.com/sluice-data/sluice/internal/service"
)

// reach is where a person's data may have gone.
type reach struct {
	// tables holds those that may have the person's values, or were made from one that may.
	tables map[string]*table
	// outside lists what is not Sluice's to change.
	outside []service.Unreached
}

func (s *inquiry) reach(ctx context.Context) (r reach, err error) {
	r.tables = map[string]*table{}
	var start []catalog.Key
	for _, t := range s.tables {
		if len(s.found.Matches(t.Relation)) > 0 || slices.ContainsFunc(s.parts, func(p part) bool { return p.Name == t.Name && len(s.found.Matches(p.Relation)) > 0 }) {
			start = append(start, catalog.DatasetKey(t.Name))
		}
	}
	sources, err := catalog.ReadAll[catalog.Dataset](ctx, s.store, catalog.Range{Kind: catalog.KindDataset, Prefix: "source."})
	if err != nil {
		return r, err
	}
	for _, source := range sources {
		if len(s.found.Matches(source.Relation)) > 0 {
			start = append(start, catalog.DatasetKey(source.Name))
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
			r.tables[t.Name] = t
			for _, f := range t.memory.allFiles() {
				r.leave("source", f.Name, "it was loaded into "+t.Name+", and Sluice does not change sources")
			}
			for _, place := range t.memory.places() {
				r.leave("source", place, "it was loaded into "+t.Name+", and Sluice does not change sources")
			}
		case catalog.Sink:
			r.leave("sink", sinkPlaces(t), "it was fed from a table that may have held the person; the next run replaces an overwritten one, and rows that were appended are yours to erase")
		case catalog.External:
			namespace, name := catalog.SplitID(t.Name)
			r.leave("sink", name+" in "+namespace, "it is made from a table that may have held the person")
		}
	}
	for _, t := range s.tables {
		if r.tables[t.Name] == nil && t.Rows > 0 && hasUnkeyedPersonalData(t) && !slices.ContainsFunc(t.Columns, erasure.IsKey) {
			r.leave("table", t.Name, "it has personal data and no subject column, so it was not searched; declare `subject` or `references` in its source, or use --by")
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
	if !slices.ContainsFunc(r.outside, func(u service.Unreached) bool { return u.Kind == kind && u.Name == name }) {
		r.outside = append(r.outside, service.Unreached{Kind: kind, Name: name, Reason: reason})
	}
}

func hasUnkeyedPersonalData(t *table) bool {
	return slices.ContainsFunc(erasure.Unkeyed(t.Relation), erasure.Personal)
}

// unmatched lists the personal columns of a table in which the person cannot be told from others.
func (s *inquiry) unmatched(t *table) (names []string) {
	matches := s.found.Matches(t.Relation)
	for _, c := range erasure.Unkeyed(t.Relation) {
		if erasure.Personal(c) && matches[c.Person] == "" {
			names = append(names, c.Name)
		}
	}
	return names
}
