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
	"github.com/sluice-data/sluice/internal/contract"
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
		return nil, newProblem(
			http.StatusServiceUnavailable,
			"the identity provider cannot be reached; try again later",
		)
	}
	return p.found, nil
}

// verify returns the claims of a token that the provider has signed for an audience.
func (s *server) verify(ctx context.Context, o *contract.OIDC, audience, secret string) (claims, error) {
	found, err := s.discover(o.Issuer)
	if err != nil {
		return nil, err
	}
	var stated claims
	verified, err := found.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, secret)
	if err == nil {
		err = verified.Claims(&stated)
	}
	if err != nil {
		return nil, fault.New(fault.Unauthenticated, "the token is not valid (%w); sign in again", err)
	}
	return stated, nil
}

// verifyBearer returns whom the token of a request is for.
func (s *server) verifyBearer(ctx context.Context, o *contract.OIDC, secret string) (contract.Identity, error) {
	stated, err := s.verify(ctx, o, o.Audience, secret)
	if err != nil {
		return contract.Identity{}, err
	}
	if err := stated.checkClient(o.Clients); err != nil {
		return contract.Identity{}, err
	}
	return stated.identity(o)
}

// verifySignIn returns whom the ID token of a browser's sign-in is for, and the nonce in it.
func (s *server) verifySignIn(
	ctx context.Context,
	o *contract.OIDC,
	secret string,
) (id contract.Identity, nonce string, err error) {
	stated, err := s.verify(ctx, o, o.ClientID, secret)
	if err != nil {
		return id, "", err
	}
	_, nonce = stated.first("nonce")
	id, err = stated.identity(o)
	return id, nonce, err
}

// codeFlow is nil, and the browser has been told, if the project has no provider within reach.
func (s *server) codeFlow(c *gin.Context, o *contract.OIDC) *oauth2.Config {
	if o != nil {
		if found, err := s.discover(o.Issuer); err == nil {
			own := url.URL{Scheme: "http", Host: c.Request.Host, Path: callbackPath}
			if secure(c.Request) {
				own.Scheme = "https"
			}
			return &oauth2.Config{
				ClientID: o.ClientID, ClientSecret: os.Getenv("SLUICE_OIDC_CLIENT_SECRET"), Endpoint: found.Endpoint(),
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
	tokens, err := flow.Exchange(
		oidc.ClientContext(ctx, providerClient),
		c.Query("code"),
		oauth2.VerifierOption(kept.Get("verifier")),
	)
	if err != nil {
		s.Log.Error(
			"the identity provider gave no token; check the client's id, secret and redirect address",
			"error",
			err,
		)
		backToUI(c, "provider")
		return
	}
	signed, _ := tokens.Extra("id_token").(string)
	id, nonce, err := s.verifySignIn(ctx, project.OIDC, signed)
	var secret string
	if err == nil && same("nonce", nonce) {
		secret, err = project.SignIn(ctx, id)
	}
	if err != nil || secret == "" {
		s.Log.Warn(
			"a sign-in through the identity provider was refused",
			"error",
			cmp.Or(err, errors.New("the token has another sign-in's nonce")),
		)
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
