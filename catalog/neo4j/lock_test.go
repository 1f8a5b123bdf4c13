//go:build integration

package neo4j

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/internal/storetest"
)

// wantBlocked passes on a slow machine too: the call cannot end before its context does.
func wantBlocked(t *testing.T, what string, call func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if err := call(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%s gave %v, want it to wait", what, err)
	}
}

func TestIntegrationLock(t *testing.T) {
	holder, other := empty(t), connect(t, server.Address)
	a := thing("a")
	walk := catalog.Walk{Start: []catalog.Key{a.Key}, Kinds: []string{"feeds"}}
	reads := map[string]func(context.Context) error{
		"Get":  func(ctx context.Context) error { _, err := other.Get(ctx, a.Key); return err },
		"List": func(ctx context.Context) error { _, err := other.List(ctx, catalog.Range{Kind: a.Kind}); return err },
		"Walk": func(ctx context.Context) error { _, err := other.Walk(ctx, walk); return err },
	}
	commit := func(ctx context.Context) error { return other.Commit(ctx, putting(a)) }
	must(t, commit(t.Context()))
	must(t, holder.read(t.Context(), transactionTimeout, func(runner) error {
		for _, read := range reads {
			must(t, read(t.Context()))
		}
		wantBlocked(t, "a commit beside a reader", commit)
		return nil
	}))
	must(t, holder.write(t.Context(), nil, func(run runner) error {
		p, err := nodeChanges(catalog.Change{})
		must(t, err)
		p["kinds"] = []string{}
		_, err = run.one(changeNodes, p)
		for name, read := range reads {
			wantBlocked(t, name+" beside a writer", read)
		}
		wantBlocked(t, "a commit beside a writer", commit)
		return err
	}))
	wantRows(t, "MATCH (n:Thing) RETURN n._revision", "[[1]]")
}

// Several processes set up one blank database, use a new kind of edge, and race for one counter.
func TestIntegrationSeveralProcesses(t *testing.T) {
	must(t, server.Clear(t.Context()))
	for _, schema := range []string{"CONSTRAINT sluice_gate", "CONSTRAINT sluice_key", "INDEX sluice_words"} {
		wantRows(t, "DROP "+schema+" IF EXISTS", "[]")
	}
	counter := thing("counter").Key
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			s, err := Open(t.Context(), server.Address, server.User, server.Password)
			if err != nil {
				t.Error(err)
				return
			}
			for range 15 {
				err = errors.Join(err, storetest.Increment(t.Context(), s, counter))
			}
			link := []catalog.EdgeSet{{Owner: "o", Edges: []catalog.Edge{{Kind: "raced", From: counter, To: counter}}}}
			if err := errors.Join(err, s.Commit(t.Context(), catalog.Change{Link: link}), s.Close()); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantRows(t, "MATCH (n:Thing)-[:RACED]->() RETURN n.n, n._revision", "[[60 60]]")
}
