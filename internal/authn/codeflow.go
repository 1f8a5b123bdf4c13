package authn

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"os"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
)

// Login holds the secrets that tie the steps of one browser's sign-in together. The caller keeps them while the browser
// is at the provider.
type Login struct {
	State string
	Nonce string
	// Verifier is the PKCE code verifier.
	Verifier string
}

// NewLogin returns the random secrets for a new sign-in.
func NewLogin() Login {
	return Login{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

// HasState reports whether the state that came back from the provider is this sign-in's.
func (l Login) HasState(state string) bool { return sameSecret(l.State, state) }

func sameSecret(want, got string) bool {
	return got != "" && subtle.ConstantTimeCompare([]byte(want), []byte(got)) == 1
}

// CodeFlow is OpenID Connect's authorization code flow, by which a browser signs in at a provider.
type CodeFlow struct {
	authenticator *Authenticator
	settings      *contract.OIDC
	config        oauth2.Config
}

// CodeFlow returns the flow in which the provider sends the browser back to redirectURL.
func (a *Authenticator) CodeFlow(o *contract.OIDC, redirectURL string) (*CodeFlow, error) {
	provider, err := a.discover(o.Issuer)
	if err != nil {
		return nil, err
	}
	config := oauth2.Config{
		ClientID:     o.ClientID,
		ClientSecret: os.Getenv("SLUICE_OIDC_CLIENT_SECRET"),
		Endpoint:     provider.Endpoint(),
		RedirectURL:  redirectURL,
		Scopes:       append([]string{oidc.ScopeOpenID}, o.Scopes...),
	}
	return &CodeFlow{authenticator: a, settings: o, config: config}, nil
}

// URL returns the provider's address at which the browser begins the sign-in.
func (f *CodeFlow) URL(l Login) string {
	return f.config.AuthCodeURL(l.State, oidc.Nonce(l.Nonce), oauth2.S256ChallengeOption(l.Verifier))
}

// Exchange trades the code that the browser has brought back for an ID token, which is not yet verified.
func (f *CodeFlow) Exchange(ctx context.Context, l Login, code string) (idToken string, err error) {
	tokens, err := f.config.Exchange(oidc.ClientContext(ctx, providerClient), code, oauth2.VerifierOption(l.Verifier))
	if err != nil {
		return "", err
	}
	idToken, _ = tokens.Extra("id_token").(string)
	return idToken, nil
}

// SignIn verifies the ID token of a sign-in, begins a session, and returns the session's secret.
func (f *CodeFlow) SignIn(ctx context.Context, s *service.Service, l Login, idToken string) (string, error) {
	c, err := f.authenticator.verify(ctx, f.settings.Issuer, f.settings.ClientID, idToken)
	if err != nil {
		return "", err
	}
	id, err := c.identity(f.settings)
	if err != nil {
		return "", err
	}
	_, nonce := c.first("nonce")
	if !sameSecret(l.Nonce, nonce) {
		return "", errors.New("the token has another sign-in's nonce")
	}
	return s.SignIn(ctx, id)
}
