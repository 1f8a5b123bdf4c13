package api_test

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sluice-data/sluice/api"
)

const failing = `  other:
    steps:
      - {name: denied, sql: select email from raw.people, to: delivery.leak}
      - {name: failed, sql: "select email::int as n from raw.people", to: harmonized.failed, area: protected}
`

func TestEmittedEventsFollowTheSpecification(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for _, file := range append(publicFiles(t, "spec/facets/*.json"), publicFiles(t, "spec/OpenLineage.json")...) {
		schema := readEvents(t, file)[0]
		must(t, compiler.AddResource(schema["$id"].(string), schema))
	}
	validated := map[string]bool{}
	var validate func(value any)
	validate = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				validate(element)
			}
		case object:
			if address, ok := cmp.Or(value["schemaURL"], value["_schemaURL"]).(string); ok {
				schema, err := compiler.Compile(address)
				must(t, err)
				must(t, schema.Validate(value))
				validated[path.Base(address)] = true
			}
			validate(slices.Collect(maps.Values(value)))
		}
	}

	l := newLake(t, definition+failing+"openlineage: {file: out/events.jsonl}\n")
	l.as(t, "root").run("")
	events := readEvents(t, filepath.Join(l.dir, "out/events.jsonl"))
	types := map[string]string{}
	for _, e := range events {
		validate(e)
		types[e["job"].(object)["name"].(string)] += e["eventType"].(string) + " "
	}
	if len(validated) != 6 || types["main.regions"] != "START COMPLETE " || types["other.failed"] != "START FAIL " ||
		types["other.denied"] != "FAIL " {
		t.Errorf("validated %v in %v", validated, types)
	}
	reply{
		t:    t,
		body: encode(events),
	}.says(
		`/.sluice/lake/open/raw/goods","namespace":"file","type":"LOCATION"`,
	).hides(
		"example.org",
		"withdrawn",
	)
}

// The receiver is another Sluice, behind a proxy that can be down.
func TestEventsOutlastAReceiverThatIsDown(t *testing.T) {
	receiver := newLake(t, bare).as(t, "root")
	t.Setenv("OPENLINEAGE_API_KEY", receiver.token)
	target, err := url.Parse(receiver.lake.url)
	must(t, err)
	var up atomic.Bool
	var delivered atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		delivered.Add(1)
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()

	l := newLake(t, definition+"openlineage: {url: '"+proxy.URL+"/api/v1/lineage'}\n")
	root := l.as(t, "root")
	root.run("main").has("status", `"ok"`).says("stay queued")
	l.restart(t, api.Options{})
	up.Store(true)
	root.run("main").has("notes", "null")
	if n := delivered.Load(); n != 12 {
		t.Errorf("%d events were delivered, want two for each step", n)
	}
	const around = "name=harmonized.people&column=contact&direction=upstream&depth=1"
	receiver.get("lineage?namespace=sluice://town&"+around).
		edges(
			"raw.people.email > harmonized.people.contact",
			"raw.people.spend > harmonized.people",
		).has("edges.*.uses", `[["filter"],null]`)
}
