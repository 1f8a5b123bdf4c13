package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/sluice-data/sluice/api/internal/ui"
	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

const prefix = "/api/v1"

// call is one request, with its principal and the version of the project that it is served under.
type call struct {
	ctx     context.Context
	who     policy.Principal
	project *executor.Project
	*service.Service
	request *http.Request
	body    []byte
	// signedIn is false only on the session's route.
	signedIn bool
	// reloadErr says why the project's files could not be put in force. It is set only for routes that reload them
	// first.
	reloadErr error
}

type callKey struct{}

func callOf(ctx context.Context) call {
	c := *ctx.Value(callKey{}).(*call)
	c.ctx = ctx
	return c
}

// router registers operations under one tag of the OpenAPI document.
type router struct {
	*server
	api huma.API
	tag string
}

func (s *server) handler() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	// A name may hold a slash, as %2F. Gin would unescape it by the rules for a query, which take + for a space, so
	// readRequest unescapes the path's parameters instead.
	engine.UseEscapedPath = true
	engine.UnescapePathValues = false
	engine.HandleMethodNotAllowed = true
	engine.RedirectTrailingSlash = false
	engine.Use(s.observe, s.recover, setBodyDeadline, s.setWriteDeadlines)

	config := huma.DefaultConfig("Sluice", "1")
	config.OpenAPIPath = ""
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	api := humagin.New(engine, config)
	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(api.OpenAPI()) })
	engine.GET("/healthz", s.health)
	engine.GET("/openapi.json", func(c *gin.Context) {
		encoded, err := document()
		if err != nil {
			s.abort(c, err)
			return
		}
		c.Data(http.StatusOK, "application/json", encoded)
	})
	engine.GET("/", func(c *gin.Context) { c.Redirect(http.StatusFound, ui.Prefix) })
	engine.GET("/ui", func(c *gin.Context) { c.Redirect(http.StatusFound, ui.Prefix) })
	engine.GET(ui.Prefix+"*view", gin.WrapF(ui.Serve))
	engine.GET("/auth/login", s.login)
	engine.GET(callbackPath, s.loginCallback)

	// Middleware applies to the routes that are registered after it, so only the routes above need no token.
	engine.Use(s.authenticate, s.readRequest)
	engine.NoRoute(func(c *gin.Context) {
		s.abort(c, fault.New(fault.NotFound, "there is no such route; /openapi.json lists them"))
	})
	engine.NoMethod(func(c *gin.Context) {
		const detail = "the route does not take this method; /openapi.json lists them"
		s.abort(c, newProblem(http.StatusMethodNotAllowed, detail))
	})
	engine.GET("/metrics", s.serveMetrics)
	s.routeIceberg(engine.Group(icebergPrefix))
	routesByTag := map[string]func(router){
		"aliases":       routeAliases,
		"blobs":         routeBlobs,
		"catalog":       routeCatalog,
		"clearances":    routeClearances,
		"developing":    routeDeveloping,
		"governance":    routeGovernance,
		"lagoons":       routeLagoons,
		"lineage":       routeLineage,
		"metadata":      routeMetadata,
		"notifications": routeNotifications,
		"overview":      routeOverview,
		"pipelines":     routePipelines,
		"policy":        routeReview,
		"privacy":       routePrivacy,
		"query":         routeQuery,
		"runs":          routeRuns,
		"session":       routeSession,
		"streams":       routeStreams,
		"tables":        routeTables,
	}
	for tag, addRoutes := range routesByTag {
		addRoutes(router{server: s, api: api, tag: tag})
	}
	// snapshot_id is sent as a string, so that JavaScript does not round it. huma would document it as a number.
	for _, name := range []string{"Dataset", "Description"} {
		api.OpenAPI().Components.Schemas.Map()[name].Properties["snapshot_id"] = &huma.Schema{Type: huma.TypeString}
	}
	return engine
}

func (s *server) health(c *gin.Context) {
	if _, err := s.current.Load().Service().Store.Get(c.Request.Context(), catalog.DatasetKey("")); err != nil {
		s.Log.Error("the catalog cannot be read", "error", err)
		s.abort(c, newProblem(http.StatusServiceUnavailable, "the catalog cannot be read; see the server's log"))
		return
	}
	c.JSON(http.StatusOK, gin.H{"status": "ok"})
}

func (s *server) recover(c *gin.Context) {
	defer func() {
		// The panic's value stays out of the log, since it may be anything.
		if cause := recover(); cause != nil {
			s.Log.Error("a request panicked",
				"route", c.FullPath(), "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			s.abort(c, newProblem(http.StatusInternalServerError, "this is a bug in Sluice; the server's log has more"))
		}
	}()
	c.Next()
}

// operation takes a route as "METHOD /path", and its operation id and summary as "id: summary".
func (r router) operation(route, title string, status int) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	id, summary, _ := strings.Cut(title, ": ")
	schema := r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[problem](), true, "")
	return huma.Operation{
		Method:          method,
		Path:            prefix + path,
		OperationID:     id,
		Summary:         summary,
		Tags:            []string{r.tag},
		DefaultStatus:   status,
		MaxBodyBytes:    -1,
		BodyReadTimeout: -1, // the middleware enforces both limits
		Responses: map[string]*huma.Response{
			"default": {
				Description: "A problem, as in RFC 9457",
				Content:     map[string]*huma.MediaType{problemType: {Schema: schema}},
			},
		},
	}
}

// register adds an operation whose result has huma's form: a Body, and headers.
func register[In, Out any](r router, op huma.Operation, do func(call, *In) (Out, error)) {
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := do(callOf(ctx), in)
		if err != nil {
			return nil, r.problemOf(err)
		}
		return &out, nil
	})
}

// handle adds an operation whose result is the response's body.
func handle[In, Body any](r router, route, title string, do func(call, *In) (Body, error)) {
	register(r, r.operation(route, title, http.StatusOK), func(c call, in *In) (out struct{ Body Body }, err error) {
		out.Body, err = do(c, in)
		return out, err
	})
}

// handleTagged adds an operation whose result has an ETag.
func handleTagged[In, Body any](r router, route, title string, do func(call, *In) (contract.Tagged[Body], error)) {
	register(r, r.operation(route, title, http.StatusOK), do)
}

// handleEmpty adds an operation with no result.
func handleEmpty[In any](r router, route, title string, do func(call, *In) error) {
	register(r, r.operation(route, title, http.StatusNoContent), func(c call, in *In) (struct{}, error) {
		return struct{}{}, do(c, in)
	})
}
