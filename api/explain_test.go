package api_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAnEdgeNamesItsStepAndShowsItsExpressionToThoseWhoReadDefinitions(t *testing.T) {
	const contact = "lineage?name=harmonized.people&column=contact&direction=upstream&depth=1"
	const clean = `[{"name":"clean","pipeline":"main"}]`
	engineer, analyst := town(t).as(t, "engineer"), town(t).as(t, "analyst")
	engineer.get(
		contact,
	).has(
		"edges.*.steps",
		"["+clean+","+clean+"]",
	).has(
		"edges.*.expressions",
		`[null,["lower(email)"]]`,
	)
	analyst.get(contact).has("edges.1.steps", clean).hides("lower(")
	for _, path := range []string{"lineage/personal", "lineage/path?name=raw.people.email&to=harmonized.people.contact"} {
		engineer.get(path).says("lower(email)")
		analyst.get(path).says(`"name":"clean"`).hides("lower(")
	}
	analyst.get("lineage/lake").says(`"name":"regions"`)
	engineer.get("lineage?name=delivery.regions&columns=true&direction=upstream&depth=1").
		says(`"zip, then {prefix: 2}, in groups of at least 5"`, `"sum(spend), in groups of at least 5"`)
}

func TestExplanationsFollowTheDefinitionAndKeepTheirPast(t *testing.T) {
	with := func(name, description, sql string) string {
		return bare + "      - {name: " + name + ", description: " + description + `, sql: "` + sql + `", to: delivery.out}` +
			"\nopenlineage: {file: events.jsonl}\n"
	}
	const first = "with a as (select sku || 'Quillfeather' as s from raw.goods) select upper(s) as label from a"
	const tables, column = "lineage?name=delivery.out&depth=1", "lineage?name=delivery.out.label&depth=1"
	now := func() string { return "&as_of=" + time.Now().UTC().Format(time.RFC3339Nano) }
	l := newLake(t, with("out", "Labels", first))
	root := l.as(t, "root")
	root.run("main")
	then := now()
	root.get(column).has("edges.0.expressions", `["upper((sku || ?))"]`)
	root.get("pipelines").says(`"description":"Labels"`)
	events := reply{t: t, body: encode(readEvents(t, filepath.Join(l.dir, "events.jsonl")))}
	events.says(`"description":"Labels"`, `"description":"upper((sku || ?))"`).hides("Quillfeather")

	for _, edit := range [][2]string{{"out", "Tags"}, {"out", "Labels"}, {"shown", "Tags"}} {
		l.write(t, "sluice.yaml", with(edit[0], edit[1], first))
		root.run("main").has("steps.*.status", `["unchanged","unchanged"]`)
		root.get(tables).has("edges.0.steps", `[{"description":"`+edit[1]+`","name":"`+edit[0]+`","pipeline":"main"}]`)
	}

	l.write(t, "sluice.yaml", with("shown", "Tags", "select lower(sku) as label from raw.goods"))
	root.run("main")
	root.get(column).has("edges.0.expressions", `["lower(sku)"]`)
	root.get(column+then).has("edges.0.expressions", `["upper((sku || ?))"]`).has("edges.0.steps.*.name", `["out"]`)
	l.write(t, "sluice.yaml", bare)
	l.wantNowhere(t, "Quillfeather")
}

func TestEachOfATablesStepsHasItsOwnEdges(t *testing.T) {
	const steps = `      - {name: copy, sql: from raw.goods, to: harmonized.goods}
      - {name: low, sql: select lower(sku) as sku from raw.goods, to: delivery.all, mode: append}
      - {name: up, sql: select upper(sku) as sku from harmonized.goods, to: delivery.all, mode: append}
`
	const column = "lineage?name=delivery.all.sku&depth=1"
	l := newLake(t, bare+steps)
	root := l.as(t, "root")
	root.run("main").has("status", `"ok"`)
	root.get(
		column,
	).has(
		"edges.*.steps.*.name",
		`[["up"],["low"]]`,
	).has(
		"edges.*.expressions",
		`[["upper(sku)"],["lower(sku)"]]`,
	)

	one, _, _ := strings.Cut(steps, "      - {name: low")
	l.write(t, "sluice.yaml", bare+one+"      - {name: only, sql: select sku from raw.goods, to: delivery.all}\n")
	root.run("main").has("status", `"ok"`)
	root.get(column).has("edges.*.steps.*.name", `[["only"]]`).has("edges.*.expressions", `[null]`)
}

func TestAnAuthorReadsTheExpressionsOfTheirOwnPipelineOnly(t *testing.T) {
	l := newLake(t, definition)
	l.as(t, "root").run("main")
	scientist := l.as(t, "scientist")
	scientist.store("mine", step("select upper(sku) as loud from raw.goods", "explorative.mine"))
	scientist.run("mine").has("status", `"ok"`)
	scientist.get("lineage?name=explorative.mine.loud&depth=1").has("edges.0.expressions", `["upper(sku)"]`)
	scientist.get("lineage?name=harmonized.people.contact").says(`"name":"clean"`).hides("lower(")
}

func TestAReportedTransformationIsShownMasked(t *testing.T) {
	l := newLake(t, bare)
	root := l.as(t, "root")
	from := datasets("db", "people")
	source := object{"namespace": "db", "name": "people", "field": "name", "transformations": []object{
		{"type": "DIRECT", "description": "name = 'Quillfeather'"},
	}}
	to := datasets("db", "flags")
	to[0]["facets"] = object{
		"columnLineage": object{"fields": object{"is_it": object{"inputFields": []object{source}}}},
	}
	root.post("lineage", event("flagging", "1", "COMPLETE", 1, from, to)).is(200)
	const column = "lineage?namespace=db&name=flags&column=is_it"
	root.get(column).has("edges.0.expressions", `["name = ?"]`).has("edges.0.jobs.0.name", `"flagging"`)
	l.as(t, "analyst").get(column).has("edges.0.expressions", "null")
	l.wantNowhere(t, "Quillfeather")
}
