package api

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/nesting"
)

const (
	maxBodyBytes  = 1 << 20
	maxEventBytes = 32 << 20
	bodyTimeout   = time.Minute
)

// hurryBody comes before any check, since net/http also waits for the body of a request that is refused.
func hurryBody(c *gin.Context) {
	if c.Request.ContentLength != 0 {
		_ = http.NewResponseController(c.Writer).SetReadDeadline(time.Now().Add(bodyTimeout))
	}
}

// readRequest holds every request to the limits, and unpacks its body and the parameters in its path.
func (s *server) readRequest(c *gin.Context) {
	query, _ := url.QueryUnescape(c.Request.URL.RawQuery)
	if _, err := url.ParseQuery(c.Request.URL.RawQuery); err != nil || !utf8.ValidString(c.Request.URL.Path+" "+query) {
		s.failed(c, fault.Invalidf("the address is not percent-encoded UTF-8; encode each name and value in it"))
		return
	}
	for i, p := range c.Params {
		c.Params[i].Value, _ = url.PathUnescape(p.Value) // net/http has checked the path
	}
	if c.Request.ContentLength == 0 {
		return
	}
	limit := int64(maxBodyBytes)
	if strings.HasPrefix(c.FullPath(), prefix+"/lineage") || takesMessages(c) {
		limit = maxEventBytes
	} else if c.FullPath() == prefix+"/lagoons/shipments" {
		limit = maxShipmentBytes
	}
	body, err := readBody(c, limit)
	if !s.failed(c, err) {
		_ = http.NewResponseController(c.Writer).SetReadDeadline(time.Time{})
		c.Request.Body = io.NopCloser(bytes.NewReader(body))
		c.Request.Context().Value(callKey{}).(*call).body = body
	}
}

// takesMessages is for the route where a line that cannot be read becomes a dead letter, and spoils no other.
func takesMessages(c *gin.Context) bool { return c.FullPath() == prefix+"/sources/:name/events" }

func readBody(c *gin.Context, limit int64) (body []byte, err error) {
	r := http.MaxBytesReader(c.Writer, c.Request.Body, limit)
	switch strings.ToLower(c.GetHeader("Content-Encoding")) {
	case "", "identity":
	case "gzip", "x-gzip":
		var unpacked *gzip.Reader
		if unpacked, err = gzip.NewReader(r); err == nil {
			r = http.MaxBytesReader(c.Writer, unpacked, limit)
		}
	default:
		return nil, newProblem(
			http.StatusUnsupportedMediaType,
			"the body's Content-Encoding is not known; use gzip, or none",
		)
	}
	if err == nil {
		body, err = io.ReadAll(r)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, newProblem(
			http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the body is over %d MiB, unpacked; send less at once", limit>>20),
		)
	}
	switch {
	case err != nil:
		return nil, fault.Invalidf(
			"the body cannot be read (%w); send all of it within %v, encoded as its header says",
			err,
			bodyTimeout,
		)
	case takesMessages(c):
	case !utf8.Valid(body):
		return nil, fault.Invalidf("the body is not UTF-8; encode it as such")
	case nesting.TooDeep(body):
		return nil, fault.Invalidf("the body is nested over %d levels deep; flatten it", nesting.Max)
	}
	return body, nil
}
