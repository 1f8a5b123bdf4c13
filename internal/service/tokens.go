package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/span"
	"github.com/sluice-data/sluice/internal/token"
	"github.com/sluice-data/sluice/policy"
)

const (
	manageTokens = "manage_tokens"
	maxLifetime  = 366 * 24 * time.Hour
)

// Issued is a new token with its secret, which is shown only this once.
type Issued struct {
	token.Token
	Secret string `json:"token"`
}

// CreateToken issues a token for a user of the definition.
func (s *Service) CreateToken(
	ctx context.Context,
	who policy.Principal,
	r contract.TokenRequest,
) (issued Issued, err error) {
	input := policy.Input{Action: "create_token", Principal: who, Object: r.User}
	err = s.Apply(ctx, input, func(change *catalog.Change) error {
		if _, err := s.Users.User(r.User); err != nil {
			return err
		}
		lifetime, err := span.Parse(cmp.Or(r.Expires, "30d"))
		if err != nil {
			return err
		}
		if lifetime > maxLifetime {
			return fault.Invalidf("a token lasts at most 366d; choose a shorter time")
		}
		stored, secret := token.New(r.User, r.Note, lifetime)
		issued = Issued{Token: stored.Token, Secret: secret}
		change.Expect(token.Key(stored.ID), 0)
		change.PutJSON(token.Key(stored.ID), stored)
		return nil
	})
	return issued, err
}

// Tokens lists one user's tokens, or everyone's.
func (s *Service) Tokens(
	ctx context.Context,
	who policy.Principal,
	user string,
	p contract.Paging,
) (page contract.Page[token.Token], err error) {
	input := policy.Input{Action: manageTokens, Principal: who, Object: user, Author: user}
	if err := s.Guard.Commit(ctx, input, catalog.Change{}); err != nil {
		return page, err
	}
	page, err = contract.List[token.Token](ctx, s.Store, catalog.Range{Kind: token.Kind}, p)
	page.Items = slices.DeleteFunc(page.Items, func(t token.Token) bool { return user != "" && t.User != user })
	return page, err
}

// RevokeToken ends a token at once.
func (s *Service) RevokeToken(ctx context.Context, who policy.Principal, id string) error {
	stored, revision, err := catalog.Read[token.Stored](ctx, s.Store, token.Key(id))
	if err != nil {
		return err
	}
	// The given id stays out of the audit trail and of errors, since people paste the secret in its place.
	input := policy.Input{
		Action:    manageTokens,
		Operation: "revoke",
		Principal: who,
		Object:    stored.ID,
		Author:    stored.User,
	}
	return s.Apply(ctx, input, func(change *catalog.Change) error {
		if revision == 0 {
			return fault.New(fault.NotFound, "there is no token with that id; `sluice token list` shows the ids")
		}
		stored.Revoked = cmp.Or(stored.Revoked, time.Now().UTC())
		change.PutJSON(token.Key(id), stored)
		return nil
	})
}
