package api_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/sluice-data/sluice/api"
)

const searched = `version: 1
name: searched
tags: {pii: {follow: true}}
users:
  root: {roles: [admin], clearance: ["*"]}
  analyst: {roles: [business_user]}
sources:
  people: {file: people.csv, columns: {id: {class: identifier, subject: person}, email: identifier, "*": public}}
  goods: {file: goods.csv, columns: {"*": public}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
      - {from: goods, to: raw.SupplierPriceLists}
      - {sql: "select id, email as mailbox, lower(email) as folded from raw.people", to: harmonized.people, area: protected}
      - {sql: "select id, mailbox as contact from harmonized.people", to: distilled.reach, area: protected}
      - {sql: "select sku as e_mail, [{'postalCode': sku, 'geo': {'latitude': 1}}] as ship from raw.supplierpricelists", to: delivery.parcels}
`

func newSearchedLake(t *testing.T) (root, analyst caller) {
	l := newLake(t, searched)
	l.as(t, "root").run("main")
	return l.as(t, "root"), l.as(t, "analyst")
}

func attach(c caller, target object, context string, properties object) string {
	item := object{"target": target, "context": context, "category": "business", "properties": properties}
	return c.call("POST", "metadata", item).is(201).text("id")
}

func TestSearchFindsNamesHoweverTheyAreWritten(t *testing.T) {
	root, _ := newSearchedLake(t)
	withEmail := `["raw.people","delivery.parcels","distilled.reach","harmonized.people"]`
	for text, want := range map[string]string{
		"SupplierPriceLists": `["raw.supplierpricelists"]`,
		"supplierpricelists": `["raw.supplierpricelists"]`,
		"price list":         `["raw.supplierpricelists"]`,
		"e-mail":             withEmail,
		"E Mail":             withEmail,
		"postal code":        `["delivery.parcels"]`,
		"latitudes":          `["delivery.parcels"]`,
		"struct":             `[]`,
	} {
		root.get("search?kind=table&q="+url.QueryEscape(text)).has("items.*.id", want)
	}
	root.get("search?q=email&zone=delivery").has("items.0.columns", `["e_mail"]`)
	root.get("search?q=latitude").has("items.0.columns", `["ship"]`).has("items.0.fields", `["ship.geo.latitude"]`)
}

func TestSearchMarksRenamedCopies(t *testing.T) {
	root, _ := newSearchedLake(t)
	root.get("search?q=email&zone=raw").has("items.0.columns", `["email"]`).hides("copies")
	root.get("search?q=email&zone=harmonized").has("items.0.copies", `[{"column":"mailbox","of":"raw.people.email"}]`)
	root.get("search?q=mailbox").has("items.*.id", `["harmonized.people","distilled.reach"]`).
		has("items.1.copies", `[{"column":"contact","of":"harmonized.people.mailbox"}]`)
}

func TestSearchKnowsSynonymsAsTheyAreNow(t *testing.T) {
	root, _ := newSearchedLake(t)
	define := func(synonyms []string, headers ...string) {
		root.call(
			"PUT",
			"glossary/Consignment",
			object{"definition": "What is sent", "synonyms": synonyms},
			headers...).is(
			200,
		)
	}
	define([]string{"freight unit"})
	root.call("PUT", "datasets/delivery.parcels/columns/ship/about", object{"terms": []string{"consignment"}}).is(200)
	root.get("search?q=freight+units&kind=table").has("items.*.id", `["delivery.parcels"]`).
		has("items.0.synonyms", `["Consignment"]`).has("items.0.columns", `["ship"]`)
	root.get("search?q=freight&kind=table").has("total", "0")

	define([]string{"cargo", "reach"}, "If-Match", "*")
	root.get("search?q=freight+unit").has("total", "0")
	root.get("search?q=cargo&kind=table").has("items.*.id", `["distilled.reach","delivery.parcels"]`)
}

func TestSearchFindsItemsByContentAndContext(t *testing.T) {
	root, analyst := newSearchedLake(t)
	first := attach(
		root,
		object{"dataset": "raw.people"},
		"quality",
		object{"team": object{"names": []string{"Falcon"}}},
	)
	attach(root, object{"dataset": "delivery.parcels", "column": "ship"}, "quality", object{"score": 97})
	attach(root, object{"dataset": "delivery.parcels"}, "comment", object{"text": "Ask the falcons"})
	attach(root, object{"zone": "RAW"}, "handbook", object{"keeper": "falcon"})
	attach(root, object{}, "handbook", object{"keeper": "heron"})
	for query, want := range map[string]string{
		"q=falcon":                  `["raw.people","delivery.parcels"]`,
		"q=falcon&zone=raw":         `["raw.people"]`,
		"q=falcon&context=quality":  `["raw.people"]`,
		"q=parcels+falcon":          `["delivery.parcels"]`,
		"q=parcels&context=quality": `["delivery.parcels"]`,
		"q=97":                      `["delivery.parcels"]`,
		"context=quality":           `["delivery.parcels","raw.people"]`,
		"q=handbook":                `[]`,
		"q=falcon+heron":            `[]`,
		"q=text":                    `[]`,
	} {
		analyst.get("search?"+query).has("items.*.id", want)
	}
	analyst.get(
		"search?q=team",
	).has(
		"items.0.items.0.excerpt",
		`"team: names: Falcon"`,
	).has(
		"facets.context",
		`{"quality":1}`,
	)
	analyst.get("search?q=heron").has("lake_items.*.target", `[{"granularity":"lake"}]`)
	analyst.get("search?q=handbook&zone=raw").has("lake_items.*.target", `[{"granularity":"lake","zone":"raw"}]`)
	analyst.get("search?q=falcon&kind=table").hides("lake_items")
	analyst.get("datasets?q=falcon").has("items.*.id", `["raw.people","delivery.parcels"]`)
	for query, want := range map[string]int{
		"": 1, "zone=raw": 1, "zone=delivery": 0, "zone=raw&parts=true": 2, "parts=true": 5,
		"parts=true&context=quality": 2, "q=falcon": 3,
	} {
		if got := analyst.pages("metadata?limit=1&"+query, "id"); len(got) != want {
			t.Errorf("%s lists %v, want %d items", query, got, want)
		}
	}
	root.call("POST", "metadata", note(object{"zone": "rwa"}, "x")).is(404).says("landing, raw")
	root.call("DELETE", "metadata/"+first, nil, "If-Match", "*").is(204)
	analyst.get("search?q=team").has("total", "0")
}

func TestSearchTellsNothingOfItemsOnRowsThatOneMayNotQuery(t *testing.T) {
	root, analyst := newSearchedLake(t)
	queries := []string{
		"search?q=bankrupt", "search?q=people+bankrupt", "search?q=people", "search?context=dunning",
		"datasets?q=bankrupt", "metadata?q=bankrupt&limit=1", "metadata?parts=true&limit=1",
	}
	before := map[string]string{}
	for _, query := range queries {
		before[query] = analyst.get(query).body
	}
	for id := range 3 {
		row := object{"dataset": "raw.people", "row": object{"id": fmt.Sprint(id + 1)}}
		attach(root, row, "dunning", object{"note": fmt.Sprint("bankrupt people case", id+1)})
	}
	for _, query := range queries {
		if after := analyst.get(query).body; after != before[query] {
			t.Errorf("%s gave %s, and now gives %s", query, before[query], after)
		}
	}
	root.get("search?q=case2").has("items.0.items.0.target.granularity", `"row"`)
	root.call("POST", "erasures", object{"subject": "person", "value": "2"}).is(200)
	root.get("search?q=case2").has("total", "0")
	root.lake.restart(t, api.Options{}) // SQLite's log has deleted nodes until it is closed
	root.lake.wantNowhere(t, "case2")
}

func TestSearchFindsTablesByTheTagsThatTheyInherit(t *testing.T) {
	root, _ := newSearchedLake(t)
	root.call("PUT", "datasets/raw.people/columns/email/about", object{"tags": []string{"pii"}}).is(200)
	const tagged = `["distilled.reach","harmonized.people","raw.people"]`
	for _, query := range []string{"search?tag=PII", "search?q=pii", "datasets?tag=pii"} {
		root.get(query).has("items.*.id", tagged)
	}
	root.call(
		"POST",
		"tag-removals",
		object{"dataset": "distilled.reach.contact", "tag": "pii", "reason": "test"},
	).is(
		204,
	)
	root.get("search?tag=pii").has("items.*.id", `["harmonized.people","raw.people"]`)
}
