package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/authn"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const (
	problemType = "application/problem+json"
	// statusClientClosed is nginx's status for a client that did not wait for the answer.
	statusClientClosed = 499
)

// problem is an RFC 9457 problem, with the reasons for a denial.
type problem struct {
	huma.ErrorModel
	Violations []catalog.Violation `json:"violations,omitempty"`
}

func newProblem(status int, detail string) *problem {
	return &problem{
		ErrorModel: huma.ErrorModel{
			Type:   "about:blank",
			Title:  http.StatusText(status),
			Status: status,
			Detail: detail,
		},
	}
}

var statuses = map[fault.Kind]int{
	fault.Invalid:         http.StatusBadRequest,
	fault.NotFound:        http.StatusNotFound,
	fault.Denied:          http.StatusForbidden,
	fault.Conflict:        http.StatusConflict,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Stale:           http.StatusPreconditionFailed,
	fault.Unconditional:   http.StatusPreconditionRequired,
	fault.Limit:           http.StatusUnprocessableEntity,
	fault.Data:            http.StatusUnprocessableEntity,
	fault.Busy:            http.StatusTooManyRequests,
}

// problemOf turns an error into the problem that the client gets. An unexpected error is only logged, unless the server
// is embedded.
func (s *server) problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if errors.Is(err, authn.ErrProviderUnreachable) {
		return newProblem(http.StatusServiceUnavailable, err.Error())
	}
	status, known := statuses[fault.KindOf(err)]
	switch {
	case known:
	case errors.Is(err, context.Canceled):
		return newProblem(statusClientClosed, "the request was cancelled")
	case s.local != nil:
		status = http.StatusInternalServerError
	default:
		// The cause may name the server's files and hosts.
		s.Log.Error("a request failed", "error", err)
		return newProblem(http.StatusInternalServerError, "the server could not do this; its log has the cause")
	}
	p := newProblem(status, err.Error())
	if denied, ok := errors.AsType[*policy.DeniedError](err); ok {
		p.Violations = denied.Violations
	}
	return p
}

// abort answers a request with an error, and skips its remaining handlers. It is for code that runs outside huma.
func (s *server) abort(c *gin.Context, err error) {
	p := s.problemOf(err)
	if p.Status == http.StatusUnauthorized {
		c.Header("WWW-Authenticate", `Bearer realm="sluice"`)
	}
	if strings.HasPrefix(c.Request.URL.Path, icebergPrefix) {
		c.AbortWithStatusJSON(p.Status, icebergError(p, ""))
		return
	}
	c.Header("Content-Type", problemType)
	c.AbortWithStatusJSON(p.Status, p)
}
