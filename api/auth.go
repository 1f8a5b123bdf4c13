package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/gin-gonic/gin"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/token"
	"github.com/sluice-data/sluice/policy"
)

func (s *server) authenticate(c *gin.Context) {
	ctx := c.Request.Context()
	known, err := s.identify(ctx, c.GetHeader("Authorization"))
	// Someone who has just saved a file expects it to be run or checked, and must then be judged by it too.
	if err == nil && c.Request.Method == http.MethodPost && (c.FullPath() == prefix+"/runs" || c.FullPath() == prefix+"/validate") {
		stale := s.reload(ctx)
		known, err = s.identify(ctx, c.GetHeader("Authorization"))
		known.stale = stale
	}
	if !s.failed(c, err) {
		c.Request = c.Request.WithContext(context.WithValue(ctx, callKey{}, known))
	}
}

func (s *server) identify(ctx context.Context, authorization string) (known *call, err error) {
	project := s.current.Load()
	known = &call{project: project, Service: project.Service()}
	scheme, secret, _ := strings.Cut(authorization, " ")
	switch secret = strings.TrimSpace(secret); {
	case s.local != nil:
		known.who = *s.local
	case !strings.EqualFold(scheme, "Bearer") || secret == "":
		err = fault.New(fault.Unauthenticated, "the request has no token; send `Authorization: Bearer TOKEN`, with one from `sluice token create USER`")
	case known.OIDC == nil || strings.HasPrefix(secret, token.Prefix):
		known.who, err = known.Authenticate(ctx, secret)
	default:
		known.who, err = s.signIn(ctx, known.OIDC, secret)
	}
	return known, err
}

const rediscoverAfter = 5 * time.Second

// provider is found at its first use, so that the server starts, and takes its own tokens, while it is down.
type provider struct {
	lock   sync.Mutex
	issuer string
	found  *oidc.Provider
	err    error
	tried  time.Time
}

func (p *provider) discover(issuer string) (*oidc.Provider, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if issuer != p.issuer || p.err != nil && time.Since(p.tried) > rediscoverAfter {
		p.found, p.err = oidc.NewProvider(oidc.ClientContext(context.Background(), &http.Client{Timeout: 10 * time.Second}), issuer)
		p.issuer, p.tried = issuer, time.Now()
	}
	return p.found, p.err
}

func (s *server) signIn(ctx context.Context, o *service.OIDC, secret string) (who policy.Principal, err error) {
	found, err := s.provider.discover(o.Issuer)
	if err != nil {
		s.Log.Error("the identity provider cannot be reached", "error", err)
		return who, newProblem(http.StatusServiceUnavailable, "the identity provider cannot be reached; try again later")
	}
	var claims map[string]any
	verified, err := found.Verifier(&oidc.Config{ClientID: o.Audience}).Verify(ctx, secret)
	if err == nil {
		err = verified.Claims(&claims)
	}
	if err != nil {
		return who, fault.New(fault.Unauthenticated, "the token is not valid (%w); sign in again", err)
	}
	name, _ := claims[o.NameClaim].(string)
	if name == "" || o.NameClaim == "email" && claims["email_verified"] != true {
		return who, fault.New(fault.Unauthenticated, "the token has no verified %s; ask the provider for that claim", o.NameClaim)
	}
	// The prefix keeps someone who can choose their name from becoming a user of the definition.
	who = policy.Principal{Name: "oidc:" + name, Roles: []string{}, Clearance: []string{}}
	groups, isList := claims[o.GroupsClaim].([]any)
	if !isList {
		groups = []any{claims[o.GroupsClaim]}
	}
	admitted := false
	for _, group := range groups {
		name, _ := group.(string)
		if members, ok := o.Groups[name]; ok {
			admitted, who.Roles, who.Clearance = true, append(who.Roles, members.Roles...), append(who.Clearance, members.Clearance...)
		}
	}
	if !admitted {
		return who, fault.New(fault.Unauthenticated, "%s is in none of the groups that this lake admits; ask an admin", who.Name)
	}
	slices.Sort(who.Roles)
	who.Roles = slices.Compact(who.Roles)
	return who, nil
}
