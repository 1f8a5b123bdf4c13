//go:build integration

package neo4j

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

func TestIntegrationDocumentedQueries(t *testing.T) {
	s := empty(t)
	change := catalog.Change{At: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)}
	for _, zone := range []string{"raw", "harmonized", "distilled"} {
		change.PutJSON(catalog.Key{Kind: catalog.KindZone, ID: zone}, struct{}{})
		columns := []catalog.Column{{Name: "email", Classes: []catalog.Class{"identifier"}}, {Name: "spend"}}
		change.PutDataset(catalog.Dataset{
			Relation: catalog.Relation{Name: zone + ".customers", Columns: columns},
			Kind:     catalog.Table,
			Zone:     zone,
		})
	}
	feeding := func(target string) catalog.EdgeSet {
		return catalog.EdgeSet{Owner: "step", Replace: true, Edges: []catalog.Edge{
			{Kind: catalog.EdgeFeeds, From: catalog.DatasetKey("raw.customers"), To: catalog.DatasetKey(target)},
			{
				Kind: catalog.EdgeDirect,
				From: catalog.ColumnKey("raw.customers", "email"),
				To:   catalog.ColumnKey(target, "email"),
			},
		}}
	}
	change.Link = append(change.Link, feeding("distilled.customers"))
	must(t, s.Commit(t.Context(), change))
	must(
		t,
		s.Commit(t.Context(),
			catalog.Change{At: change.At.AddDate(1, 0, 0), Link: []catalog.EdgeSet{feeding("harmonized.customers")}}),
	)

	page, err := os.ReadFile("../../docs/catalog.md")
	must(t, err)
	examples := regexp.MustCompile("(?s)```cypher\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	answers := []string{
		"[[raw.customers harmonized.customers]]",
		"[[distilled.customers email] [harmonized.customers email] [raw.customers email]]",
		"[[distilled.customers.email]]",
	}
	if len(examples) != len(answers) {
		t.Fatalf("the page has %d examples, and this test %d answers", len(examples), len(answers))
	}
	for i, example := range examples {
		wantRows(t, example[1], answers[i])
	}
}

func TestIntegrationProperties(t *testing.T) {
	s := empty(t)
	n := catalog.Node{Key: catalog.Key{Kind: "new_kind", ID: "a"}}
	n.Body = []byte(`{"id": "other", "text": "x", "n": 9007199254740993, "share": 0.5, "ok": true, "tags": ["p", "q"],
		"nested": {"a": 1}, "objects": [{}], "nothing": null, "long": "` + strings.Repeat("x", maxCopied) + `"}`)
	must(t, s.Commit(t.Context(), putting(n)))
	const shown = "MATCH (n:NewKind) UNWIND keys(n) AS k WITH n, k WHERE NOT k STARTS WITH '_' RETURN k, " +
		"n[k] ORDER BY k"
	wantRows(t, shown, "[[id a] [n 9007199254740993] [ok true] [share 0.5] [tags [p q]] [text x]]")
	n.Body = []byte(`{ "n": 2 }`)
	must(t, s.Commit(t.Context(), putting(n)))
	wantRows(t, shown, "[[id a] [n 2]]")
	wantRows(t, "MATCH (n:NewKind) RETURN n._body", `[[{ "n": 2 }]]`)
}
