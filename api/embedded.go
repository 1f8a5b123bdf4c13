package api

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/policy"
)

// Embedded answers the API's requests within this process, as one principal and with no token.
// It gives the command line one way to a project, whether that is a folder or a server. It starts no runs.
func Embedded(project *executor.Project, who policy.Principal) http.RoundTripper {
	s := newServer(project, Options{QueryTimeout: math.MaxInt64, Log: slog.New(slog.DiscardHandler)})
	s.local = &who
	return embedded{s.handler()}
}

type embedded struct{ http.Handler }

func (e embedded) RoundTrip(request *http.Request) (*http.Response, error) {
	response := httptest.NewRecorder()
	// As on a server, the request's context ends with the answer.
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	e.ServeHTTP(response, request.WithContext(ctx))
	return response.Result(), request.Context().Err()
}
