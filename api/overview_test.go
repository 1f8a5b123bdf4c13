package api_test

import (
	"net/url"
	"testing"
)

func TestLineageOfTheWholeLake(t *testing.T) {
	l := newLake(t, bare+"      - {name: one, sql: select 1 as one, to: delivery.alone}\n")
	analyst := l.as(t, "analyst")
	analyst.get("lineage/lake").edges().has("nodes", "[]")
	l.as(t, "root").run("main").has("status", `"ok"`)
	analyst.get(
		"lineage/lake",
	).edges("source.goods > raw.goods").has(
		"nodes.*.id",
		`["delivery.alone","raw.goods","source.goods"]`,
	)
	analyst.get("lineage/lake?as_of="+url.QueryEscape("2001-01-01T00:00:00Z")).edges().has("nodes", "[]")
}

func TestPermissions(t *testing.T) {
	l := newLake(t, bare)
	root, analyst := l.as(t, "root"), l.as(t, "analyst")
	root.run("main")
	const ask = "permissions?actions=comment,write_metadata,cancel_run,fly"
	root.get(ask).has("items", `["comment","write_metadata","cancel_run"]`)
	analyst.get(ask).has("items", `["comment"]`)
	analyst.get(ask+"&author=analyst").has("items", `["comment","cancel_run"]`)
	analyst.call("GET", ask+"&dataset=raw.none", nil).is(404)

	analyst.get(ask+"&dataset=raw.goods").has("items", `["comment"]`)
	root.call("PUT", "datasets/raw.goods/about", map[string]any{"owners": []string{"analyst"}}).is(200)
	analyst.get(ask+"&dataset=raw.goods").has("items", `["comment","write_metadata"]`)
	root.get("audit?denied=true").has("items", "[]")
}
