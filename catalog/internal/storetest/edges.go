package storetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

func asOf(w catalog.Walk, at time.Time) catalog.Walk {
	w.AsOf = at
	return w
}

func edgeHistory(f fixture) {
	f.commit(catalog.Change{
		At:   day(1).Add(999),
		Put:  nodes("a", "b", "c", "d"),
		Link: replaced(edge("a", "b"), edge("a", "c")),
	})
	f.commit(catalog.Change{At: day(2), Link: replaced(edge("a", "b"), edge("a", "d"))})
	f.commit(catalog.Change{At: day(3), Put: nodes("a"), Link: owned("o", edge("a", "c"))})
	f.wantEdges(from("a"), "a>b", "a>c", "a>d")
	f.commit(catalog.Change{At: day(4), Link: replaced(edge("a", "b"))})

	f.wantEdges(asOf(from("a"), day(1).Add(-time.Microsecond)))
	f.wantEdges(asOf(from("a"), day(1)), "a>b", "a>c")
	f.wantEdges(asOf(from("a"), day(2).Add(-time.Microsecond)), "a>b", "a>c")
	f.wantEdges(asOf(from("a"), day(2)), "a>b", "a>d")
	f.wantEdges(from("a"), "a>b")

	spans := map[string][2]time.Time{"b": {day(1), {}}, "c": {day(3), day(4)}, "d": {day(2), day(4)}}
	for _, e := range f.walk(asOf(from("a"), day(3))) {
		if want := spans[e.To.ID]; !e.Since.Equal(want[0]) || !e.Until.Equal(want[1]) {
			f.Errorf("the edge to %s lasts from %v to %v, want %v", e.To.ID, e.Since, e.Until, want)
		}
		delete(spans, e.To.ID)
	}
	if len(spans) > 0 {
		f.Errorf("no edges to %v", spans)
	}

	f.commit(catalog.Change{At: day(5), Link: replaced()})
	f.wantEdges(from("a"))
}

func edgeIdentity(f fixture) {
	plain, noted, other := edge("a", "b"), edge("a", "b"), edge("a", "b")
	noted.Note = "filter"
	noted.Owner = "ignored"
	noted.Until = day(1)
	other.Kind = "indirect"
	describe := func() []string {
		var all []string
		w := from("a")
		w.Kinds = []string{direct, "indirect", direct}
		for _, e := range f.walk(w) {
			all = append(all, fmt.Sprintf("%s/%s/%s", e.Owner, e.Kind, e.Note))
		}
		return slices.Sorted(slices.Values(all))
	}
	f.commit(catalog.Change{
		Put:  nodes("a", "b"),
		Link: append(owned("o", plain, plain, noted, other), owned("p", plain)...),
	})
	f.wantEqual("edges", describe(), []string{"o/direct/", "o/direct/filter", "o/indirect/", "p/direct/"})
	f.commit(catalog.Change{Link: replaced(noted)})
	f.wantEqual("edges after replacing o's", describe(), []string{"o/direct/filter", "p/direct/"})
}

func edgeTimeDefault(f fixture) {
	before := time.Now().Truncate(time.Microsecond)
	f.commit(catalog.Change{Put: nodes("a"), Link: owned("o", edge("a", "a"))})
	edges := f.walk(from("a"))
	if len(edges) != 1 || edges[0].Since.Before(before) ||
		edges[0].Since.After(time.Now()) {
		f.Errorf("got %+v, want one edge that began during the commit", edges)
	}
}

func deletionTakesEdges(f fixture) {
	f.commit(catalog.Change{
		At:   day(1),
		Put:  nodes("a", "c", "b"),
		Link: owned("o", edge("a", "b"), edge("b", "c"), edge("a", "c")),
	})
	f.commit(catalog.Change{At: day(2), Link: replaced(edge("b", "c"), edge("a", "c"))})
	f.commit(catalog.Change{At: day(3), Delete: []catalog.Key{key("b")}})
	f.commit(catalog.Change{At: day(4), Put: nodes("b")})
	for _, at := range []time.Time{day(1), {}} {
		f.wantEdges(asOf(from("a"), at), "a>c")
		f.wantEdges(asOf(from("b"), at))
	}
}
