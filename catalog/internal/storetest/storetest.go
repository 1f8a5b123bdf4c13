// Package storetest is the suite that every catalog.Store must pass.
package storetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Run tests a store. Each call of open returns an empty one, which the suite closes.
func Run(t *testing.T, open func(t *testing.T) catalog.Store) {
	for _, c := range []struct {
		name string
		test func(fixture)
	}{
		{"revisions", revisions},
		{"bodies", bodies},
		{"odd ids", oddIDs},
		{"paging", paging},
		{"requirements", requirements},
		{"atomicity", atomicity},
		{"order of updates", orderOfUpdates},
		{"cancellation", cancellation},
		{"concurrent counters", concurrentCounters},
		{"consistent reads", consistentReads},
		{"edge history", edgeHistory},
		{"edge identity", edgeIdentity},
		{"edge time defaults to now", edgeTimeDefault},
		{"deletion takes edges", deletionTakesEdges},
		{"cycles", cycles},
		{"dense graph", denseGraph},
		{"long chain", longChain},
		{"random graphs", randomGraphs},
		{"many starts", manyStarts},
		{"words", words},
		{"common words", commonWords},
		{"repeats in one change", repeats},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := fixture{t, open(t)}
			defer func() { f.must(f.store.Close()) }()
			c.test(f)
		})
	}
	t.Run("dump and restore", func(t *testing.T) { dumpAndRestore(t, open) })
}

// fixture ends the test at the first unexpected error.
type fixture struct {
	*testing.T
	store catalog.Store
}

const (
	table  = "table"
	direct = "direct"
)

func key(id string) catalog.Key { return catalog.Key{Kind: table, ID: id} }

func node(id, body string) catalog.Node {
	return catalog.Node{Key: key(id), Body: json.RawMessage(body)}
}

func nodes(ids ...string) []catalog.Node {
	var all []catalog.Node
	for _, id := range ids {
		all = append(all, node(id, "{}"))
	}
	return all
}

func numbered(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	return ids
}

func edge(from, to string) catalog.Edge {
	return catalog.Edge{Kind: direct, From: key(from), To: key(to)}
}

// owned returns an edge set that adds edges for an owner.
func owned(owner string, edges ...catalog.Edge) []catalog.EdgeSet {
	return []catalog.EdgeSet{{Owner: owner, Edges: edges}}
}

// replaced returns an edge set that replaces all edges of the owner "o".
func replaced(edges ...catalog.Edge) []catalog.EdgeSet {
	return []catalog.EdgeSet{{Owner: "o", Edges: edges, Replace: true}}
}

func from(id string) catalog.Walk {
	return catalog.Walk{Start: []catalog.Key{key(id)}, Kinds: []string{direct}}
}

func day(n int) time.Time { return time.Date(2024, 1, n, 12, 0, 0, 123456000, time.UTC) }

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) commit(c catalog.Change) {
	f.Helper()
	f.must(f.store.Commit(f.Context(), c))
}

func (f fixture) wantNode(id string, revision int64, body string) {
	f.Helper()
	got, err := f.store.Get(f.Context(), key(id))
	f.must(err)
	if len(got) != 1 || got[0].Key != key(id) || got[0].Revision != revision || string(got[0].Body) != body {
		f.Fatalf("Get(%q) = %+v, want revision %d and body %q", id, got, revision, body)
	}
}

func (f fixture) list(r catalog.Range) []string {
	f.Helper()
	found, err := f.store.List(f.Context(), r)
	f.must(err)
	var ids []string
	for _, n := range found {
		if n.Kind != r.Kind || n.Revision == 0 || len(n.Body) == 0 {
			f.Fatalf("List(%+v) gave the incomplete node %+v", r, n)
		}
		ids = append(ids, n.ID)
	}
	return ids
}

func (f fixture) walk(w catalog.Walk) []catalog.Edge {
	f.Helper()
	edges, err := f.store.Walk(f.Context(), w)
	f.must(err)
	return edges
}

// wantEdges takes edges as "from>to", in any order.
func (f fixture) wantEdges(w catalog.Walk, want ...string) {
	f.Helper()
	var got []string
	for _, e := range f.walk(w) {
		got = append(got, e.From.ID+">"+e.To.ID)
	}
	f.wantEqual(fmt.Sprintf("Walk(%+v)", w), slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (f fixture) wantEqual(what string, got, want []string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("%s = %q, want %q", what, got, want)
	}
}
