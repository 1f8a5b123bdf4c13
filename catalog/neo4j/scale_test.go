//go:build integration

package neo4j

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"github.com/sluice-data/sluice/catalog"
)

var hub = thing("hub")

func numbered(i int) catalog.Key { return thing(fmt.Sprintf("n%07d", i)).Key }

// grow adds a chain of nodes, each of which the hub contains.
func grow(t *testing.T, s *store, from, to int) {
	for ; from < to; from += 10_000 {
		var nodes []catalog.Node
		var edges []catalog.Edge
		for i := from; i < min(from+10_000, to); i++ {
			key := numbered(i)
			nodes = append(nodes,
				catalog.Node{Key: key, Revision: 1, Body: []byte(`{"zone":"raw"}`), Words: []string{"all", key.ID}})
			edges = append(edges, catalog.Edge{Kind: "contains", From: hub.Key, To: key, Owner: key.ID},
				catalog.Edge{Kind: "feeds", From: numbered(max(i-1, 0)), To: key, Owner: key.ID})
		}
		start := time.Now()
		must(t, s.Restore(t.Context(), nodes, nil))
		between := time.Now()
		must(t, s.Restore(t.Context(), nil, edges))
		t.Logf("restored %d nodes in %v and %d edges in %v",
			len(nodes), between.Sub(start), len(edges), time.Since(between))
	}
}

func dbHits(plan neo4j.ProfiledPlan) int64 {
	hits := plan.DbHits()
	for _, child := range plan.Children() {
		hits += dbHits(child)
	}
	return hits
}

// cost counts the database hits of some statements, and rolls them back.
func cost(t *testing.T, s *store, work func(runner) error) (hits int64) {
	ctx := t.Context()
	session := s.session(ctx)
	defer func() { must(t, session.Close(ctx)) }()
	tx, err := session.BeginTransaction(ctx)
	must(t, err)
	must(t, work(func(query string, p params, _ func([]any) error) error {
		result, err := tx.Run(ctx, "PROFILE "+query, p)
		must(t, err)
		summary, err := result.Consume(ctx)
		must(t, err)
		hits += dbHits(summary.Profile())
		return nil
	}))
	return hits
}

func TestIntegrationCostDoesNotGrow(t *testing.T) {
	statement := func(query string, p params) func(runner) error {
		return func(run runner) error { return run(query, p, nil) }
	}
	key := numbered(50)
	change, err := nodeChanges(catalog.Change{
		Require: map[catalog.Key]int64{key: 1},
		Delete:  []catalog.Key{numbered(7)},
		Put:     []catalog.Node{{Key: key}, hub, thing("new")},
	})
	must(t, err)
	change["kinds"] = []string{}
	relink := catalog.EdgeSet{Owner: key.ID, Replace: true, Edges: []catalog.Edge{
		{Kind: "contains", From: hub.Key, To: key}, {Kind: "contains", From: hub.Key, To: numbered(3)},
	}}
	operations := map[string]func(runner) error{
		"get":   statement(getNodes, params{"keys": encodeKeys([]catalog.Key{key})}),
		"head":  statement(listQuery(catalog.Range{Kind: key.Kind, Descending: true, Limit: 1})),
		"page":  statement(listQuery(catalog.Range{Kind: key.Kind, Prefix: "n", After: key.ID, Limit: 20})),
		"words": statement(listQuery(catalog.Range{Kind: key.Kind, Words: []string{"all", "n000005*"}})),
		"walk":  statement(walkQuery(catalog.Walk{Start: []catalog.Key{key}, Kinds: []string{"feeds"}, Depth: 5})),
		"walk back": statement(
			walkQuery(
				catalog.Walk{
					Start:    []catalog.Key{key},
					Kinds:    []string{"contains", "feeds"},
					Backward: true,
					AsOf:     time.Now(),
				},
			),
		),
		"commit": statement(changeNodes, change),
		"link": func(run runner) error {
			return run.link([]catalog.EdgeSet{relink}, []any{"contains", "feeds"}, time.Now())
		},
	}
	s, size := empty(t), 10_000
	if os.Getenv("SLUICE_TEST_FULL") != "" {
		size = 100_000
	}
	must(t, s.Commit(t.Context(), putting(hub)))
	grow(t, s, 0, 100)
	small := map[string]int64{}
	for name, work := range operations {
		small[name] = cost(t, s, work)
	}
	grow(t, s, 100, size)
	// Both the plans that were made for the small catalog and new ones must hold.
	for range 2 {
		for name, work := range operations {
			large := cost(t, s, work)
			t.Logf("%s: %d hits with 100 nodes, %d with %d", name, small[name], large, size)
			if large == 0 || large > 2*small[name] || small[name] > 2*large {
				t.Errorf("the cost of %s depends on the size", name)
			}
		}
		_, err := server.Query(t.Context(), "CALL db.prepareForReplanning()")
		must(t, err)
	}
}
