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
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// KeyDomain is the pseudonym domain of the digests. No definition can name it.
const KeyDomain = "\x01erased"

// Tombstones holds digests, by the domain of their values.
type Tombstones map[string][]string

// Add adds the tombstone of a value.
func (t Tombstones) Add(key []byte, domain, value string) {
	if digest := Digest(key, domain+"\n"+value); !slices.Contains(t[domain], digest) {
		t[domain] = append(t[domain], digest)
	}
}

// AddAll adds other tombstones.
func (t Tombstones) AddAll(other Tombstones) {
	for domain, digests := range other {
		t[domain] = append(t[domain], digests...)
	}
}

// Without returns a copy of the tombstones, without some digests of one domain.
func (t Tombstones) Without(domain string, digests []string) Tombstones {
	rest := maps.Clone(t)
	rest[domain] = slices.DeleteFunc(
		slices.Clone(t[domain]),
		func(digest string) bool { return slices.Contains(digests, digest) },
	)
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

// Has returns SQL for whether a handle's value has a tombstone.
func (t Tombstones) Has(h Handle) string {
	digests := strings.Join(t[h.Domain], " ")
	return fmt.Sprintf("coalesce(%s IN (SELECT unnest(string_split('%s', ' '))), false)", DigestOf(h), digests)
}

// Matches returns, by the number of each person in a relation who may have been erased, an SQL condition that they
// were.
func (t Tombstones) Matches(r catalog.Relation) map[int]string {
	matches := map[int]string{}
	for _, h := range Handles(r) {
		if len(t[h.Domain]) == 0 {
			continue
		}
		match := t.Has(h)
		if len(h.Owners) > 0 {
			match += " AND NOT " + h.HasOwner()
		}
		matches[h.Person] = strings.TrimPrefix(matches[h.Person]+" OR "+match, " OR ")
	}
	return matches
}
