package api_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

func step(sql, to string) object { return object{"name": "only", "sql": sql, "to": to} }

func TestARunIsJudgedAsItsStarter(t *testing.T) {
	l := town(t)
	l.as(
		t,
		"scientist",
	).run("main").has(
		"status",
		`"denied"`,
	).has(
		"principal",
		`"scientist"`,
	).has(
		"steps.0.violations.0.rule",
		`"zone-access"`,
	)
	root := l.as(t, "root")
	run := root.startRun("main")
	events := root.get(run + "/events")
	n := strings.Count(events.body, "event: step\n")
	if n != 6 ||
		events.header.Get("Content-Type") != "text/event-stream" {
		t.Errorf("%d steps in: %s", n, events.body)
	}
	report := l.as(t, "analyst").await(run).has("steps.0.status", `"unchanged"`)
	root.get("audit?limit=1&run="+report.text("id")).has("items.0.principal", `"root"`)
	root.call("POST", run+"/cancel", nil).is(409)
	root.call("GET", run[:len(run)-1], nil).is(404)
	root.call("POST", "runs", object{"pipeline": "mian"}).is(404).says("main")
}

func TestCancel(t *testing.T) {
	l := town(t)
	scientist := l.as(t, "scientist")
	scientist.store("endless", step(endless, "explorative.endless")).is(200)
	var runs []string
	for range 4 {
		runs = append(runs, scientist.startRun("endless"))
	}
	scientist.call("POST", "runs", object{"pipeline": "endless"}).is(429)
	l.as(t, "steward").call("POST", runs[0]+"/cancel", nil).is(403)
	following := scientist.send("GET", runs[0]+"/events", nil)
	for _, run := range runs {
		scientist.get(run).has("status", `"running"`)
		scientist.call("POST", run+"/cancel", nil).is(204)
		scientist.await(run).has("status", `"cancelled"`)
	}
	events, err := io.ReadAll(following.Body)
	must(t, errors.Join(err, following.Body.Close()))
	reply{t: t, body: string(events)}.says("event: progress\n", "event: end\n", `"cancelled"`)
	l.as(t, "analyst").get(runs[0]).has("status", `"cancelled"`)
	scientist.call("GET", "datasets/explorative.endless", nil).is(404)
}

func TestStoredPipelines(t *testing.T) {
	l := town(t)
	scientist, analyst := l.as(t, "scientist"), l.as(t, "analyst")
	cheap := step("select sku from raw.goods where price < 5 and sku <> 'a literal of its own'", "explorative.cheap")
	analyst.store("cheap", cheap).is(403)
	stored := scientist.store("cheap", cheap).is(200).has("origin", `"api"`).has("steps.0.inputs", `["raw.goods"]`)
	scientist.run("cheap").has("steps.0.rows", "1")
	analyst.get("pipelines").says(`"cheap"`, `"main"`).hides("a literal of its own", "withdrawn", "sealed")
	analyst.call("GET", "pipelines/cheap/definition", nil).is(403)
	if got := scientist.get("pipelines/cheap/definition").says("a literal of its own"); got.etag() != stored.etag() {
		t.Errorf("the ETag is %s, want %s", got.etag(), stored.etag())
	}
	l.wantNowhere(t, "a literal of its own")

	scientist.store("cheap", cheap).is(428)
	scientist.store("rival", cheap).is(409).says("already written")
	scientist.store("main", cheap).is(409)
	changed := scientist.call(
		"PUT",
		"pipelines/cheap",
		object{"definition": "steps: [{name: all, sql: from raw.goods, to: explorative.cheap}]"},
		"If-Match",
		stored.etag(),
	).is(200)
	scientist.run("cheap").has("steps.0.rows", "4")
	scientist.call("DELETE", "pipelines/cheap", nil, "If-Match", stored.etag()).is(412)
	scientist.call("DELETE", "pipelines/cheap", nil, "If-Match", changed.etag()).is(204)
	scientist.call("GET", "pipelines/cheap", nil).is(404)
	scientist.store("rival", cheap).is(200)
}

func TestAStoredPipelineBorrowsNoRights(t *testing.T) {
	l := town(t)
	scientist := l.as(t, "scientist")
	scientist.store(
		"peek",
		step("select spend from raw.people", "explorative.peek"),
	).is(403).has(
		"violations.*.rule",
		`["clearance"]`,
	)
	scientist.store(
		"peek",
		object{"name": "load", "from": "goods", "to": "explorative.peek"},
	).is(403).says("load source")
	l.as(
		t,
		"engineer",
	).store(
		"peek",
		object{"name": "load", "from": "people", "to": "explorative.peek", "area": "protected"},
	).is(403).says("source.people")
	l.as(t, "root").store("peek", step("select 1 as n", "delivery.prices")).is(400).says("delivery.prices")
}

func TestNothingFromTheAPINamesAFileOrAHost(t *testing.T) {
	l := town(t)
	root := l.as(t, "root")
	host := httptest.NewServer(
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the host was reached") }),
	)
	defer host.Close()
	file := filepath.Join(l.dir, "people.csv")
	texts := []string{
		"sources: {own: {file: people.csv}}\nsteps: [{name: s, from: own, to: raw.own}]",
		"steps: [{name: s, from: people.csv, to: raw.own}]",
		"steps: [{name: s, from: {file: people.csv}, to: raw.own}]",
		"steps: [{name: s, sql: 'select id, zip from raw.people', to: distilled.own, anonymize: {columns: {zip: " +
			"{hierarchy: people.csv, level: 1}}}}]",
	}
	for _, from := range []string{
		"'" + file + "'", "read_csv('" + file + "')", "read_text('people.csv')", "glob('*')",
		"read_csv('" + host.URL + "')",
	} {
		root.query("select * from " + from).is(400).hides("example.org")
		texts = append(texts, encode(object{"steps": []object{step("select * from "+from, "explorative.own")}}))
	}
	for _, text := range texts {
		root.call("PUT", "pipelines/own", object{"definition": text}).is(400).hides("example.org")
	}
	root.query("copy (select 1) to '" + filepath.Join(l.dir, "out.csv") + "'").is(400)
}

func TestValidation(t *testing.T) {
	root := town(t).as(t, "root")
	root.post("validate", object{}).has("status", `"ok"`).has("steps.5.name", `"board"`)
	root.post(
		"validate",
		object{"definition": "steps: [{name: leak, sql: select email from raw.people, to: delivery.leak}]"},
	).
		has(
			"status",
			`"denied"`,
		).says("anonymize-required")
	root.post(
		"validate",
		object{"definition": "steps: [{name: typo, sql: select prize from raw.goods, to: delivery.typo}]"},
	).has(
		"status",
		`"failed"`,
	).says("prize")
	root.call("POST", "validate", object{"definition": "stepz: []"}).is(400).says("steps")
	root.call("GET", "pipelines/draft", nil).is(404)
	root.get(
		"audit?denied=true&object=delivery.leak&limit=1",
	).has(
		"items.*.outcome",
		`["checked"]`,
	).has(
		"items.*.run",
		"[null]",
	)
	root.get("audit?denied=true&object=delivery.leak&attempted=true").has("items", "[]")
	root.post(
		"validate",
		object{
			"definition": "steps: [{sql: 'with raw as (from raw.goods) select raw.sku from raw', to: distilled.skus}]",
		},
	).
		has(
			"outline.0.inputs",
			`["raw.goods"]`,
		).has(
		"outline.0.to",
		`"distilled.skus"`,
	)
	root.call("GET", "policy/diff?from=HEAD", nil).is(404).says("git init")
}

func TestQueriesAreGovernedAndRecorded(t *testing.T) {
	l := town(t)
	analyst, root := l.as(t, "analyst"), l.as(t, "root")
	analyst.query(
		"select price, sku from delivery.prices where sku = 'B'",
	).is(200).says(
		`"rows":[{"price":7,"sku":"B"}]`,
	).has(
		"columns.*.name",
		`["price","sku"]`,
	)
	analyst.query("from raw.goods").is(403).has("violations.*.rule", `["zone-access"]`)
	analyst.query("from delivery.board").is(403)
	l.as(t, "scientist").query("from raw.people").is(403).has("violations.*.rule", `["clearance"]`)
	root.query("select email::int from raw.people").is(422).hides("example.org")
	root.query("select spend from raw.people where email = 'person7@example.org'").is(200).has("rows", `[{"spend":7}]`)
	l.wantNowhere(t, "person7@example.org")

	root.get(
		"datasets/raw.people/reads?limit=1",
	).has(
		"items.0.principal",
		`"root"`,
	).has(
		"items.0.via",
		`"query"`,
	).has(
		"items.0.columns",
		`["email","spend"]`,
	)
	root.get("datasets/raw.people/reads").says(`"via":"step"`).hides("scientist")
}
