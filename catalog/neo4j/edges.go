package neo4j

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
)

// checkEdges checks that the edges can be stored, and returns their distinct kinds.
func checkEdges(edges []catalog.Edge) ([]string, error) {
	kinds := map[string]bool{}
	for _, e := range edges {
		if !utf8.ValidString(e.Owner) || !utf8.ValidString(e.Note) {
			return nil, fmt.Errorf("the owner %q or the note %q of an edge is not UTF-8", e.Owner, e.Note)
		}
		kinds[e.Kind] = true
	}
	for kind := range kinds {
		if err := checkKind(kind); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(kinds)), nil
}

// digest is short enough to index, however long its parts are.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// identity returns the property _current, which an edge has until it ends. The index on that property finds one edge
// without visiting either of its nodes, and finds all of an owner's edges by prefix.
func identity(e catalog.Edge) string {
	return digest(e.Owner) + digest(e.Kind, e.From.Kind, e.From.ID, e.To.Kind, e.To.ID, e.Note)
}

// storedTime truncates a time to the microsecond, as the catalog stores it.
func storedTime(t time.Time) time.Time { return time.UnixMicro(t.UnixMicro()).UTC() }

func encodeEdge(e catalog.Edge) params {
	properties := params{"owner": e.Owner, "since": storedTime(e.Since)}
	if e.Note != "" {
		properties["note"] = e.Note
	}
	if e.Until.IsZero() {
		properties["_current"] = identity(e)
	} else {
		properties["until"] = storedTime(e.Until)
	}
	return params{"from": encodeKey(e.From), "to": encodeKey(e.To), "properties": properties}
}

const wholeEdge = "type(e), startNode(e)._key, endNode(e)._key, e.note, e.owner, e.since, e.until"

// decodeEdge reads the columns of wholeEdge.
func decodeEdge(row []any) catalog.Edge {
	return catalog.Edge{
		Kind:  strings.ToLower(as[string](row[0])),
		From:  decodeKey(row[1]),
		To:    decodeKey(row[2]),
		Note:  as[string](row[3]),
		Owner: as[string](row[4]),
		Since: as[time.Time](row[5]).UTC(),
		Until: as[time.Time](row[6]).UTC(),
	}
}
