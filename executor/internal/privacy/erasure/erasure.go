// Package erasure finds a person's rows by their labels and by keyed digests of their keys, so that
// nothing has to remember who was erased. It makes SQL, and runs none.
//
// A tombstone is the digest of a value within a domain, and a handle is a column with the values of a domain:
//
//	subject customer          a person's key
//	source.invoices.id        a referenced key that leads to a person
//	value source.crm.email    a column and its unchanged copies, where a table has them without a key
//	given source.list.email   the same in any row without a key, now and later, without regard to case
//	named email               every column of that name, likewise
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

// Add takes in a value.
func (t Tombstones) Add(key []byte, domain, value string) {
	if digest := Digest(key, domain+"\n"+value); !slices.Contains(t[domain], digest) {
		t[domain] = append(t[domain], digest)
	}
}

// AddAll takes in other tombstones.
func (t Tombstones) AddAll(other Tombstones) {
	for domain, digests := range other {
		t[domain] = append(t[domain], digests...)
	}
}

// Without returns the tombstones but for some of one domain.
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

// Barring returns the tombstones that keep rows from being loaded. The others are of values such as a name, which were
// the person's alone among the rows of the time, and may be a newcomer's as well.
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

// Matches returns, for each person of a relation who may have been erased, SQL for whether they were.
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
