package storetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/catalog"
)

func requirements(f fixture) {
	f.commit(catalog.Change{Require: map[catalog.Key]int64{key("a"): 0}, Put: nodes("a")})
	for _, require := range []map[catalog.Key]int64{
		{key("a"): 0},
		{key("a"): 2},
		{key("missing"): 1},
		{key("a"): 1, key("missing"): 1},
	} {
		err := f.store.Commit(f.Context(), catalog.Change{Require: require, Put: nodes("b")})
		if !errors.Is(err, catalog.ErrConflict) {
			f.Fatalf("requiring %v gave %v, want ErrConflict", require, err)
		}
		f.wantNode("b", 0, "")
	}
	f.commit(catalog.Change{Require: map[catalog.Key]int64{key("a"): 1, key("missing"): 0}, Put: nodes("b")})
	f.wantNode("a", 1, "{}")
	f.wantNode("b", 1, "{}")
	f.wantNode("missing", 0, "")
}

func atomicity(f fixture) {
	f.commit(catalog.Change{Put: nodes("a", "b", "c"), Link: owned("o", edge("a", "b"), edge("b", "c"))})
	for _, dangling := range []catalog.Edge{edge("a", "missing"), edge("missing", "a"), edge("a", "c")} {
		err := f.store.Commit(f.Context(), catalog.Change{
			Delete: []catalog.Key{key("c")},
			Put:    []catalog.Node{node("a", `{"n":2}`), node("new", "{}")},
			Link:   append(replaced(edge("a", "new")), owned("p", dangling)...),
		})
		if err == nil || errors.Is(err, catalog.ErrConflict) {
			f.Fatalf("the edge %v gave %v, want an error that is no conflict", dangling, err)
		}
		f.wantNode("a", 1, "{}")
		f.wantNode("new", 0, "")
		f.wantEdges(from("a"), "a>b", "b>c")
	}
}

func orderOfUpdates(f fixture) {
	f.commit(catalog.Change{Put: nodes("a", "b"), Link: owned("o", edge("a", "b"))})
	f.commit(catalog.Change{
		Require: map[catalog.Key]int64{key("a"): 1},
		Delete:  []catalog.Key{key("a")},
		Put:     []catalog.Node{node("a", `{"n":2}`), node("c", "{}")},
		Link:    owned("o", edge("a", "c")),
	})
	f.wantNode("a", 1, `{"n":2}`)
	f.wantEdges(from("a"), "a>c")
}

func cancellation(f fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	_, getErr := f.store.Get(ctx, key("a"))
	_, listErr := f.store.List(ctx, catalog.Range{Kind: table})
	_, walkErr := f.store.Walk(ctx, from("a"))
	for i, err := range []error{getErr, listErr, walkErr, f.store.Commit(ctx, catalog.Change{Put: nodes("a")})} {
		if !errors.Is(err, context.Canceled) {
			f.Errorf("call %d gave %v, want context.Canceled", i, err)
		}
	}
	f.wantNode("a", 0, "")
}

// Increment adds one to a counter by compare-and-swap, for tests that share a store between processes.
func Increment(ctx context.Context, store catalog.Store, counter catalog.Key) error {
	for {
		found, err := store.Get(ctx, counter)
		if err != nil {
			return err
		}
		var count struct{ N int }
		if found[0].Revision > 0 {
			if err := json.Unmarshal(found[0].Body, &count); err != nil {
				return err
			}
		}
		err = store.Commit(ctx, catalog.Change{
			Require: map[catalog.Key]int64{counter: found[0].Revision},
			Put:     []catalog.Node{{Key: counter, Body: fmt.Appendf(nil, `{"n":%d}`, count.N+1)}},
		})
		if !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

func concurrentCounters(f fixture) {
	const workers, rounds = 6, 10
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for range rounds {
				if err := Increment(f.Context(), f.store, key("counter")); err != nil {
					f.Error(err)
				}
			}
		})
	}
	group.Wait()
	f.wantNode("counter", workers*rounds, fmt.Sprintf(`{"n":%d}`, workers*rounds))
}

// consistentReads checks that a reader never sees half a commit. A writer keeps rerouting the path from a to z between
// two middle nodes, and rewrites both a and z in each commit.
func consistentReads(f fixture) {
	route := func(middle string) catalog.Change {
		return catalog.Change{Put: nodes("a", "z"), Link: replaced(edge("a", middle), edge(middle, "z"))}
	}
	f.commit(catalog.Change{Put: nodes("0", "1")})
	f.commit(route("1"))
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		for i := range 40 {
			if err := f.store.Commit(f.Context(), route(fmt.Sprint(i%2))); err != nil {
				f.Error(err)
			}
		}
	}()
	for finished := false; !finished; {
		select {
		case <-done:
			finished = true
		default:
		}
		ends, err := f.store.Get(f.Context(), key("a"), key("z"))
		f.must(err)
		if edges := f.walk(from("a")); ends[0].Revision != ends[1].Revision || len(edges) != 2 {
			f.Fatalf("saw half a commit: nodes %+v, edges %+v", ends, edges)
		}
	}
}

// repeats makes sure that a store which batches its writes still applies them in order.
func repeats(f fixture) {
	f.commit(catalog.Change{
		Put: append(nodes("a", "b", "c", "d"), node("a", `{"n":2}`)),
		Link: slices.Concat(
			owned("o", edge("a", "b")),
			replaced(edge("a", "c")),
			owned("o", edge("a", "d"), edge("a", "c")),
		),
	})
	f.wantNode("a", 2, `{"n":2}`)
	f.wantEdges(from("a"), "a>c", "a>d")
	f.commit(catalog.Change{Delete: []catalog.Key{key("c"), key("c")}})
	f.wantEdges(from("a"), "a>d")
}
