package api_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/token"
)

func TestOnlyALiveTokenGetsIn(t *testing.T) {
	l := town(t)
	root := l.as(t, "root")
	issued := root.call("POST", "tokens", object{"user": "analyst", "expires": "1h"}).is(201)
	analyst := caller{t, l, issued.text("token")}
	analyst.get("me").has("name", `"analyst"`).has("roles", `["business_user"]`)
	l.wantNowhere(t, analyst.token)
	analyst.get("tokens?user=analyst").says(issued.text("id")).hides("hash", analyst.token)

	caller{t, l, analyst.token + "x"}.call("GET", "me", nil).is(401).says("not known")
	caller{t, l, "sluice_"}.call("GET", "me", nil).is(401)
	caller{t, l, ""}.call("GET", "me", nil, "Authorization", "Basic "+analyst.token).is(401)

	l.as(t, "engineer").call("DELETE", "tokens/"+issued.text("id"), nil).is(403)
	analyst.call("DELETE", "tokens/"+issued.text("id"), nil).is(204)
	analyst.call("GET", "me", nil).is(401).says("revoked")

	stored, secret := token.New("analyst", "", -time.Second)
	var change catalog.Change
	change.PutJSON(token.Key(stored.ID), stored)
	must(t, l.project.Service().Store.Commit(t.Context(), change))
	caller{t, l, secret}.call("GET", "me", nil).is(401).says("expired")

	root.call("POST", "tokens", object{"user": "analyst", "expires": "2y"}).is(400).says("366d")
	root.call("POST", "tokens", object{"user": "analist"}).is(400).says("analyst")
	l.as(t, "admin").call("POST", "tokens", object{"user": "root"}).is(403).has("violations.*.rule", `["clearance"]`)
}

// bodies are valid as far as the OpenAPI document goes, by operation.
var bodies = map[string]string{
	"liftTombstones":   `{}`,
	"setAbout":         `{}`,
	"setColumnAbout":   `{}`,
	"defineTerm":       `{"definition": "x"}`,
	"storePipeline":    `{"definition": "x"}`,
	"attachMetadata":   `{"context": "x", "category": "business", "properties": {}}`,
	"replaceMetadata":  `{"context": "x", "category": "business", "properties": {}}`,
	"validate":         `{}`,
	"runTests":         `{}`,
	"startRun":         `{}`,
	"query":            `{"sql": "from raw.goods"}`,
	"askGate":          `{"action": "query"}`,
	"erase":            `{"subject": "x", "value": "1"}`,
	"exportSubject":    `{"subject": "x", "value": "1"}`,
	"reclassify":       `{"column": "raw.goods.sku", "class": "none"}`,
	"removeTag":        `{"dataset": "raw.goods", "tag": "x", "reason": "x"}`,
	"requestClearance": `{"scope": "raw", "purpose": "x"}`,
	"saveQuery":        `{"sql": "select 1", "to": "raw.x"}`,
	"uploadFiles": "--edge\r\nContent-Disposition: form-data; name=options\r\n\r\n" +
		"{\"to\": \"raw.x\"}\r\n--edge--\r\n",
	"restoreVersion": `{"version": 9}`,
	"callLake":       `{"lagoon": {"name": "x", "id": "x"}}`,
	"shipRows": `{"lagoon": {"name": "x", "id": "x"}, "table": "raw.x", "after": 0, "up_to": 1, "protected": ` +
		`true, "columns": [{"name": "x", "type": "x", "class": "public"}], "rows": []}`,
	"registerSource": `{"sourceName": "x", "dataType": "relational"}`,
	"getBlob":        `{"value": "x", "by": "sku", "column": "sku"}`,
	"createToken":    `{"user": "root"}`,
	"scan":           `{}`,
	"reportEvent":    `{}`,
	"reportEvents":   `[]`,
	"archiveAudit":   `{"before": "90d"}`,
}

func TestEveryRouteNeedsATokenAndIsADecision(t *testing.T) {
	l := newLake(t, bare)
	l.write(t, "policies/shut.rego", `package sluice
violations contains {"rule": "shut", "message": "the lake is shut"} if input.principal.name == "analyst"`)
	root, analyst, nobody := l.as(t, "root"), l.as(t, "analyst"), caller{t, l, ""}
	root.run("main")
	nobody.get("/healthz")
	routes := map[[2]string]string{{"GET", "/metrics"}: ""}
	for _, path := range []string{
		"config", "namespaces", "namespaces/raw", "namespaces/raw/tables", "namespaces/raw/tables/goods",
	} {
		routes[[2]string{"GET", "/iceberg/v1/" + path}] = ""
	}
	fill := strings.NewReplacer("{name}", "raw.goods", "{column}", "sku", "{id}", "1")
	for path, methods := range nobody.get("/openapi.json").at("paths").(object) {
		if path == "/api/v1/session" {
			continue
		}
		for method, operation := range methods.(object) {
			address := fill.Replace(path) + "?name=raw.goods&to=raw.goods&step=x&from=-&actions=comment"
			routes[[2]string{strings.ToUpper(method), address}] = bodies[operation.(object)["operationId"].(string)]
		}
	}
	if len(routes) < 50 {
		t.Fatalf("only %d routes", len(routes))
	}
	for route, body := range routes {
		t.Run(route[0]+route[1], func(t *testing.T) {
			root.t, analyst.t, nobody.t = t, t, t
			if nobody.call(route[0], route[1], body).is(401).header.Get("WWW-Authenticate") == "" {
				t.Error("no WWW-Authenticate")
			}
			last := root.get("audit?limit=1").at("items.0.sequence").(float64)
			var headers []string
			if body == bodies["uploadFiles"] {
				headers = []string{"Content-Type", formType}
			}
			analyst.call(route[0], route[1], body, headers...).is(403).says("the lake is shut")
			entry := root.get("audit?limit=1&denied=true&principal=analyst")
			if entry.at("items.0.sequence").(float64) <= last {
				t.Error("the denial is not in the audit trail")
			}
		})
	}
	l.as(t, "root").get("audit/verify")
}

func TestRoles(t *testing.T) {
	l := town(t)
	for path, admitted := range map[string]string{
		"datasets/raw.people":      "admin steward engineer scientist analyst",
		"audit":                    "admin steward",
		"audit/verify":             "admin steward",
		"tokens":                   "admin",
		"/metrics":                 "admin engineer",
		"datasets/raw.goods/reads": "admin steward",
	} {
		for _, user := range []string{"admin", "steward", "engineer", "scientist", "analyst"} {
			want := map[bool]int{true: 200, false: 403}[strings.Contains(admitted, user)]
			l.as(t, user).call("GET", path, nil).is(want)
		}
	}
	analyst := l.as(t, "analyst")
	analyst.call("POST", "runs", object{}).is(403).has("violations.*.rule", `["permission"]`)
	analyst.call("POST", "validate", object{}).is(403)
	analyst.call("POST", "lineage", event("x", "x", "COMPLETE", 1, nil, nil)).is(403)
	analyst.call("PUT", "glossary/x", object{"definition": "x"}).is(403)
	l.as(
		t,
		"steward",
	).get(
		"audit?principal=analyst&action=start_run&limit=1",
	).has(
		"items.0.allowed",
		"false",
	).says("ask one of")
}

func TestTheGateGivesItsReasons(t *testing.T) {
	l := town(t)
	analyst := l.as(t, "analyst")
	analyst.post(
		"decisions",
		object{"action": "query", "tables": []string{"delivery.prices"}},
	).has(
		"allowed",
		"true",
	).has(
		"violations",
		"[]",
	)
	question := object{"action": "query", "tables": []string{"raw.people"}, "user": "scientist"}
	analyst.call("POST", "decisions", question).is(403)
	l.as(t, "steward").post("decisions", question).has("allowed", "false").has("violations.*.rule", `["clearance"]`)
	analyst.post("decisions", object{"action": "no_such_action"}).has("allowed", "false")
	// Neither could be answered truly.
	analyst.call(
		"POST",
		"decisions",
		object{"action": "write", "tables": []string{"raw.people"}},
	).is(400).says("validate")
	analyst.call(
		"POST",
		"decisions",
		object{"action": "comment", "tables": []string{"raw.people", "raw.goods"}},
	).is(400)
}
