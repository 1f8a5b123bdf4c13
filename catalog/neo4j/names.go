package neo4j

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// maxID keeps a key within what Neo4j can index.
const maxID = 8000

var kindPattern = regexp.MustCompile(`^[a-z][a-z_]{0,63}$`)

// checkKind validates a kind. Kinds are the only text that is put into a statement rather than passed as a parameter.
func checkKind(kind string) error {
	if !kindPattern.MatchString(kind) {
		return fmt.Errorf("the kind %q is not a lower-case letter and up to 63 more letters and underscores", kind)
	}
	return nil
}

func checkKey(key catalog.Key) error {
	if size := len(sortable(key.ID)); size > maxID && utf8.ValidString(key.ID) {
		return fault.Invalidf("the id of a %s has %d bytes, and Neo4j takes %d; shorten it", key.Kind, size, maxID)
	}
	if !utf8.ValidString(key.ID) {
		return fmt.Errorf("the id %q of a %s is not UTF-8", key.ID, key.Kind)
	}
	return checkKind(key.Kind)
}

// encodeKey joins a key's kind and id, so that one index serves every kind. A key that cannot be stored becomes "",
// which matches no node.
func encodeKey(key catalog.Key) string {
	if checkKey(key) != nil {
		return ""
	}
	return key.Kind + " " + sortable(key.ID)
}

func encodeKeys(keys []catalog.Key) []string {
	encoded := make([]string, len(keys))
	for i, key := range keys {
		encoded[i] = encodeKey(key)
	}
	return encoded
}

func decodeKey(encoded any) catalog.Key {
	kind, id, _ := strings.Cut(as[string](encoded), " ")
	return catalog.Key{Kind: kind, ID: fromSortable(id)}
}

// label turns outbox_refused into OutboxRefused.
func label(kind string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(kind, func(r rune) bool { return r == '_' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// edgeType turns has_column into `HAS_COLUMN`. The kind must have passed checkKind.
func edgeType(kind string) string { return "`" + strings.ToUpper(kind) + "`" }
