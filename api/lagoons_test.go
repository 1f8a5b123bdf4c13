package api_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice-data/sluice/examples"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// edge is one of the example's lagoons.
type edge struct {
	*executor.Project
	t     *testing.T
	dir   string
	owner policy.Principal
}

func openEdge(t *testing.T, dir, lake string) edge {
	text, err := os.ReadFile(filepath.Join(dir, "sluice.yaml"))
	must(t, err)
	must(
		t,
		os.WriteFile(filepath.Join(dir, "sluice.yaml"),
			bytes.Replace(text, []byte("http://127.0.0.1:8420"), []byte(lake), 1), 0o600),
	)
	p, err := executor.Open(t.Context(), executor.Options{Dir: dir})
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	owner, err := p.Principal("")
	must(t, err)
	return edge{p, t, dir, owner}
}

// run sends the sources' files, and returns the run's notes.
func (e edge) run(sources ...string) string {
	e.t.Helper()
	for _, source := range sources {
		text, err := os.ReadFile(filepath.Join(e.dir, "data", source+".jsonl"))
		must(e.t, err)
		_, err = e.Service().Registrar.Send(e.t.Context(), e.owner, source, text)
		must(e.t, err)
	}
	report, err := e.Run(e.t.Context(), e.owner, executor.RunOptions{})
	must(e.t, err)
	if report.Status != executor.OK {
		e.t.Fatalf("the lagoon's run is %+v", report)
	}
	return strings.Join(report.Notes, "\n")
}

func (e edge) wantRows(table string, want int64) {
	e.t.Helper()
	d, err := e.Service().Describe(e.t.Context(), e.owner, contract.Ref{Name: table})
	must(e.t, err)
	if d.Rows != want {
		e.t.Errorf("the lagoon's %s has %d rows, want %d", table, d.Rows, want)
	}
}

func TestLagoonsForwardOnceAcrossAnOutageAndEraseForTheirLake(t *testing.T) {
	dir := t.TempDir()
	_, err := examples.Write("connected-car", dir)
	must(t, err)
	text, err := os.ReadFile(filepath.Join(dir, "sluice.yaml"))
	must(t, err)
	l := openLake(t, dir,
		strings.Replace(string(text), "users:\n", "users:\n  root: {roles: [admin], clearance: [\"*\"]}\n", 1))
	root := l.as(t, "root")
	root.run("traffic")
	t.Setenv("SLUICE_LAKE_TOKEN", l.as(t, "lagoon").token)

	// The line to the lake can be down, or lose the answers to shipments that have arrived.
	var down, lossy atomic.Bool
	target, err := url.Parse(l.url)
	must(t, err)
	line := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lost := lossy.Load() && strings.HasSuffix(r.URL.Path, "shipments")
		if lost {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(httptest.NewRecorder(), r)
		}
		if lost || down.Load() {
			panic(http.ErrAbortHandler)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer line.Close()
	north, south := openEdge(
		t,
		filepath.Join(dir, "north"),
		line.URL,
	), openEdge(
		t,
		filepath.Join(dir, "south"),
		line.URL,
	)
	for _, broken := range []*atomic.Bool{&down, &lossy} {
		broken.Store(true)
		if notes := north.run("speed"); !strings.Contains(notes, "goes on next time") {
			t.Fatalf("a broken line gave the notes %q", notes)
		}
		broken.Store(false)
	}
	if notes := north.run("images", "weather") + south.run("speed", "images", "weather"); notes != "" {
		t.Fatal(notes)
	}
	north.wantRows("raw.speed", 1600)
	north.wantRows("raw.areas", 4)
	root.eventuallyRows("select count(*) n, count(distinct vehicle) cars from raw.speeds", `[{"n":1200,"cars":40}]`)
	root.eventuallyRows("select count(*) n, min(vehicles) cars from delivery.traffic", `[{"n":4,"cars":40}]`)
	root.eventuallyRows(
		"select count(*) n, bool_and(image[2:4] = 'PNG'::blob) png, max(_metadata->>'$.via[0]') via from raw.images",
		`[{"n":20,"png":true,"via":"south"}]`,
	)
	root.get("datasets/raw.images").has("area", `"protected"`).says(`"subject":"driver"`)
	root.get("datasets/raw.weather").has("area", `"open"`)
	root.get(
		"lineage?name=raw.speeds&direction=upstream&column=kmh",
	).says(
		"lagoon://north",
		"lagoon://south",
		"source.speed",
	)
	l.wantNowhere(t, "car-000")

	root.call("POST", "erasures", object{"subject": "driver", "value": "car-000"}).is(200)
	l.wantNowhere(t, "car-000")
	north.run()
	north.wantRows("raw.speed", 1560)
	text, err = os.ReadFile(filepath.Join(south.dir, "sluice.yaml"))
	must(t, err)
	must(
		t,
		os.WriteFile(filepath.Join(south.dir, "sluice.yaml"),
			bytes.Replace(text, []byte("[harmonized.fast"), []byte("[harmonized.fsat"), 1), 0o600),
	)
	if notes := openEdge(t, south.dir, line.URL).run(); !strings.Contains(notes, `did you mean "harmonized.fast"`) {
		t.Errorf("a misspelt table gave the notes %q", notes)
	}
	root.eventuallyRows("select count(*) n from raw.speeds", `[{"n":1170}]`)
}

func TestOnlyARegistrationWithSaveToDataLakeReachesTheLake(t *testing.T) {
	centre := newLake(t, usersOnly)
	root := centre.as(t, "root")
	t.Setenv("SLUICE_LAKE_TOKEN", root.token)
	local := newLake(t, usersOnly+"lagoon: {name: north, lake: "+centre.url+"}\n").as(t, "root")
	local.call(
		"POST",
		"registry",
		`{"sourceName": "log", "dataType": "semi-structured", "otherStructure": {"collectionName": `+
			`"log", "idField": "id"}}`,
	).is(201)
	local.call("POST", "sources/log/events", `{"id": 1}`).is(202)
	local.eventuallyRows("select count(*) n from raw.log", `[{"n":1}]`)
	local.call(
		"POST",
		"registry",
		strings.Replace(speed, `"saveTo`,
			`"columns": {"vehicle": {"class": "identifier", "subject": "driver"}}, "saveTo`, 1),
	).is(201)
	local.call(
		"POST",
		"sources/speed/events",
		`{"kmh": "31.5", "at": 1700000000, "vehicle": "WX-1", "lane": 2}`,
	).is(202)

	root.eventuallyRows(`select kmh, epoch("at")::int s, vehicle, lane, _metadata->>'vehicle' m from raw.speeds`,
		`[{"kmh":31.5,"s":1700000000,"vehicle":"WX-1","lane":2,"m":"WX-1"}]`)
	root.get("datasets/raw.speeds").has("area", `"protected"`).says(`"subject":"driver"`)
	root.get("registry").has("items.*.tables", `[["raw.speeds"]]`).has("items.0.registration.sourceName", `"speed"`).
		has("items.0.registration.dataType", `"timeSeries"`).has("items.0.lagoon", `"north"`).has("items.0.topic", `""`)
	local.call(
		"POST",
		"sources/speed/events",
		`{"kmh": 2, "at": 1700000001, "metadata": {"vehicle": "WX-2"}, "gear": 3}`,
	).is(202)
	root.eventuallyRows(`select vehicle, _metadata->>'vehicle' m from raw.speeds where gear = 3`,
		`[{"vehicle":"WX-2","m":"WX-2"}]`)
	eventually(t, "the new column's lineage", func() bool {
		return strings.Contains(root.get("lineage?name=raw.speeds&column=gear&direction=upstream").body,
			"lagoon://north")
	})
	centre.wantNowhere(t, "WX-1")

	// A source that is registered at both ends fills the one table.
	const tyres = `{"sourceName": "wheels", "dataType": "semi-structured", "saveToDataLake": true, "otherStructure": ` +
		`{"collectionName": "tyres", "idField": "id"}}`
	root.call("POST", "registry", tyres).is(201)
	local.call("POST", "registry", tyres).is(201)
	local.call("POST", "sources/wheels/events", `{"id": 4}`).is(202)
	root.eventuallyRows("select id from raw.tyres", `[{"id":"4"}]`)

	local.call(
		"POST",
		"registry",
		`{"sourceName": "erp", "dataType": "relational", "dataLabelField": "kind", "saveToDataLake": true,
		"tables": [{"tableName": "parts", "columns": ["id"]}, {"tableName": "plants", "columns": ["id", "town"]}]}`,
	).is(201)
	local.call(
		"POST",
		"sources/erp/events",
		`[{"kind": "parts", "id": "007"}, {"kind": "plants", "id": 1, "town": "Ulm"}]`,
	).is(202)
	root.eventuallyRows("select p.id, town from raw.parts p, raw.plants", `[{"id":"007","town":"Ulm"}]`)
	root.get("registry").has("items.*.registration.sourceName", `["erp","speed","wheels"]`)
}

func TestABacklogOfLargeRowsGoesInSeveralShipmentsAndDeadLettersGoToo(t *testing.T) {
	centre := newLake(t, usersOnly)
	root := centre.as(t, "root")
	target, err := url.Parse(centre.url)
	must(t, err)
	line := httptest.NewServer(http.MaxBytesHandler(httputil.NewSingleHostReverseProxy(target), 17<<20))
	defer line.Close()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(`version: 1
lagoon: {name: north, lake: "http://127.0.0.1:8420", forward: [raw.notes, raw.notes_dead_letters]}
sources: {notes: {http: true, columns: {who: {class: identifier, subject: driver}, text: sensitive}}}
pipelines: {live: {steps: [{from: notes, to: raw.notes, area: protected}]}}
`), 0o600))
	north := openEdge(t, dir, line.URL)
	t.Setenv("SLUICE_LAKE_TOKEN", "")
	for range 2 {
		_, err := north.Service().Registrar.Send(t.Context(), north.owner, "notes",
			[]byte(`{"who": "WX-1", broken`+"\n"+`{"text": "`+strings.Repeat("x", 9<<20)+`"}`))
		must(t, err)
		north.run()
	}
	t.Setenv("SLUICE_LAKE_TOKEN", root.token)
	if notes := north.run(); notes != "" {
		t.Fatal(notes)
	}
	root.eventuallyRows("select count(*) n from raw.notes", `[{"n":2}]`)
	root.eventuallyRows(
		"select count(*) n, min(who) who from raw.notes_lagoon_dead_letters where _message like '%broken'",
		`[{"n":2,"who":"WX-1"}]`,
	)
	centre.wantNowhere(t, "WX-1")
}

func TestTheLakeRefusesRowsWhoseLabelsItWouldLose(t *testing.T) {
	root := newLake(t, usersOnly+`sources: {fast: {http: true, columns: {kmh: public}}}`).as(t, "root")
	shipment := `{"lagoon": {"name": "x", "id": "1"}, "table": "raw.fast", "after": 0, "up_to": 1, "protected": true,
		"columns": [{"name": "kmh", "type": "DOUBLE", "class": "sensitive"}], "rows": [{"kmh": 1}]}`
	root.call("POST", "lagoons/shipments", shipment).is(409).says("kmh is sensitive")
	public := strings.Replace(shipment, "sensitive", "public", 1)
	root.call("POST", "lagoons/shipments", public).is(204)
	root.call("POST", "lagoons/shipments", public).is(409).says("up to its version 1")
}

func TestAnOpenTablesShipmentIsProtectedInAProtectedZone(t *testing.T) {
	root := newLake(t, usersOnly+`zones: [{name: raw, from: [sources], protected: true}]`).as(t, "root")
	root.call(
		"POST",
		"lagoons/shipments",
		`{"lagoon": {"name": "x", "id": "1"}, "table": "raw.fast", "after": 0, "up_to": 1,
		"protected": false, "columns": [{"name": "kmh", "type": "DOUBLE", "class": "public"}], "rows": [{"kmh": 1}]}`,
	).is(
		204,
	)
	root.eventuallyRows("select kmh from raw.fast", `[{"kmh":1}]`)
	root.get("datasets/raw.fast").has("area", `"protected"`)
}
