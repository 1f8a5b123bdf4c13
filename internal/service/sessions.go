package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/token"
	"github.com/sluice-data/sluice/policy"
)

const (
	kindSession = "session"
	// SessionLength is how long a browser stays signed in.
	SessionLength = 12 * time.Hour
	codeLifetime  = 15 * time.Minute
)

type session struct {
	contract.Identity
	// Code is set if the secret can only be exchanged, once, for a session.
	Code bool `json:"code,omitempty"`
	// SealedAttributes holds the identity's attributes, encrypted.
	SealedAttributes []byte `json:"sealed_attributes,omitempty"`
}

// sortableTime formats a time so that it sorts as text. A session's secret and key start with its expiry in this form,
// so
// expired sessions come first in a listing.
func sortableTime(t time.Time) string { return fmt.Sprintf("%012d", t.Unix()) }

func sessionKey(secret string) catalog.Key {
	ends, _, _ := strings.Cut(secret, ".")
	return catalog.Key{
		Kind: kindSession,
		ID:   fmt.Sprintf("%.12s %x", strings.ToValidUTF8(ends, ""), sha256.Sum256([]byte(secret))),
	}
}

var errSignedOut = fault.New(fault.Unauthenticated, "this sign-in has ended, or its link has been used; sign in again")

// session returns the identity and the revision of a live session or, if code is true, of a one-time code.
func (s *Service) session(ctx context.Context, secret string, code bool) (contract.Identity, int64, error) {
	key := sessionKey(secret)
	stored, revision, err := catalog.Read[session](ctx, s.Store, key)
	if err == nil && (revision == 0 || stored.Code != code || key.ID < sortableTime(time.Now())) {
		err = errSignedOut
	}
	if err == nil {
		stored.Attributes, err = s.unsealAttributes(ctx, stored.SealedAttributes)
	}
	return stored.Identity, revision, err
}

// Who returns the principal for an identity, with its current roles and clearance.
func (s *Service) Who(ctx context.Context, id contract.Identity) (who policy.Principal, err error) {
	switch {
	case id.Issuer != "" && (s.OIDC == nil || s.OIDC.Issuer != id.Issuer):
		return who, errSignedOut
	case id.Issuer != "":
		return member(s.OIDC, id)
	case id.Token != "":
		if id.Name, err = token.User(ctx, s.Store, id.Token); err != nil {
			return who, err
		}
	}
	if who, err = s.Users.Principal(id.Name); err != nil {
		return who, fault.New(fault.Unauthenticated, "the token's user is no longer in the definition; ask an admin")
	}
	return who, nil
}

// member returns the principal for a person whom the identity provider has signed in.
func member(o *contract.OIDC, id contract.Identity) (policy.Principal, error) {
	// The prefix keeps someone who can choose their name from becoming a user of the definition.
	who := policy.Principal{Name: "oidc:" + id.Name, Roles: []string{}, Clearance: []string{}}
	own, admitted := o.Users[id.Name]
	who.Roles = append(who.Roles, own.Roles...)
	who.Clearance = append(who.Clearance, own.Clearance...)
	for _, group := range id.Groups {
		if members, ok := o.Groups[group]; ok {
			admitted = true
			who.Roles = append(who.Roles, members.Roles...)
			who.Clearance = append(who.Clearance, members.Clearance...)
		}
	}
	if !admitted {
		return who, fault.New(fault.Unauthenticated, "%s is in none of the groups that this lake admits; ask an admin",
			who.Name)
	}
	slices.Sort(who.Roles)
	who.Roles = slices.Compact(who.Roles)
	who.Attributes = memberAttributes(o, id)
	return who, nil
}

// Resume returns the principal of the session that has this secret.
func (s *Service) Resume(ctx context.Context, secret string) (policy.Principal, error) {
	id, _, err := s.session(ctx, secret, false)
	if err != nil {
		return policy.Principal{}, err
	}
	return s.Who(ctx, id)
}

// SignIn begins a session, and returns its secret. The catalog keeps only a hash of the secret.
func (s *Service) SignIn(ctx context.Context, id contract.Identity) (string, error) {
	return s.issue(ctx, session{Identity: id}, SessionLength, catalog.Change{})
}

// NewCode returns a one-time secret that can be exchanged for a session of the user or, for "", of the folder's owner.
// Only the folder's owner should be able to call it.
func (s *Service) NewCode(ctx context.Context, user string) (string, error) {
	return s.issue(ctx, session{Identity: contract.Identity{Name: user}, Code: true}, codeLifetime, catalog.Change{})
}

// Redeem exchanges a code for a session.
func (s *Service) Redeem(ctx context.Context, code string) (string, error) {
	id, revision, err := s.session(ctx, code, true)
	if err != nil {
		return "", err
	}
	change := catalog.Change{Delete: []catalog.Key{sessionKey(code)}}
	change.Expect(sessionKey(code), revision)
	secret, err := s.issue(ctx, session{Identity: id}, SessionLength, change)
	if errors.Is(err, catalog.ErrConflict) {
		err = errSignedOut
	}
	return secret, err
}

// issue commits a new session or code together with change, and returns its secret. It also deletes up to 100 expired
// sessions.
func (s *Service) issue(
	ctx context.Context,
	stored session,
	lifetime time.Duration,
	change catalog.Change,
) (string, error) {
	who, err := s.Who(ctx, stored.Identity)
	if err != nil {
		return "", err
	}
	oldest, err := s.Store.List(ctx, catalog.Range{Kind: kindSession, Limit: 100, KeysOnly: true})
	if err != nil {
		return "", err
	}
	for _, n := range oldest {
		if n.ID < sortableTime(time.Now().Add(-time.Minute)) {
			change.Delete = append(change.Delete, n.Key)
		}
	}
	if stored.SealedAttributes, err = s.sealAttributes(ctx, stored.Attributes); err != nil {
		return "", err
	}
	secret := sortableTime(time.Now().Add(lifetime)) + "." + rand.Text()
	change.PutJSON(sessionKey(secret), stored)
	return secret, s.Guard.Commit(ctx, policy.Input{Action: "sign_in", Principal: who}, change)
}

// SignOut ends a session. It needs no permission.
func (s *Service) SignOut(ctx context.Context, secret string) error {
	if _, revision, err := catalog.Read[session](ctx, s.Store, sessionKey(secret)); err != nil || revision == 0 {
		return err
	}
	return s.Store.Commit(ctx, catalog.Change{Delete: []catalog.Key{sessionKey(secret)}})
}
