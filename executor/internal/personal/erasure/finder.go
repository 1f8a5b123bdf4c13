package erasure

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// Finder builds the SQL that finds rows by tombstones.
type Finder struct {
	Tombstones Tombstones
	// Values has, by tombstone, the values that are known. Only a request knows any. Comparing with them is many times
	// faster than making a digest of every row.
	Values map[string]string
}

// Has returns SQL for whether a handle's value has a tombstone.
func (f Finder) Has(h Handle) string {
	digests := f.Tombstones[h.Domain]
	values := make([]string, len(digests))
	for i, digest := range digests {
		value, isKnown := f.Values[digest]
		if !isKnown {
			const hasDigest = "coalesce(%s IN (SELECT unnest(string_split('%s', ' '))), false)"
			return fmt.Sprintf(hasDigest, DigestOf(h), strings.Join(digests, " "))
		}
		values[i] = value
	}
	return IsAmong(h.Text, values)
}

// Matches returns, by the number of each person in a relation who may have been erased, an SQL condition that they
// were.
func (f Finder) Matches(r catalog.Relation) map[int]string {
	matches := map[int]string{}
	for _, h := range Handles(r) {
		if len(f.Tombstones[h.Domain]) == 0 {
			continue
		}
		match := f.Has(h)
		if len(h.Owners) > 0 {
			match += " AND NOT " + h.HasOwner()
		}
		matches[h.Person] = strings.TrimPrefix(matches[h.Person]+" OR "+match, " OR ")
	}
	return matches
}

// IsAmong returns SQL for whether a text is one of some values. They go into one literal, since DuckDB is slow to plan
// a long list.
func IsAmong(text string, values []string) string {
	if len(values) == 0 {
		return "false"
	}
	encoded := make([]string, len(values))
	for i, value := range values {
		encoded[i] = hex.EncodeToString([]byte(value))
	}
	const isAmong = "coalesce(%s IN (SELECT decode(unhex(unnest(string_split('%s', ' '))))), false)"
	return fmt.Sprintf(isAmong, text, strings.Join(encoded, " "))
}
