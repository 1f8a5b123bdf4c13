package storetest

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

// dump returns the store's nodes and edges, and also all of them as sorted JSON texts for comparison.
func (f fixture) dump() (nodes []catalog.Node, edges []catalog.Edge, texts []string) {
	f.Helper()
	keep := func(item any) error {
		text, err := json.Marshal(item)
		texts = append(texts, string(text))
		return err
	}
	f.must(f.store.Dump(f.Context(),
		func(n catalog.Node) error { nodes = append(nodes, n); return keep(n) },
		func(e catalog.Edge) error { edges = append(edges, e); return keep(e) }))
	slices.Sort(texts)
	return nodes, edges, texts
}

func dumpAndRestore(t *testing.T, open func(t *testing.T) catalog.Store) {
	f := fixture{t, open(t)}
	f.commit(catalog.Change{At: day(1), Put: nodes("a", "b", "c"), Link: owned("o", edge("a", "b"))})
	f.commit(catalog.Change{At: day(2), Put: []catalog.Node{nodeWithWords("a", "red")}, Link: replaced(edge("a", "c"))})
	dumpedNodes, dumpedEdges, want := f.dump()
	if len(dumpedNodes) != 3 || len(dumpedEdges) != 2 {
		t.Fatalf("the dump is %q", want)
	}
	f.must(f.store.Close())

	f = fixture{t, open(t)}
	defer func() { f.must(f.store.Close()) }()
	if f.store.Restore(t.Context(), dumpedNodes[:1], dumpedEdges) == nil {
		t.Fatal("an edge with a missing end was restored")
	}
	f.must(f.store.Restore(t.Context(), dumpedNodes, nil))
	f.must(f.store.Restore(t.Context(), nil, dumpedEdges))
	if f.store.Restore(t.Context(), dumpedNodes[:1], nil) == nil {
		t.Fatal("a node was restored twice")
	}
	_, _, got := f.dump()
	f.wantEqual("the restored store", got, want)
	f.wantEqual("a search", f.list(catalog.Range{Kind: table, Words: []string{"red"}}), []string{"a"})
	f.commit(catalog.Change{Require: map[catalog.Key]int64{key("a"): 2}, Link: replaced(edge("a", "b"))})
	f.wantEdges(from("a"), "a>b")
}
