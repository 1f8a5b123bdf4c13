// Package erasure finds a person's rows by their labels and by keyed digests of their keys, so that
// nothing has to remember who was erased. It makes SQL, and runs none.
package erasure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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

// Digest is the pseudonym of a text under a key.
func Digest(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// Handle is a column by which a person's rows can be found.
type Handle struct {
	catalog.Column
	Domain string
	// Text is SQL for the value as it is digested.
	Text string
}

// Text is SQL for a column's value as text, which for a whole number does not depend on its type.
func Text(c catalog.Column) string {
	text := "CAST(" + sqltext.Name(c.Name) + " AS VARCHAR)"
	if c.Type == "DOUBLE" || c.Type == "FLOAT" || strings.HasPrefix(c.Type, "DECIMAL") {
		return "regexp_replace(" + text + `, '\.0+$', '')`
	}
	return text
}

// Folded is SQL for an identifier as people compare it.
func Folded(text string) string { return "lower(trim(" + text + "))" }

// ValueDomain is that of an identifier and all its unchanged copies.
func ValueDomain(c catalog.Column) string { return "value " + strings.ToLower(c.Origin) }

// NameDomain is that of all identifiers with a name.
func NameDomain(name string) string { return "named " + strings.ToLower(name) }

// Names returns what a column is called, here and where it comes from.
func Names(c catalog.Column) []string {
	parts := strings.SplitN(c.Origin, ".", 3)
	return slices.Compact([]string{strings.ToLower(c.Name), strings.ToLower(parts[len(parts)-1])})
}

// IsKey reports whether a column tells its person for good. A row's number does so only within one load.
func IsKey(c catalog.Column) bool {
	return c.Person > 0 && c.PersonKey() != "" && !strings.HasPrefix(c.Subject, "person in ")
}

// Keyed reports whether a relation has a key of one of its persons.
func Keyed(r catalog.Relation, person int) bool {
	return slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Person == person && IsKey(c) })
}

// Mentioned reports whether a relation's rows only mention one of its persons.
func Mentioned(r catalog.Relation, person int) bool {
	return slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Person == person && c.Mentioned })
}

// Handles returns a relation's keys, and the identifiers of those of its persons who have none.
func Handles(r catalog.Relation) (handles []Handle) {
	for _, c := range r.Columns {
		switch {
		case IsKey(c):
			handles = append(handles, Handle{c, c.PersonKey(), Text(c)})
		case c.Person > 0 && c.PersonKey() == "" && c.Has(catalog.Identifier, catalog.Unclassified, catalog.Pseudonym) && !Keyed(r, c.Person):
			handles = append(handles, Handle{c, ValueDomain(c), Text(c)})
			for _, name := range Names(c) {
				handles = append(handles, Handle{c, NameDomain(name), Folded(Text(c))})
			}
		}
	}
	return handles
}

// Unkeyed returns the columns with values of people whom the relation has no key of.
func Unkeyed(r catalog.Relation) []catalog.Column {
	return slices.DeleteFunc(slices.Clone(r.Columns), func(c catalog.Column) bool { return c.Person == 0 || Keyed(r, c.Person) })
}

// Personal reports whether a column's values are personal data.
func Personal(c catalog.Column) bool { return c.Restricted() || c.Has(catalog.Pseudonym) }

// Matches returns, for each person of a relation who may have been erased, SQL for whether they were.
func (t Tombstones) Matches(r catalog.Relation) map[int]string {
	matches := map[int]string{}
	for _, h := range Handles(r) {
		if digests := t[h.Domain]; len(digests) > 0 {
			digest := engine.Pseudonym(sqltext.String(h.Domain+"\n")+" || "+h.Text, KeyDomain)
			match := fmt.Sprintf("coalesce(%s IN (SELECT unnest(string_split('%s', ' '))), false)", digest, strings.Join(digests, " "))
			matches[h.Person] = strings.TrimPrefix(matches[h.Person]+" OR "+match, " OR ")
		}
	}
	return matches
}
