package stream

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/jsonnumber"
)

const maxFields = 1000

// fieldName matches the keys that may become columns. It leaves out keys that look like data, since the names of
// columns are not secret.
var fieldName = regexp.MustCompile(`^\pL[\pL_ -]{0,40}\d{0,2}[\pL_]{0,20}$`)

// Discover returns the known fields, followed by a column for each new field in the messages. A field's first value
// decides its type.
func (r Reading) Discover(messages []Message) []catalog.Column {
	known := r.Fields
	seen := map[string]bool{}
	for _, c := range known {
		seen[strings.ToLower(c.Name)] = true
	}
	for _, m := range messages {
		var fields map[string]json.RawMessage
		if json.Unmarshal(m.document(), &fields) != nil {
			continue
		}
		r.liftDescribing(fields)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if !seen[strings.ToLower(name)] && string(fields[name]) != "null" && len(known) < maxFields &&
				fieldName.MatchString(name) {
				known = append(slices.Clip(known), catalog.Column{Name: name, Type: typeOf(fields[name])})
				seen[strings.ToLower(name)] = true
			}
		}
	}
	return known
}

// liftDescribing copies describing fields from a message's nested metadata to its top level, where they are missing
// there.
func (r Reading) liftDescribing(fields map[string]json.RawMessage) {
	var nested map[string]json.RawMessage
	if len(r.Describing) == 0 || json.Unmarshal(fields[NestedMetadata], &nested) != nil {
		return
	}
	for _, name := range r.Describing {
		if fields[name] == nil && nested[name] != nil {
			fields[name] = nested[name]
		}
	}
}

func typeOf(value json.RawMessage) string {
	var text string
	switch {
	case value[0] == 't' || value[0] == 'f':
		return "BOOLEAN"
	case value[0] == '-' || value[0] >= '0' && value[0] <= '9':
		// A number that a double would round stays text.
		isLongInteger := len(value) > jsonnumber.DoubleDigits && !bytes.ContainsAny(value, ".eE")
		if !isLongInteger && !jsonnumber.LosesDigits(value) {
			return "DOUBLE"
		}
	case json.Unmarshal(value, &text) == nil && isImage(text):
		return "BLOB"
	}
	return "VARCHAR"
}

func isImage(text string) bool {
	start, _ := base64.StdEncoding.DecodeString(text[:min(len(text), 64)]) // what it could decode is enough
	return strings.HasPrefix(text, "data:image/") ||
		len(text) > 32 && strings.HasPrefix(http.DetectContentType(start), "image/")
}
