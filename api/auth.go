package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/token"
)

func (s *server) authenticate(c *gin.Context) {
	ctx := c.Request.Context()
	known, err := s.identify(c.Request)
	// Someone who has just saved a file expects it to be run or checked, and must then be judged by it too.
	if err == nil && c.Request.Method == http.MethodPost &&
		(c.FullPath() == prefix+"/runs" || c.FullPath() == prefix+"/validate") {
		stale := s.reload(ctx)
		known, err = s.identify(c.Request)
		known.stale = stale
	}
	if known.signedIn = err == nil; c.FullPath() == prefix+sessionPath && fault.KindOf(err) == fault.Unauthenticated {
		err = nil
	}
	if !s.failed(c, err) {
		c.Request = c.Request.WithContext(context.WithValue(ctx, callKey{}, known))
	}
}

func (s *server) identify(r *http.Request) (known *call, err error) {
	project := s.current.Load()
	known = &call{project: project, Service: project.Service(), request: r}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch secret = strings.TrimSpace(secret); {
	case s.local != nil:
		known.who = *s.local
	case scheme == "" && sessionOf(r) != "":
		if err = fromUI(r); err == nil {
			known.who, err = known.Resume(r.Context(), sessionOf(r))
		}
	case !strings.EqualFold(scheme, "Bearer") || secret == "":
		err = fault.New(
			fault.Unauthenticated,
			"the request has no token; send `Authorization: Bearer TOKEN`, with one from `sluice token create USER`",
		)
	default:
		var id contract.Identity
		if id, err = s.identity(r.Context(), known.Service, secret); err == nil {
			known.who, err = known.Who(r.Context(), id)
		}
	}
	return known, err
}

// identity checks a token, Sluice's own or the provider's.
func (s *server) identity(
	ctx context.Context,
	project *service.Service,
	secret string,
) (id contract.Identity, err error) {
	if project.OIDC == nil || strings.HasPrefix(secret, token.Prefix) {
		id.Token, err = token.Check(ctx, project.Store, secret)
	} else {
		id, err = s.verifyBearer(ctx, project.OIDC, secret)
	}
	return id, err
}
