// Package client is how the command line talks to a Sluice server.
package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Client sends requests to one server, with one token.
type Client struct {
	base, token string
	http        *http.Client
}

// Over returns a client for a server in this process.
func Over(transport http.RoundTripper) *Client {
	return &Client{base: "http://embedded/api/v1", http: &http.Client{Transport: transport}}
}

// New returns a client for the server at an address.
func New(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fault.Invalidf("the server's address is not a URL; write it as in http://127.0.0.1:8420")
	}
	token = strings.TrimSpace(token)
	if token == "" {
		return nil, fault.Invalidf("a server needs a token; set SLUICE_TOKEN to one from `sluice token create USER`")
	}
	return &Client{base: strings.TrimSuffix(address, "/") + "/api/v1", token: token, http: http.DefaultClient}, nil
}

// Request is a call to a route. The default method is GET, or POST if it has a body.
type Request struct {
	Method string
	// Path is the route's segments, not yet escaped.
	Path []string
	// Query holds the query parameters. Empty values are not sent.
	Query   map[string]string
	IfMatch string
	Body    any
}

// Lines is a body that is sent as it is.
type Lines []byte

// Do sends a request, decodes its answer into result unless that is nil, and returns its ETag.
func (c *Client) Do(ctx context.Context, r Request, result any) (etag string, err error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return "", err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	if result != nil && response.StatusCode != http.StatusNoContent {
		if err := json.NewDecoder(response.Body).Decode(result); err != nil {
			return "", fmt.Errorf("read the server's answer: %w", err)
		}
	}
	return response.Header.Get("ETag"), nil
}

// Bytes returns an answer that is not JSON.
func (c *Client) Bytes(ctx context.Context, r Request) ([]byte, error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	return io.ReadAll(response.Body)
}

// Get returns the answer to a request.
func Get[T any](ctx context.Context, c *Client, r Request) (result T, err error) {
	_, err = c.Do(ctx, r, &result)
	return result, err
}

// List returns the first items of a list, over as many pages as that takes. The limit 0 is all.
func List[T any](ctx context.Context, c *Client, r Request, limit int) ([]T, error) {
	query := map[string]string{"limit": strconv.Itoa(min(cmp.Or(limit, 1000), 1000))}
	maps.Copy(query, r.Query)
	r.Query = query
	all := []T{}
	for {
		page, err := Get[contract.Page[T]](ctx, c, r)
		all = append(all, page.Items...)
		if limit > 0 && len(all) >= limit {
			return all[:limit], err
		}
		if err != nil || page.NextCursor == nil {
			return all, err
		}
		query["cursor"] = *page.NextCursor
	}
}

// Events reads server-sent events until the stream ends.
func (c *Client) Events(ctx context.Context, r Request, handle func(event string, data []byte) error) error {
	response, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	var event string
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 256<<20)
	for err == nil && lines.Scan() {
		if name, ok := strings.CutPrefix(lines.Text(), "event: "); ok {
			event = name
		} else if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
			err = handle(event, data)
		}
	}
	return errors.Join(err, lines.Err())
}

// send returns the response to a request if it has a 2xx status, and otherwise an error. The caller closes the body.
func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	address := c.base
	for _, segment := range r.Path {
		address += "/" + url.PathEscape(segment)
	}
	query := url.Values{}
	for name, value := range r.Query {
		if value != "" {
			query.Set(name, value)
		}
	}
	body, mediaType, err := encodeBody(r.Body)
	if err != nil {
		return nil, err
	}
	if body != nil && r.Method == "" {
		r.Method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, strings.TrimSuffix(address+"?"+query.Encode(), "?"), body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {mediaType}}
	if r.IfMatch != "" {
		request.Header.Set("If-Match", r.IfMatch)
	}
	response, err := c.http.Do(request)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf(
			"the server cannot be reached (%w); check its address and, for a private certificate, SSL_CERT_FILE",
			errors.Unwrap(err),
		)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	return nil, responseError(response)
}

func encodeBody(body any) (content io.Reader, mediaType string, err error) {
	const jsonType = "application/json"
	switch body := body.(type) {
	case nil:
		return nil, jsonType, nil
	case Lines:
		return bytes.NewReader(body), jsonType, nil
	case Upload:
		content, mediaType = body.open()
		return content, mediaType, nil
	}
	encoded, err := json.Marshal(body)
	return bytes.NewReader(encoded), jsonType, err
}

var kindByStatus = map[int]fault.Kind{
	http.StatusBadRequest:            fault.Invalid,
	http.StatusRequestEntityTooLarge: fault.Invalid,
	http.StatusNotFound:              fault.NotFound,
	http.StatusForbidden:             fault.Denied,
	http.StatusUnauthorized:          fault.Unauthenticated,
	http.StatusPreconditionFailed:    fault.Stale,
}

// responseError turns the problem document of a failed response into an error of the matching kind.
func responseError(response *http.Response) error {
	var problem struct {
		Detail     string
		Errors     []struct{ Location, Message string }
		Violations []catalog.Violation
	}
	kind := kindByStatus[response.StatusCode]
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("the server answered %s; check that the address is Sluice's, with http or https as it serves",
			response.Status)
	}
	if len(problem.Violations) > 0 {
		return fault.New(kind, "%w", &policy.DeniedError{Violations: problem.Violations})
	}
	for _, e := range problem.Errors {
		kind = fault.Invalid
		problem.Detail += "; " + e.Location + ": " + e.Message
	}
	return fault.New(kind, "%s", problem.Detail)
}
