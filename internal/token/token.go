// Package token issues and checks bearer tokens. The catalog keeps only their hashes.
package token

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// Kind is the kind of a token's node.
const Kind = "token"

// Prefix starts every token, which tells it from an identity provider's and lets scanners find a leaked one.
const Prefix = "sluice_"

// Token is the part of a token that may be shown.
type Token struct {
	ID      string    `json:"id"`
	User    string    `json:"user"`
	Note    string    `json:"note,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Revoked time.Time `json:"revoked,omitzero"`
}

// Stored is a token's node.
type Stored struct {
	Token
	Hash string `json:"hash"`
}

// Key names a token's node.
func Key(id string) catalog.Key { return catalog.Key{Kind: Kind, ID: id} }

// New makes a token and its secret. With 130 random bits, the secret needs no slow hash.
func New(user, note string, lifetime time.Duration) (stored Stored, secret string) {
	now := time.Now().UTC()
	id := strings.ToLower(rand.Text()[:12])
	secret = Prefix + id + "_" + rand.Text()
	t := Token{ID: id, User: user, Note: note, Created: now, Expires: now.Add(lifetime)}
	return Stored{Token: t, Hash: hash(secret)}, secret
}

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

const fix = "; get a new one with `sluice token create USER`"

// Check returns the id of the token that has this secret. It does not check for expiry or revocation; User does.
func Check(ctx context.Context, store catalog.Store, secret string) (id string, err error) {
	id, _, _ = strings.Cut(strings.TrimPrefix(secret, Prefix), "_")
	stored, _, err := catalog.Read[Stored](ctx, store, Key(strings.ToValidUTF8(id, "")))
	if err == nil && subtle.ConstantTimeCompare([]byte(hash(secret)), []byte(stored.Hash)) != 1 {
		err = fault.New(fault.Unauthenticated, "the token is not known"+fix)
	}
	return stored.ID, err
}

// User returns a token's user. It fails if the token has expired or was revoked.
func User(ctx context.Context, store catalog.Store, id string) (string, error) {
	stored, _, err := catalog.Read[Stored](ctx, store, Key(id))
	switch {
	case err != nil:
		return "", err
	case !stored.Revoked.IsZero():
		return "", fault.New(fault.Unauthenticated, "the token was revoked"+fix)
	case !time.Now().Before(stored.Expires) || stored.User == "":
		return "", fault.New(fault.Unauthenticated, "the token has expired"+fix)
	}
	return stored.User, nil
}
