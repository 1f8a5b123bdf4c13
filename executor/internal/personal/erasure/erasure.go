// Package erasure finds a person's rows by the columns' labels and by keyed digests of the person's keys, so that
// nothing has to store who was erased. It builds SQL, and runs none.
//
// A tombstone is the digest of an erased value within a domain. A handle is a column that holds values of a domain. The
// domains are:
//
//	subject customer          a person's key
//	source.invoices.id        a referenced key that leads to a person
//	value source.crm.email    a column and its unchanged copies, in tables that have no key for the person
//	given source.list.email   that column in any row without a key, also in later loads, ignoring case
//	named email               like "given", but for every column of that name
package erasure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// KeyDomain is the pseudonym domain of the digests. No definition can name it.
const KeyDomain = "\x01erased"

// Tombstones holds digests, by the domain of their values.
type Tombstones map[string][]string

// AddAll adds other tombstones.
func (t Tombstones) AddAll(other Tombstones) {
	for domain, digests := range other {
		t[domain] = append(t[domain], digests...)
	}
}

// Without returns a copy of the tombstones, without some digests of one domain.
func (t Tombstones) Without(domain string, digests []string) Tombstones {
	isGone := map[string]bool{}
	for _, digest := range digests {
		isGone[digest] = true
	}
	rest := maps.Clone(t)
	rest[domain] = slices.DeleteFunc(slices.Clone(t[domain]), func(digest string) bool { return isGone[digest] })
	if len(rest[domain]) == 0 {
		delete(rest, domain)
	}
	return rest
}

// Barring returns the tombstones that keep rows out of later loads. It leaves out those of a ValueDomain: a value such
// as a name was the person's alone at the time of the erasure, but a newcomer may have it too.
func (t Tombstones) Barring() Tombstones {
	barring := maps.Clone(t)
	maps.DeleteFunc(barring, func(domain string, _ []string) bool { return ValueOrigin(domain) != "" })
	return barring
}

// Digest is the pseudonym of a text under a key.
func Digest(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// DigestOf is SQL for the digest of a handle's value.
func DigestOf(h Handle) string {
	return engine.Pseudonym(sqltext.String(h.Domain+"\n")+" || "+h.Text, KeyDomain)
}

// Has is Finder.Has for a caller that has only the tombstones, and not the values.
func (t Tombstones) Has(h Handle) string { return Finder{Tombstones: t}.Has(h) }

// Matches is Finder.Matches for a caller that has only the tombstones, and not the values.
func (t Tombstones) Matches(r catalog.Relation) map[int]string {
	return Finder{Tombstones: t}.Matches(r)
}

// Screen is Finder.Screen for a caller that has only the tombstones, and not the values.
func (t Tombstones) Screen(r catalog.Relation, deleting bool) *Screen {
	return Finder{Tombstones: t}.Screen(r, deleting)
}
