package api_test

import (
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/api"
)

func note(target object, text string) object {
	return object{"target": target, "context": "comment", "category": "business", "properties": object{"text": text}}
}

func TestWhatPeopleEnteredSurvivesReloadsAndRestarts(t *testing.T) {
	l := newLake(t, definition)
	root := l.as(t, "root")
	root.run("main")
	file, row := root.get("datasets/raw.people/files").text("items.0.name"), object{"email": "person7@example.org"}
	places := map[string]object{
		"lake": {}, "table": {"dataset": "raw.people"}, "column": {"dataset": "raw.people", "column": "zip"},
		"file": {"dataset": "raw.people", "file": file}, "row": {"dataset": "raw.people", "row": row},
	}
	for granularity, target := range places {
		item := object{
			"target":     target,
			"context":    "audit",
			"category":   "operational",
			"properties": object{"on": []string{granularity}},
		}
		root.call("POST", "metadata", item).is(201).has("target.granularity", encode(granularity))
	}
	root.call("PUT", "glossary/Postcode", object{"definition": "Where mail goes"}).is(200)
	about := `{"description":"Everyone","legal_basis":"contract","owners":["steward"],"purpose":"billing",` +
		`"tags":["core"]}`
	root.call("PUT", "datasets/raw.people/about", about).is(200)
	root.call("PUT", "datasets/raw.people/columns/zip/about", object{"terms": []string{"postcode"}}).is(200)

	l.write(t, "people.csv", "id,email,ZIP,spend\n7,person7@example.org,10007,1\n")
	l.write(t, "sluice.yaml", strings.Replace(definition, "name: people,", "name: renamed,", 1))
	root.run("main").has("steps.0.version", "2")
	l.restart(t, api.Options{})

	root.get("datasets/raw.people").has("about", about).has("columns.2.about.terms", `["Postcode"]`)
	root.get("search?q=billing+postcode").has("items.*.id", `["raw.people"]`)
	for granularity, target := range places {
		query := url.Values{}
		for key, value := range target {
			query.Set(key, strings.Trim(encode(value), `"`))
		}
		root.get("metadata?"+query.Encode()).has("items.*.properties.on", `[["`+granularity+`"]]`)
	}
	l.wantNowhere(t, "person7@example.org")
}

func TestARowsMetadataIsForTheTablesReaders(t *testing.T) {
	l := town(t)
	root, analyst := l.as(t, "root"), l.as(t, "analyst")
	row := object{"dataset": "harmonized.people", "row": object{"id": "7"}}
	analyst.call("POST", "metadata", note(row, "guess")).is(403)
	id := root.call("POST", "metadata", note(row, "disputed")).is(201).text("id")
	root.call("POST", "metadata", note(object{"dataset": "harmonized.people", "column": "zip"}, "five digits")).is(201)
	root.get("metadata?dataset=harmonized.people&parts=true").says("disputed", "five digits")
	analyst.get("metadata?dataset=harmonized.people&parts=true").says("five digits").hides("disputed")
	analyst.call("GET", "metadata/"+id, nil).is(403).hides("disputed")
	analyst.call("GET", "metadata?dataset=harmonized.people&row="+url.QueryEscape(`{"id":"7"}`), nil).is(403)
}

func TestComments(t *testing.T) {
	l := town(t)
	analyst, table := l.as(t, "analyst"), object{"dataset": "delivery.prices"}
	made := analyst.call("POST", "metadata", note(table, "With tax?")).is(201)
	path, edited := "metadata/"+made.text(
		"id",
	), `{"context": "comment", "category": "business", "properties": {"text": "Net?"}}`
	l.as(t, "engineer").call("PUT", path, edited, "If-Match", made.etag()).is(403)
	analyst.call("PUT", path, strings.Replace(edited, "comment", "official", 1), "If-Match", made.etag()).is(400)
	analyst.call("PUT", path, edited, "If-Match", made.etag()).is(200)
	l.as(t, "steward").call("DELETE", path, nil, "If-Match", made.etag()).is(412)
	l.as(
		t,
		"steward",
	).call(
		"DELETE",
		path,
		nil,
		"If-Match",
		analyst.get(path).has("properties.text", `"Net?"`).etag(),
	).is(204)
	analyst.call("GET", path, nil).is(404)

	analyst.call(
		"POST",
		"metadata",
		object{"target": table, "context": "official", "category": "business", "properties": object{}},
	).is(403)
	analyst.call("POST", "metadata", note(table, " ")).is(400)
	analyst.call("POST", "metadata", note(object{"column": "sku"}, "x")).is(400)
	analyst.call("POST", "metadata", note(object{"dataset": "delivery.prices", "file": "none.parquet"}, "x")).is(404)
}

// together sends requests at once, and counts their statuses.
func together(n int, send func(i int) reply) map[int]int {
	statuses, counts := make([]int, n), map[int]int{}
	var sending sync.WaitGroup
	for i := range n {
		sending.Go(func() { statuses[i] = send(i).status })
	}
	sending.Wait()
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func TestNoUpdateIsLost(t *testing.T) {
	l := town(t)
	steward, analyst, path := l.as(t, "steward"), l.as(t, "analyst"), "datasets/delivery.regions/about"
	owned, empty := object{"owners": []string{"business_user"}}, analyst.get(path).etag()
	analyst.call("PUT", path, owned).is(403)
	first := steward.call("PUT", path, owned, "If-Match", empty).is(200).etag()
	steward.call("PUT", path, owned).is(428)
	steward.call("PUT", path, owned, "If-Match", empty).is(412)
	counts := together(8, func(i int) reply {
		return analyst.call("PUT", path, object{"owners": []string{"analyst"}, "description": strconv.Itoa(i)},
			"If-Match", first)
	})
	if counts[200] != 1 || counts[412] != 7 {
		t.Errorf("the owner's rival updates got %v", counts)
	}
}

func TestGlossary(t *testing.T) {
	steward, path := town(t).as(t, "steward"), "glossary/"+url.PathEscape("Net + tax/VAT")
	linked, columns := object{"terms": []string{"net + TAX/vat"}}, []string{"contact", "id", "spend", "zip"}
	about := func(i int) string { return "datasets/harmonized.people/columns/" + columns[i] + "/about" }
	steward.call("PUT", about(0), linked).is(400).says("glossary")
	defined := steward.call("PUT", path, object{"definition": "Gross"}).is(200).has("name", `"Net + tax/VAT"`)
	// Linking one term from several places at once is no conflict.
	if counts := together(4, func(i int) reply { return steward.call("PUT", about(i), linked) }); counts[200] != 4 {
		t.Fatalf("linking got %v", counts)
	}
	steward.get(path).has("links",
		`["harmonized.people.contact","harmonized.people.id","harmonized.people.spend","harmonized.people.zip"]`)
	steward.call("DELETE", path, nil, "If-Match", defined.etag()).is(409)
	for i := range columns {
		steward.call("PUT", about(i), object{}, "If-Match", "*").is(200)
	}
	steward.get("glossary").says("Gross")
	steward.call("DELETE", path, nil, "If-Match", defined.etag()).is(204)
	steward.get("search?q=gross").has("total", "0")
}
