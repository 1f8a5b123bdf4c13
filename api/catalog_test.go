package api_test

import (
	"fmt"
	"testing"
)

func TestDatasets(t *testing.T) {
	analyst := town(t).as(t, "analyst")
	analyst.get("zones").has("items.*.name", `["landing","raw","harmonized","distilled","explorative","delivery"]`)
	analyst.get("datasets?zone=raw").has("items.*.name", `["raw.goods","raw.people"]`).has("next_cursor", "null")
	analyst.get("datasets?class=identifier").has("items.*.name", `["harmonized.people","raw.people"]`)
	analyst.get("datasets?kind=source").has("items.*.name", `["source.goods","source.people"]`)
	analyst.get(
		"datasets/RAW.People",
	).has(
		"name",
		`"raw.people"`,
	).has(
		"area",
		`"protected"`,
	).has(
		"rows",
		"40",
	).has(
		"version",
		"1",
	)
	analyst.get(
		"datasets/raw.people/columns",
	).has(
		"items.*.classes",
		`[["identifier"],["identifier"],["quasi"],["public"]]`,
	)
	analyst.get("datasets/raw.people/columns/ZIP").has("type", `"VARCHAR"`)
	analyst.get("datasets/raw.people/files").has("items.*.rows", "[40]")
}

func TestProfilesShowRangesOnlyToReadersOfOpenTables(t *testing.T) {
	l := town(t)
	l.as(
		t,
		"scientist",
	).get(
		"datasets/raw.goods/profile",
	).has(
		"columns.1",
		`{"distinct":2,"max":"7","min":"3","name":"price","nulls":1}`,
	)
	l.as(t, "analyst").get("datasets/raw.goods/profile").has("columns.1", `{"distinct":2,"name":"price","nulls":1}`)
	l.as(
		t,
		"root",
	).get(
		"datasets/raw.people/profile",
	).has(
		"rows",
		"40",
	).has(
		"columns.*.distinct",
		"[40,40,40,40]",
	).hides(
		"min",
		"max",
	)
}

func TestProfilesCoverEveryAppend(t *testing.T) {
	l := newLake(t, `version: 1
name: log
users: {root: {roles: [admin], clearance: ["*"]}}
sources:
  log: {file: "log*.csv"}
  secret: {file: "log*.csv"}
pipelines:
  main:
    steps:
      - {name: open, from: log, to: raw.open, mode: append}
      - {name: sealed, from: secret, to: raw.sealed, mode: append, area: protected}
`)
	root := l.as(t, "root")
	for i, file := range []string{"a,b\n1,x\n2,\n", "b,a\ny,2\n,3\n", "a,b\n3,x\n", "a,b\n4,\n"} {
		l.write(t, fmt.Sprintf("log%d.csv", i), file)
		root.run("main").has("status", `"ok"`)
	}
	for _, table := range []string{"raw.open", "raw.sealed"} {
		root.get(
			"datasets/"+table+"/profile",
		).has(
			"rows",
			"6",
		).has(
			"columns.*.nulls",
			"[0,3]",
		).has(
			"columns.*.distinct",
			"[4,2]",
		)
	}
	root.get("datasets/raw.open/profile").has("columns.0.min", `"1"`).has("columns.0.max", `"4"`)
	if got := encode(root.pages("datasets/raw.open/versions?limit=3", "rows")); got != "[6,5,4,2]" {
		t.Errorf("the versions have %s rows", got)
	}
}

func TestSearch(t *testing.T) {
	l := newLake(t, definition)
	root := l.as(t, "root")
	root.run("main")
	root.call(
		"PUT",
		"glossary/Turnover",
		object{"definition": "What was sold", "synonyms": []string{"revenue"}},
	).is(200)
	for path, about := range map[string]object{
		"raw.goods": {
			"description": "The prices of all categories, from the Café",
			"owners":      []string{"steward"},
		},
		"delivery.board":                 {"tags": []string{"prices", "Gold", "cookies", "movie"}},
		"delivery.regions/columns/total": {"terms": []string{"turnover"}, "description": "netAmount by city"},
	} {
		root.call("PUT", "datasets/"+path+"/about", about).is(200)
	}
	for query, want := range map[string]string{
		"q=prices&kind=table": `["delivery.prices","delivery.board","raw.goods"]`,
		"q=prices&zone=raw":   `["raw.goods"]`,
		"q=prices+gold":       `["delivery.board"]`,
		"q=cafe":              `["raw.goods"]`,
		"q=categ":             `["raw.goods"]`,
		"q=category":          `["raw.goods"]`,
		"q=cities":            `["delivery.regions"]`,
		"q=cookie":            `["delivery.board"]`,
		"q=movies":            `["delivery.board"]`,
		"q=amount":            `["delivery.regions"]`,
		"q=turnover":          `["turnover","delivery.regions"]`,
		"q=revenue":           `["turnover","delivery.regions"]`,
		"tag=gold":            `["delivery.board"]`,
		"owner=steward":       `["raw.goods"]`,
		"term=Turnover":       `["delivery.regions"]`,
		"q=%22*)+OR+NEAR(":    `[]`,
		"q=person7":           `[]`,
	} {
		root.get("search?"+query).has("items.*.id", want)
	}
	root.get("search?q=prices&kind=table&limit=1").has("total", "3").has("facets.zone", `{"delivery":2,"raw":1}`)
	root.get("search?q=contact").has("items.*.columns", `[["contact"]]`)
	root.call("PUT", "datasets/delivery.board/about", object{}, "If-Match", "*").is(200)
	root.get("search?q=gold").has("total", "0")
}

func TestArchitecture(t *testing.T) {
	root := newLake(t, bare).as(t, "root")
	root.get("architecture").says(
		"there is no table",
		"steps that have never written their table: 1",
	).has(
		"items.*.name",
		`["infrastructure","storage","data flow","modelling","organisation","processes","metadata","security and `+
			`privacy","quality"]`,
	)
	root.run("main")
	root.get("architecture").hides(
		"there is no table",
		"never written",
	).has(
		"items.4.missing.0.examples",
		`["raw.goods"]`,
	).says(
		"no owner: 1",
		"no description: 1",
	)
	root.call(
		"PUT",
		"datasets/raw.goods/about",
		object{"owners": []string{"analyst"}, "description": "All goods"},
	).is(200)
	root.get("architecture").hides("no owner", "no description").says("tables with an owner: 1")
	town(t).as(
		t,
		"analyst",
	).get("architecture").says(
		"sealed tables: 2",
		"no retention: 2",
		"no purpose or legal basis: 2",
		"no expectations",
	)
}

func TestArchitectureTellsWhatIsConfigured(t *testing.T) {
	root := newLake(t, `version: 1
users: {root: {roles: [admin]}}
spark: {address: "127.0.0.1:1"}
sources: {sensors: {http: true, columns: {n: public}}}
sinks: {out: {file: out.csv}}
pipelines:
  main:
    steps:
      - {from: sensors, to: raw.readings}
      - {sql: select 1 as n, to: delivery.one}
      - {sql: from delivery.one, to: delivery.same, mode: view}
      - {sql: from delivery.one, sink: out}
  large: {steps: [{sql: from delivery.one, to: delivery.many, engine: spark}]}
`).as(t, "root")
	root.run("main")
	root.get("architecture").
		says(
			"stream steps: 1",
			"batch steps: 4",
			"run on Spark: 1",
			"embedded DuckDB: 4",
			"on local disk: 3",
			"views: 1",
			"empty tables: 1",
		).
		has("items.2.missing.0.examples", `["delivery.many"]`)
}
