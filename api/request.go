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

// setBodyDeadline limits the time in which a body must arrive. It runs before any check, since net/http also waits for
// the body of a request that is refused.
func setBodyDeadline(c *gin.Context) {
	if c.Request.ContentLength != 0 {
		_ = http.NewResponseController(c.Writer).SetReadDeadline(time.Now().Add(bodyTimeout))
	}
}

// readRequest is the middleware that enforces the limits on a request, reads its body, and unescapes the parameters in
// its path.
func (s *server) readRequest(c *gin.Context) {
	query, _ := url.QueryUnescape(c.Request.URL.RawQuery)
	if _, err := url.ParseQuery(c.Request.URL.RawQuery); err != nil || !utf8.ValidString(c.Request.URL.Path+" "+query) {
		s.abort(c, fault.Invalidf("the address is not percent-encoded UTF-8; encode each name and value in it"))
		return
	}
	for i, p := range c.Params {
		c.Params[i].Value, _ = url.PathUnescape(p.Value) // net/http has checked the path
	}
	if c.Request.ContentLength == 0 {
		return
	}
	if isUpload(c) {
		if err := limitUpload(c); err != nil {
			s.abort(c, err)
		}
		return
	}
	limit := int64(maxBodyBytes)
	if strings.HasPrefix(c.FullPath(), prefix+"/lineage") || takesMessages(c) {
		limit = maxEventBytes
	} else if c.FullPath() == prefix+"/lagoons/shipments" {
		limit = maxShipmentBytes
	}
	body, err := readBody(c, limit)
	if err != nil {
		s.abort(c, err)
		return
	}
	_ = http.NewResponseController(c.Writer).SetReadDeadline(time.Time{})
	c.Request.Body = io.NopCloser(bytes.NewReader(body))
	c.Request.Context().Value(callKey{}).(*call).body = body
}

// takesMessages reports whether a request sends messages to a source. Such a body is not checked as a whole: a line
// that cannot be read becomes a dead letter, and the other lines are accepted.
func takesMessages(c *gin.Context) bool { return c.FullPath() == prefix+"/sources/:name/events" }

// readBody reads and decompresses a body. limit applies both before and after decompression.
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
		return nil, newProblem(http.StatusUnsupportedMediaType,
			"the body's Content-Encoding is not known; use gzip, or none")
	}
	if err == nil {
		body, err = io.ReadAll(r)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, newProblem(http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the body is over %d MiB, unpacked; send less at once", limit>>20))
	}
	switch {
	case err != nil:
		return nil, fault.Invalidf("the body cannot be read (%w); send all of it within %v, encoded as its header says",
			err, bodyTimeout)
	case takesMessages(c):
	case !utf8.Valid(body):
		return nil, fault.Invalidf("the body is not UTF-8; encode it as such")
	case nesting.TooDeep(body):
		return nil, fault.Invalidf("the body is nested over %d levels deep; flatten it", nesting.Max)
	}
	return body, nil
}
