package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/gin-gonic/gin"
	"golang.org/x/oauth2"

	"github.com/sluice-data/sluice/api/internal/ui"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
)

const (
	rediscoverAfter = 5 * time.Second
	callbackPath    = "/auth/callback"
	loginLength     = 10 * time.Minute
)

var providerClient = &http.Client{Timeout: 10 * time.Second}

// provider is found at its first use, so that the server starts, and takes its own tokens, while it is down.
type provider struct {
	lock   sync.Mutex
	issuer string
	found  *oidc.Provider
	err    error
	tried  time.Time
}

func (s *server) discover(issuer string) (*oidc.Provider, error) {
	p := &s.provider
	p.lock.Lock()
	defer p.lock.Unlock()
	if issuer != p.issuer || p.err != nil && time.Since(p.tried) > rediscoverAfter {
		p.found, p.err = oidc.NewProvider(oidc.ClientContext(context.Background(), providerClient), issuer)
		p.issuer, p.tried = issuer, time.Now()
	}
	if p.err != nil {
		s.Log.Error("the identity provider cannot be reached", "error", p.err)
		return nil, newProblem(http.StatusServiceUnavailable, "the identity provider cannot be reached; try again later")
	}
	return p.found, nil
}

// verify returns whom a provider's token is for, and the nonce in it.
func (s *server) verify(ctx context.Context, o *service.OIDC, secret string) (id service.Identity, nonce string, err error) {
	found, err := s.discover(o.Issuer)
	if err != nil {
		return id, "", err
	}
	var claims map[string]any
	verified, err := found.Verifier(&oidc.Config{ClientID: o.Audience}).Verify(ctx, secret)
	if err == nil {
		err = verified.Claims(&claims)
	}
	if err != nil {
		return id, "", fault.New(fault.Unauthenticated, "the token is not valid (%w); sign in again", err)
	}
	if id.Name, _ = claims[o.NameClaim].(string); id.Name == "" || o.NameClaim == "email" && claims["email_verified"] != true {
		return id, "", fault.New(fault.Unauthenticated, "the token has no verified %s; ask the provider for that claim", o.NameClaim)
	}
	groups, isList := claims[o.GroupsClaim].([]any)
	if id.Issuer = o.Issuer; !isList {
		groups = []any{claims[o.GroupsClaim]}
	}
	for _, group := range groups {
		if name, ok := group.(string); ok {
			id.Groups = append(id.Groups, name)
		}
	}
	return id, verified.Nonce, nil
}

// codeFlow is nil, and the browser has been told, if the project has no provider within reach.
func (s *server) codeFlow(c *gin.Context, o *service.OIDC) *oauth2.Config {
	if o != nil {
		if found, err := s.discover(o.Issuer); err == nil {
			own := url.URL{Scheme: "http", Host: c.Request.Host, Path: callbackPath}
			if secure(c.Request) {
				own.Scheme = "https"
			}
			return &oauth2.Config{
				ClientID: o.Audience, ClientSecret: os.Getenv("SLUICE_OIDC_CLIENT_SECRET"), Endpoint: found.Endpoint(),
				RedirectURL: own.String(), Scopes: append([]string{oidc.ScopeOpenID}, o.Scopes...),
			}
		}
	}
	backToUI(c, "provider")
	return nil
}

func backToUI(c *gin.Context, failure string) {
	c.Redirect(http.StatusSeeOther, ui.Prefix+"?error="+failure)
}

// The provider sends the browser back from another site, which a strict cookie would not survive.
func loginCookie(r *http.Request, value string, length time.Duration) *http.Cookie {
	cookie := newCookie(r, "sluice_login", value, length)
	cookie.SameSite = http.SameSiteLaxMode
	return cookie
}

// login sends a browser to the provider. What ties its return to this request waits in a cookie.
func (s *server) login(c *gin.Context) {
	flow := s.codeFlow(c, s.current.Load().Service().OIDC)
	if flow == nil {
		return
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	kept := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {c.Query("next")}}
	if len(kept.Encode()) > 3000 {
		kept.Del("next") // a browser drops a cookie over 4 kB
	}
	http.SetCookie(c.Writer, loginCookie(c.Request, kept.Encode(), loginLength))
	c.Redirect(http.StatusSeeOther, flow.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)))
}

func (s *server) loginCallback(c *gin.Context) {
	ctx, project, spent := c.Request.Context(), s.current.Load().Service(), loginCookie(c.Request, "", -1)
	http.SetCookie(c.Writer, spent)
	kept, _ := url.ParseQuery(cookieValue(c.Request, spent.Name)) // what cannot be read matches nothing
	same := func(name, value string) bool {
		return value != "" && subtle.ConstantTimeCompare([]byte(kept.Get(name)), []byte(value)) == 1
	}
	if !same("state", c.Query("state")) {
		backToUI(c, "expired")
		return
	} else if c.Query("code") == "" {
		backToUI(c, "declined")
		return
	}
	flow := s.codeFlow(c, project.OIDC)
	if flow == nil {
		return
	}
	tokens, err := flow.Exchange(oidc.ClientContext(ctx, providerClient), c.Query("code"), oauth2.VerifierOption(kept.Get("verifier")))
	if err != nil {
		s.Log.Error("the identity provider gave no token; check the client's id, secret and redirect address", "error", err)
		backToUI(c, "provider")
		return
	}
	signed, _ := tokens.Extra("id_token").(string)
	id, nonce, err := s.verify(ctx, project.OIDC, signed)
	var secret string
	if err == nil && same("nonce", nonce) {
		secret, err = project.SignIn(ctx, id)
	}
	if err != nil || secret == "" {
		s.Log.Warn("a sign-in through the identity provider was refused", "error", cmp.Or(err, errors.New("the token has another sign-in's nonce")))
		backToUI(c, "refused")
		return
	}
	next := kept.Get("next")
	if !strings.HasPrefix(next, ui.Prefix) || strings.ContainsAny(next, "\\\r\n\t") || strings.Contains(next, "/..") {
		next = ui.Prefix
	}
	http.SetCookie(c.Writer, sessionCookie(c.Request, secret, service.SessionLength))
	c.Redirect(http.StatusSeeOther, next)
}
