package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/publicdata"
)

func datasets(namespace string, names ...string) (all []object) {
	for _, name := range names {
		all = append(all, object{"namespace": namespace, "name": name})
	}
	return all
}

// copying is an output with one column, which comes from one of another dataset.
func copying(from object, field string, to object, into string) []object {
	source, output := maps.Clone(from), maps.Clone(to)
	source["field"] = field
	output["facets"] = object{"columnLineage": object{"fields": object{into: object{"inputFields": []object{source}}}}}
	return []object{output}
}

func event(job, run, eventType string, minute int, inputs, outputs []object) object {
	return object{
		"eventType": eventType,
		"eventTime": fmt.Sprintf("2025-01-01T00:%02d:00Z", minute),
		"job": object{
			"namespace": "jobs",
			"name":      job,
		},
		"run":     object{"runId": run},
		"inputs":  inputs,
		"outputs": outputs,
	}
}

func publicFiles(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(publicdata.Dir(t, "openlineage"), pattern))
	must(t, err)
	if len(files) == 0 {
		t.Fatalf("the public dataset openlineage has no %s", pattern)
	}
	return files
}

// readEvents reads a file of JSON values, each an event or a list of them.
func readEvents(t *testing.T, file string) (events []object) {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	for values := json.NewDecoder(bytes.NewReader(content)); values.More(); {
		var value any
		must(t, values.Decode(&value))
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		for _, e := range list {
			events = append(events, e.(object))
		}
	}
	return events
}

// wantSameInAnyOrder reports events to one lake in order, and to another packed, shuffled and repeated. It returns the
// first.
func wantSameInAnyOrder(t *testing.T, events []object) caller {
	t.Helper()
	orderly, disorderly := newLake(t, bare).as(t, "root"), newLake(t, bare).as(t, "root")
	orderly.post("lineage/batch", events).has("status", `"success"`)
	twice := slices.Concat(events, events)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(twice), reflect.Swapper(twice))
	for _, e := range twice {
		disorderly.call("POST", "lineage", gzipped(encode(e)), "Content-Encoding", "gzip").is(200)
	}
	const external = "datasets?kind=external&limit=1000"
	disorderly.get(external).has("items.*.columns", encode(orderly.get(external).at("items.*.columns")))
	for _, id := range orderly.pages(external, "id") {
		for _, columns := range []string{"false", "true"} {
			path := "lineage?depth=1&columns=" + columns + "&name=" + url.QueryEscape(id.(string))
			disorderly.get(path).has("edges", encode(orderly.get(path).at("edges")))
		}
	}
	return orderly
}

func TestPublicEvents(t *testing.T) {
	var events []object
	for _, file := range publicFiles(t, "events/*/*") {
		events = append(events, readEvents(t, file)...)
	}
	root := wantSameInAnyOrder(t, events)
	fed := 0
	for _, e := range events {
		inputs, _ := e["inputs"].([]any)
		outputs, _ := e["outputs"].([]any)
		for i, d := range slices.Concat(inputs, outputs) {
			namespace, name := d.(object)["namespace"].(string), d.(object)["name"].(string)
			g := root.get(
				"lineage?direction=upstream&depth=1&" + url.Values{"namespace": {namespace}, "name": {name}}.Encode(),
			)
			if i >= len(inputs) && len(inputs) > 0 {
				fed++
				g.has("edges.0.reported", "true")
			}
		}
	}
	t.Logf("%d events, with %d outputs that have inputs", len(events), fed)
	if fed == 0 {
		t.Error("no event has both inputs and outputs")
	}
}

func TestRandomEventsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	one := func(names string) string { return string(names[random.IntN(len(names))]) }
	some := func() []object { return datasets("random", one("abcdef"), one("abcdef"))[:random.IntN(3)] }
	var events []object
	for range 80 {
		outputs := some()
		if len(outputs) == 2 {
			outputs = copying(outputs[0], one("xy"), outputs[1], one("xy"))
		}
		eventType := []string{"START", "RUNNING", "COMPLETE", "FAIL"}[random.IntN(4)]
		events = append(events, event(one("jk"), one("0123456789"), eventType, random.IntN(30), some(), outputs))
	}
	wantSameInAnyOrder(t, events).get("lineage?namespace=random&name=a").has("edges.0.reported", "true")
}

func TestAnyNameRoundTrips(t *testing.T) {
	root := town(t).as(t, "root")
	names := []string{
		"s3://b/a b+c%2F?d#e",
		"a.b",
		"A.B",
		"raw.people",
		`["x","y"]`,
		"..",
		"日本語 😀",
		"nul\x00",
		"'); --\n\"\\",
		" ",
	}
	for i, name := range names {
		for _, namespace := range []string{names[(i+1)%len(names)], ""} {
			d := datasets(namespace, name)[0]
			root.post("lineage",
				event(namespace+name, "1", "COMPLETE", 1, nil, copying(datasets("odd", "origin")[0], "c", d, name)))
			id := catalog.ExternalID(namespace, name)
			root.get("datasets/"+url.PathEscape(id)).has("name", encode(name))
			if namespace == "" && (name == "raw.people" || name[0] == '[') {
				continue // with no namespace, these mean something else
			}
			query := url.Values{"namespace": {namespace}, "name": {name}, "column": {name}}.Encode()
			root.get(
				"datasets/"+url.PathEscape(name)+"?"+query,
			).has(
				"id",
				encode(id),
			).has(
				"columns.*.name",
				encode([]string{name}),
			)
			root.get("lineage?" + query).edges("origin.c > " + strings.TrimSuffix(name+"."+name, "."))
		}
	}
}

func TestOnlyALaterCompletedRunReplacesEdges(t *testing.T) {
	root := town(t).as(t, "root")
	in, out := datasets("later", "old", "new"), datasets("later", "out")
	const path = "lineage?namespace=later&name=out"
	root.post("lineage", event("later", "1", "START", 1, nil, copying(in[0], "a", out[0], "b")))
	root.post("lineage", event("later", "1", "COMPLETE", 2, nil, nil))
	root.post("lineage", event("later", "2", "COMPLETE", 3, nil, nil))
	root.post("lineage", event("later", "3", "COMPLETE", 4, nil, out))
	root.get(path+"&columns=true").edges("old.a > out.b").has("edges.0.jobs", `[{"name":"later","namespace":"jobs"}]`)
	root.post("lineage", event("later", "4", "FAIL", 5, in[1:], out))
	root.get(path).edges("old > out", "new > out")
	root.post("lineage", event("later", "5", "COMPLETE", 6, in[1:], out))
	root.get(path).edges("new > out")
	// Not even when it is about a run that has been superseded.
	root.post("lineage", event("later", "1", "OTHER", 7, nil, nil))
	root.get(path).edges("new > out")
}

func TestReportedLineageLiftsNoRestriction(t *testing.T) {
	l := newLake(t, definition)
	root := l.as(t, "root")
	root.run("main")
	before := root.get("datasets/harmonized.people").body
	own := datasets("sluice://town", "raw.goods", "harmonized.people")
	forged := copying(own[0], "sku", own[1], "contact")
	forged[0]["facets"].(object)["schema"] = object{"fields": []object{{"name": "contact", "type": "public"}}}
	root.post("lineage", event("main.clean", "1", "COMPLETE", 1, own[:1], forged))
	if after := root.get("datasets/harmonized.people").body; after != before {
		t.Errorf("the table was %s, and is %s", before, after)
	}
	root.get("lineage?name=harmonized.people&direction=upstream&depth=1").
		edges("raw.goods > harmonized.people", "raw.people > harmonized.people").has("edges.*.reported", "[true,null]")
	root.store(
		"leak",
		step("select contact from harmonized.people", "delivery.leak"),
	).is(403).says("anonymize-required")

	root.post("lineage", event("mailer", "1", "COMPLETE", 1, own[1:], datasets("crm", "campaign")))
	root.get("lineage/personal").says("campaign")
	// A job that names no columns may use any.
	root.post("lineage",
		event("counter", "1", "COMPLETE", 1, nil, copying(own[1], "zip", datasets("bi", "map")[0], "zip")))
	root.post("lineage", event("sender", "1", "COMPLETE", 1, datasets("crm", "campaign"), datasets("crm", "sent")))
	root.get("lineage/impact?name=raw.people.email").has("items.*.name", `["harmonized.people","campaign","sent"]`)
	root.get("lineage/impact?name=raw.people.email&depth=2").has("items.*.name", `["harmonized.people","campaign"]`)
}

func TestBadEvents(t *testing.T) {
	root := town(t).as(t, "root")
	good := event("bad", "1", "COMPLETE", 1, nil, nil)
	for complaint, change := range map[string]object{
		"eventTime":   {"eventTime": "yesterday"},
		"needs a job": {"job": nil},
		"runId":       {"run": object{}},
		".inputs":     {"inputs": 7},
		"no name":     {"inputs": datasets("bad", "kept out", "")},
		"shorten":     {"inputs": datasets("bad", strings.Repeat("x", 4000))},
	} {
		bad := maps.Clone(good)
		maps.Copy(bad, change)
		root.call("POST", "lineage", bad).is(400).says(complaint)
		root.post(
			"lineage/batch",
			[]object{good, bad},
		).has(
			"status",
			`"partial_success"`,
		).has(
			"failed_events.*.index",
			"[1]",
		)
	}
	root.call("GET", "lineage?namespace=bad&name=kept+out", nil).is(404)
}
