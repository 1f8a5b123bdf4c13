package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

func cycles(f fixture) {
	f.commit(catalog.Change{
		Put:  nodes("a", "b", "c"),
		Link: owned("o", edge("a", "b"), edge("b", "c"), edge("c", "a"), edge("b", "b")),
	})
	w := from("a")
	f.wantEdges(w, "a>b", "b>b", "b>c", "c>a")
	w.Depth = 2
	f.wantEdges(w, "a>b", "b>b", "b>c")
	w.Backward = true
	f.wantEdges(w, "c>a", "b>c")
	w.Kinds = nil
	f.wantEdges(w)
	f.wantEdges(from("missing"))
}

// denseGraph checks a walk of a graph that has too many paths for a store to follow each one.
func denseGraph(f fixture) {
	ids := numbered(40)
	var edges []catalog.Edge
	var want []string
	for _, a := range ids {
		for _, b := range ids {
			edges = append(edges, edge(a, b))
			want = append(want, a+">"+b)
		}
	}
	f.commit(catalog.Change{Put: nodes(ids...), Link: owned("o", edges...)})
	f.wantEdges(from("0"), want...)
}

func longChain(f fixture) {
	ids := numbered(1500)
	var edges []catalog.Edge
	var want []string
	for i := range ids[1:] {
		edges = append(edges, edge(ids[i], ids[i+1]))
		want = append(want, ids[i]+">"+ids[i+1])
	}
	f.commit(catalog.Change{Put: nodes(ids...), Link: owned("o", edges...)})
	f.wantEdges(from("0"), want...)
}

func manyStarts(f fixture) {
	ids := numbered(30)
	change := catalog.Change{Put: nodes(append(ids, "x", "y", "z")...)}
	graph := []catalog.Edge{edge("x", "y"), edge("y", "z"), edge("z", "0"), edge("0", "1")}
	w := from("0")
	for _, id := range ids {
		graph = append(graph, edge(id, "x"))
		w.Start = append(w.Start, key(id))
	}
	change.Link = owned("o", graph...)
	f.commit(change)
	for w.Depth = range 5 {
		var want []string
		for _, e := range modelWalk(graph, w) {
			want = append(want, e.From.ID+">"+e.To.ID)
		}
		f.wantEdges(w, want...)
	}
	w.Backward = true
	w.Depth = 2
	f.wantEdges(w, "0>1", "z>0", "y>z")
}

// randomGraphs stores each graph and its mirror image. A forward walk of one and a backward walk of the other
// must both agree with a model.
func randomGraphs(f fixture) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func() catalog.Key {
			return catalog.Key{
				Kind: []string{table, "column"}[random.IntN(2)],
				ID:   fmt.Sprintf("%d.%d", seed, random.IntN(8)),
			}
		}
		var change catalog.Change
		var graph, mirror []catalog.Edge
		for range 10 + 4*seed {
			e := catalog.Edge{Kind: []string{direct, "indirect"}[random.IntN(2)], From: pick(), To: pick()}
			if !slices.Contains(graph, e) {
				graph = append(graph, e)
				mirror = append(mirror, catalog.Edge{Kind: "mirror_" + e.Kind, From: e.To, To: e.From})
				change.Put = append(change.Put, catalog.Node{Key: e.From, Body: []byte("{}")},
					catalog.Node{Key: e.To, Body: []byte("{}")})
			}
		}
		change.Link = owned("o", slices.Concat(graph, mirror)...)
		f.commit(change)
		for i := range 12 {
			w := catalog.Walk{
				Start: []catalog.Key{pick(), pick()},
				Kinds: []string{direct, "indirect"}[:1+i%2],
				Depth: random.IntN(4),
			}
			var forward, backward []string
			for _, e := range modelWalk(graph, w) {
				forward = append(forward, e.From.ID+">"+e.To.ID)
				backward = append(backward, e.To.ID+">"+e.From.ID)
			}
			f.wantEdges(w, forward...)
			w.Backward = true
			w.Kinds = []string{"mirror_direct", "mirror_indirect"}[:len(w.Kinds)]
			f.wantEdges(w, backward...)
		}
	}
}

// modelWalk is the reference for a forward walk, computed in memory.
func modelWalk(graph []catalog.Edge, w catalog.Walk) []catalog.Edge {
	var crossed []catalog.Edge
	reached := slices.Clone(w.Start)
	depth := w.Depth
	if depth == 0 {
		depth = len(graph)
	}
	for range depth {
		crossed = slices.DeleteFunc(slices.Clone(graph), func(e catalog.Edge) bool {
			return !slices.Contains(w.Kinds, e.Kind) || !slices.Contains(reached, e.From)
		})
		for _, e := range crossed {
			reached = append(reached, e.To)
		}
	}
	return crossed
}
