package api_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/rowjson"
	"github.com/sluice-data/sluice/lineage"
)

type object = map[string]any

// caller sends requests with one token.
type caller struct {
	t     *testing.T
	lake  *lake
	token string
}

// send takes a path beneath /api/v1, or with a leading slash any. A body that is no text is sent as JSON.
func (c caller) send(method, path string, body any, headers ...string) *http.Response {
	c.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/api/v1/" + path
	}
	text, isText := body.(string)
	if !isText && body != nil {
		text = encode(body)
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.lake.url+path, strings.NewReader(text))
	must(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	return response
}

func (c caller) call(method, path string, body any, headers ...string) reply {
	c.t.Helper()
	response := c.send(method, path, body, headers...)
	content, err := io.ReadAll(response.Body)
	must(c.t, errors.Join(err, response.Body.Close()))
	return reply{c.t, fmt.Sprintf("%s %.200s", method, path), response.StatusCode, response.Header, string(content)}
}

// get and post expect success.
func (c caller) get(path string) reply {
	c.t.Helper()
	return c.call("GET", path, nil).is(200)
}

func (c caller) post(path string, body any) reply {
	c.t.Helper()
	return c.call("POST", path, body).is(200)
}

func (c caller) query(sql string) reply {
	c.t.Helper()
	return c.call("POST", "query", object{"sql": sql})
}

func (c caller) store(name string, steps ...object) reply {
	c.t.Helper()
	return c.call("PUT", "pipelines/"+name, object{"definition": encode(object{"steps": steps})})
}

func (c caller) startRun(pipeline string) (path string) {
	c.t.Helper()
	return c.call("POST", "runs", object{"pipeline": pipeline}).is(202).header.Get("Location")
}

// run follows a run to its end, and returns its report.
func (c caller) run(pipeline string) reply {
	c.t.Helper()
	return c.await(c.startRun(pipeline))
}

func (c caller) await(run string) reply {
	c.t.Helper()
	events := c.get(run + "/events").says("event: end\n")
	_, events.body, _ = strings.Cut(events.body, "event: end\ndata: ")
	return events
}

// pages follows a list's cursors, and returns one field of every item.
func (c caller) pages(path, field string) (all []any) {
	c.t.Helper()
	for cursor := ""; ; {
		page := c.get(path + "&cursor=" + cursor)
		all = append(all, page.at("items.*."+field).([]any)...)
		cursor = page.text("next_cursor")
		if cursor == "" {
			return all
		}
	}
}

func encode(value any) string {
	encoded, err := rowjson.Value(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

type reply struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    string
}

// is also expects every error of the REST API to be a problem.
func (r reply) is(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: %d, want %d: %.2000s", r.request, r.status, status, r.body)
	}
	if status >= 400 && !strings.Contains(r.request, "/iceberg/") {
		if r.header.Get("Content-Type") != "application/problem+json" || r.at("status") != float64(status) ||
			r.text("detail") == "" {
			r.t.Errorf("%s: no problem: %s %s", r.request, r.header.Get("Content-Type"), r.body)
		}
	}
	return r
}

// at takes keys and indexes between dots; * is every element.
func (r reply) at(path string) any {
	r.t.Helper()
	var value any
	must(r.t, json.Unmarshal([]byte(r.body), &value))
	return pick(value, strings.Split(path, "."))
}

func pick(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	switch value := value.(type) {
	case object:
		return pick(value[path[0]], path[1:])
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(value) {
			return pick(value[i], path[1:])
		}
		picked := []any{}
		for _, element := range value {
			picked = append(picked, pick(element, path[1:]))
		}
		return picked
	}
	return nil
}

func (r reply) text(path string) string {
	r.t.Helper()
	text, _ := r.at(path).(string)
	return text
}

func (r reply) etag() string { return r.header.Get("ETag") }

func (r reply) has(path, wantJSON string) reply {
	r.t.Helper()
	if got := encode(r.at(path)); got != wantJSON {
		r.t.Errorf("%s: %s is %.2000s, want %s\n%.1000s", r.request, path, got, wantJSON, r.body)
	}
	return r
}

func (r reply) says(parts ...string) reply {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.t.Errorf("%s: %q is missing from: %.3000s", r.request, part, r.body)
		}
	}
	return r
}

func (r reply) hides(parts ...string) reply {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.body, part) {
			r.t.Errorf("%s: %q is in: %.3000s", r.request, part, r.body)
		}
	}
	return r
}

// edges expects a graph's edges, each as "from > to" with any external id as its name alone.
func (r reply) edges(want ...string) reply {
	r.t.Helper()
	var g lineage.Graph
	must(r.t, json.Unmarshal([]byte(r.body), &g))
	names := map[string]string{}
	for _, n := range g.Nodes {
		names[n.ID] = strings.TrimSuffix(n.Name+"."+n.Column, ".")
	}
	var got []string
	for _, e := range g.Edges {
		got = append(got, names[e.From]+" > "+names[e.To])
	}
	slices.Sort(got)
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		r.t.Errorf("%s: the edges are %q, want %q", r.request, got, want)
	}
	return r
}
