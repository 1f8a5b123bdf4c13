// Package authn finds out who a caller is, from a token that Sluice or an OpenID Connect provider has issued.
// It does not depend on the protocol by which the token arrived.
package authn

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/token"
	"github.com/sluice-data/sluice/policy"
)

// rediscoverAfter is how long a failure to reach the provider is cached.
const rediscoverAfter = 5 * time.Second

var providerClient = &http.Client{Timeout: 10 * time.Second}

// ErrProviderUnreachable means that a token could not be checked, and so may well be valid. The log has the cause.
var ErrProviderUnreachable = errors.New("the identity provider cannot be reached; try again later")

// Authenticator checks tokens. It is safe for concurrent use, and outlasts reloads of a project: each call takes the
// service of the version that is in force.
type Authenticator struct {
	log *slog.Logger

	// lock guards the result of the latest discovery, in the fields below.
	lock         sync.Mutex
	issuer       string
	provider     *oidc.Provider
	discoveryErr error
	discoveredAt time.Time
}

// New returns an Authenticator that logs why a provider cannot be reached.
func New(log *slog.Logger) *Authenticator { return &Authenticator{log: log} }

// Authenticate returns the principal that a token stands for, with its current roles.
func (a *Authenticator) Authenticate(ctx context.Context, s *service.Service, secret string) (policy.Principal, error) {
	id, err := a.identify(ctx, s, secret)
	if err != nil {
		return policy.Principal{}, err
	}
	return s.Who(ctx, id)
}

// SignIn exchanges a token for a session, and returns the session's secret.
func (a *Authenticator) SignIn(ctx context.Context, s *service.Service, secret string) (string, error) {
	id, err := a.identify(ctx, s, secret)
	if err != nil {
		return "", err
	}
	return s.SignIn(ctx, id)
}

// identify checks a token, which is either Sluice's own or the provider's.
func (a *Authenticator) identify(ctx context.Context, s *service.Service, secret string) (contract.Identity, error) {
	if s.OIDC == nil || strings.HasPrefix(secret, token.Prefix) {
		id, err := token.Check(ctx, s.Store, secret)
		return contract.Identity{Token: id}, err
	}
	c, err := a.verify(ctx, s.OIDC.Issuer, s.OIDC.Audience, secret)
	if err != nil {
		return contract.Identity{}, err
	}
	if err := c.checkClient(s.OIDC.Clients); err != nil {
		return contract.Identity{}, err
	}
	return c.identity(s.OIDC)
}

// verify returns the claims of a token that the issuer has signed for an audience.
func (a *Authenticator) verify(ctx context.Context, issuer, audience, secret string) (claims, error) {
	provider, err := a.discover(issuer)
	if err != nil {
		return nil, err
	}
	verified, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, secret)
	if err != nil {
		return nil, invalidToken(err)
	}
	var c claims
	if err := verified.Claims(&c); err != nil {
		return nil, invalidToken(err)
	}
	return c, nil
}

func invalidToken(cause error) error {
	return fault.New(fault.Unauthenticated, "the token is not valid (%w); sign in again", cause)
}

// discover fetches and caches a provider's configuration. That happens at the first use, so that a server starts, and
// accepts Sluice's own tokens, while the provider is down.
func (a *Authenticator) discover(issuer string) (*oidc.Provider, error) {
	a.lock.Lock()
	defer a.lock.Unlock()
	retry := a.discoveryErr != nil && time.Since(a.discoveredAt) > rediscoverAfter
	if issuer != a.issuer || retry {
		a.provider, a.discoveryErr = oidc.NewProvider(oidc.ClientContext(context.Background(), providerClient), issuer)
		a.issuer = issuer
		a.discoveredAt = time.Now()
	}
	if a.discoveryErr != nil {
		a.log.Error("the identity provider cannot be reached", "error", a.discoveryErr)
		return nil, ErrProviderUnreachable
	}
	return a.provider, nil
}
