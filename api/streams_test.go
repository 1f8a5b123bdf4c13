package api_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"strings"
	"testing"
	"time"
)

func (c caller) eventuallyRows(sql, want string) {
	c.t.Helper()
	var result struct{ Rows json.RawMessage }
	defer func() {
		if c.t.Failed() {
			c.t.Logf("%s last gave %s", sql, result.Rows)
		}
	}()
	eventually(c.t, sql, func() bool {
		return json.Unmarshal([]byte(c.call("POST", "query", object{"sql": sql}).body), &result) == nil &&
			string(result.Rows) == want
	})
}

var usersOnly, _, _ = strings.Cut(definition, "tables:")

const speed = `{"sourceName": "speed", "dataType": "timeSeries", "dataLabelField": "label", ` +
	`"metadata": ["vehicle"], "saveToDataLake": true,
	"timeSeries": {"valueField": "kmh", "timestampField": "at", "measurementName": "Speeds"}}`

func TestARegisteredSourceIsConsumedWithoutARestart(t *testing.T) {
	l := newLake(t, usersOnly)
	root := l.as(t, "root")
	l.as(t, "analyst").call("POST", "registry", speed).is(403)
	root.call("POST", "sources/speed/events", "{}").is(404)
	root.call(
		"POST",
		"registry",
		speed,
	).is(201).has(
		"topic",
		`"sluice.speed"`,
	).has(
		"route",
		`"/api/v1/sources/speed/events"`,
	).has(
		"tables",
		`["raw.speeds"]`,
	)
	root.call("POST", "query", object{"sql": "from raw.speeds"}).is(200).has("rows", "[]")
	root.call("POST", "registry", speed).is(201).has("version", "1")
	root.call("POST", "sources/speed/events", `{"kmh": "31.5", "at": 1700000000000, "vehicle": "WX-1"}
{"kmh": 7, "at": "2023-11-14T22:13:21Z", "vehicle": "WX-2", "_metadata": {"via": ["car"]}}
[[[`+"\xff").is(202).has("accepted", "3")
	root.eventuallyRows(
		`select kmh, epoch("at")::int s, vehicle, _metadata->>'vehicle' m, len(_metadata->>'$.via[*]') hops `+
			`from raw.speeds order by s`,
		`[{"kmh":31.5,"s":1700000000,"vehicle":"WX-1","m":"WX-1","hops":1},{"kmh":7,"s":1700000001,"vehicle":"WX-2",`+
			`"m":"WX-2","hops":2}]`,
	)
	root.eventuallyRows("select count(*) n from raw.speeds_dead_letters", `[{"n":1}]`)
	l.wantNowhere(t, "WX-1")
	root.get("streams").has(
		"items.*.target",
		`["raw.speeds"]`,
	).has(
		"items.0.rows",
		"2",
	).has(
		"items.0.lag",
		"0",
	).has(
		"items.0.status",
		`"ok"`,
	)
	l.as(t, "engineer").call("POST", "query", object{"sql": "from raw.speeds"}).is(403)

	root.call(
		"POST",
		"registry",
		strings.Replace(speed, `"saveTo`,
			`"columns": {"vehicle": {"class": "identifier", "subject": "driver"}}, "saveTo`, 1),
	).is(201).has(
		"version",
		"2",
	)
	root.call("POST", "registry", strings.Replace(speed, `"speed"`, `"other"`, 1)).is(400).says("raw.speeds")
	root.call(
		"POST",
		"registry",
		strings.Replace(speed, `"dataType": "timeSeries"`, `"dataType": "relational"`, 1),
	).is(400).says("tables for relational")
	root.call("POST", "registry", strings.Replace(speed, `"speed"`, `"Speed"`, 1)).is(409).says("registered as speed")
	root.call("POST", "registry", strings.Replace(speed, `"kmh"`, `"at"`, 1)).is(400).says("name two fields")
	root.call("POST", "registry", strings.Replace(speed, `"kmh"`, `"_offset"`, 1)).is(400).says("fills itself")
	root.call(
		"POST",
		"registry",
		strings.Replace(speed, `"vehicle"`, `"via"`, 1),
	).is(400).says("projects that it has passed")
	root.call("POST", "registry", `{"sourceName": "erp", "dataType": "relational", "dataLabelField": "kind",
		"tables": [{"tableName": "parts", "columns": ["id"]}, {"tableName": "Parts", `+
		`"columns": ["id"]}]}`).is(400).says("listed twice")
	root.get("registry").has("items.*.version", "[2]")
	root.call("DELETE", "registry/speed", nil).is(204)
	root.call("POST", "sources/speed/events", "{}").is(404)
}

func TestRegisteredTablesAndImagesKeepTheirFields(t *testing.T) {
	l := newLake(t, usersOnly)
	root := l.as(t, "root")
	root.call(
		"POST",
		"registry",
		`{"sourceName": "erp", "dataType": "relational", "dataLabelField": "kind", "columns": {"*": "public", `+
			`"price": {"type": "double"}},
		"tables": [{"tableName": "parts", "columns": ["id", "price"]}, {"tableName": "plants", "columns": ["id", `+
			`"it's \"a\" name"]}]}`,
	).is(201)
	root.call(
		"POST",
		"registry",
		`{"sourceName": "camera", "dataType": "unstructured", "otherStructure": {"collectionName": `+
			`"images", "idField": "id"}}`,
	).is(201)
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	root.call(
		"POST",
		"sources/erp/events",
		`{"kind": "Parts", "id": "007", "price": "2.5"}`+"\n"+`{"kind": "plants", "id": 1}`,
	).is(202)
	root.call("POST", "sources/camera/events", object{"id": 1, "image": picture.Bytes()}).is(202)
	l.as(t, "engineer").eventuallyRows("select id, price from raw.parts", `[{"id":"007","price":2.5}]`)
	root.eventuallyRows("select octet_length(image) n from raw.images", fmt.Sprintf(`[{"n":%d}]`, picture.Len()))
}

func TestAZonesStreamHasOnlyWhatItsReaderMayRead(t *testing.T) {
	l := newLake(t, usersOnly+`
sources:
  secrets: {http: true, buffer_mb: 0.00001, columns: {word: sensitive}}
  idle: {http: true, buffer_mb: 0.00001}
  news: {http: true, columns: {word: public}}
pipelines:
  live: {steps: [{from: secrets, to: raw.a, area: protected}, {from: news, to: raw.b}]}
`)
	root, engineer := l.as(t, "root"), l.as(t, "engineer")
	root.call("POST", "sources/idle/events", `{"word": "fills it"}`).is(202)
	root.call("POST", "sources/idle/events", `{}`).is(429)
	root.call("POST", "sources/news/events", `{"word": "stale"}`).is(202)
	root.eventuallyRows("select count(*) n from raw.b", `[{"n":1}]`)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, "GET", l.url+"/api/v1/zones/raw/events", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+engineer.token)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close() //nolint:errcheck // it is only read
	root.call("POST", "sources/secrets/events", `{"word": "hidden"}`).is(202)
	root.eventuallyRows("select count(*) n from raw.a", `[{"n":1}]`)
	root.call("POST", "sources/news/events", `{"word": "fresh"}`).is(202)
	heard := ""
	for lines := bufio.NewScanner(response.Body); !strings.Contains(heard, "fresh") && lines.Scan(); {
		heard += lines.Text()
	}
	if !strings.Contains(heard, "fresh") || strings.Contains(heard, "hidden") || strings.Contains(heard, "stale") {
		t.Errorf("the stream had: %s", heard)
	}
}
