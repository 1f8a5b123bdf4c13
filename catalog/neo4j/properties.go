package neo4j

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
)

// maxCopied is the longest JSON text of a field that is copied to a property.
const maxCopied = 1024

// The store's own properties begin with an underscore, so no field replaces one.
var fieldPattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,63}$`)

// encodeNode gives a node's label and all its properties but the revision.
func encodeNode(n catalog.Node) (params, error) {
	if err := checkKey(n.Key); err != nil {
		return nil, err
	}
	key := encodeKey(n.Key)
	properties := copiedFields(n.Body)
	properties["id"] = n.ID
	properties["_key"] = key
	properties["_body"] = string(n.Body)
	if !utf8.Valid(n.Body) {
		properties["_body"] = []byte(n.Body) // in a string, Neo4j would replace the invalid bytes
	}
	if len(n.Words) > 0 {
		properties["_words"] = strings.Join(n.Words, " ")
	}
	return params{"key": key, "label": label(n.Kind), "properties": properties}, nil
}

const wholeNode = "n._key, n._revision, n._words, n._body"

// decodeNode reads the columns of wholeNode.
func decodeNode(row []any) catalog.Node {
	n := catalog.Node{Key: decodeKey(row[0]), Revision: as[int64](row[1]), Body: as[[]byte](row[3])}
	if words := as[string](row[2]); words != "" {
		n.Words = strings.Split(words, " ")
	}
	if body := as[string](row[3]); body != "" {
		n.Body = []byte(body)
	}
	return n
}

// copiedFields returns a body's simple fields as properties, for people who write Cypher. The store never reads these
// copies.
func copiedFields(body []byte) params {
	copied := params{}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return copied
	}
	for name, text := range fields {
		if len(text) <= maxCopied && fieldPattern.MatchString(name) {
			if value := propertyValue(text); value != nil {
				copied[name] = value
			}
		}
	}
	return copied
}

// propertyValue returns a scalar or a list of strings, and nil for anything else.
func propertyValue(text json.RawMessage) any {
	switch text[0] {
	case '{', 'n':
		return nil
	case '"':
		return parse[string](text)
	case '[':
		return parse[[]string](text)
	case 't', 'f':
		return parse[bool](text)
	}
	if whole := parse[int64](text); whole != nil {
		return whole
	}
	return parse[float64](text)
}

func parse[T any](text json.RawMessage) any {
	var value T
	if json.Unmarshal(text, &value) != nil {
		return nil
	}
	return value
}
